"""The files that a stock TF Serving is deployed with."""
