"""Checks that new pairs are translations, and holds the doubtful ones for review."""
