"""The translation memory: its entries, and the exact and fuzzy look-up."""
