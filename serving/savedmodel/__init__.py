"""Builds the SavedModel: its signatures, the fused network, the search and the shortlist."""
