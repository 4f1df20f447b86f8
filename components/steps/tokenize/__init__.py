"""Tokenize: turns the chosen pairs into token ids."""
