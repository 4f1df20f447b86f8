"""Train: makes the candidate's weights."""
