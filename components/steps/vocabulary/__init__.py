"""Vocabulary: learns the SentencePiece model, or keeps the served one."""
