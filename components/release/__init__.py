"""A version's three parts: their keys, their verdicts and their publishing."""
