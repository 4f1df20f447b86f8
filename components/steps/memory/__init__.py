"""Memory: chooses the approved translations that the exported model answers from."""
