"""Report: adds the checks of the data to the run's record, writes its page, and ends the run."""
