"""Export: makes the candidate's version folder."""
