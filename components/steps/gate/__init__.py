"""Gate: decides whether the candidate may replace the served model."""
