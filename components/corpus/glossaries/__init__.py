"""Reads a glossary, and finds the terms of a corpus."""
