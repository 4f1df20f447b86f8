"""The pages that people look at: each is one file that loads nothing else."""
