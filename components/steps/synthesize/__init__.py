"""Synthesize: makes training pairs from text that has no translation, with a reverse model or a teacher."""
