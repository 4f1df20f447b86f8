"""Report: adds the checks of the data to the run's record, and ends the run."""
