"""Beam search, greedy search, and the constraints on what they may write."""
