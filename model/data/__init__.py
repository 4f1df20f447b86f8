"""Batches of token ids: grouping by length, packing, and the stream that training reads."""
