"""Report: checks the data's statistics and writes the run's record."""
