"""Publish: makes a version visible to TF Serving."""
