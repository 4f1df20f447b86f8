"""Finds the terms of a corpus, and how it translates them."""
