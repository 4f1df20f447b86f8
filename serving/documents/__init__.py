"""Translates files, and writes them back in their own format."""
