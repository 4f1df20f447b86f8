"""The SavedModel, the engines that run it, the embedded server and its client."""
