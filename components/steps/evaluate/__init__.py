"""Evaluate: translates the test sets with the exported models, and scores them."""
