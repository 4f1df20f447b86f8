"""Embeddings: the table that a training starts from, where it is not random."""
