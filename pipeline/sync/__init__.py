"""Keeps a repository's locale files current, and tells what that has saved."""
