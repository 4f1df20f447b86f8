"""BLEU, chrF, and whether a difference between two systems is significant."""
