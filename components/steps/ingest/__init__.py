"""Ingest: hashes and cleans the pairs that Plan has read, and decides which are trained on and which held out."""
