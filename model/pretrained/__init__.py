"""Turns public checkpoints in Hugging Face's layout into ordinary model values, with a module for each family."""
