"""Which pairs exist, and in which split."""
