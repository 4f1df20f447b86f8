"""Pruning, repair and the migration. They know every layer below them."""
