"""Ingest: parses the corpora, and decides what is trained on and what is held out."""
