"""Embeddings: makes the embedding table that a training starts from, where that table is not random."""
