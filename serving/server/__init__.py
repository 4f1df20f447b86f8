"""The embedded HTTP server. It runs a SavedModel through an engine, and never builds one."""
