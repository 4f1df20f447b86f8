"""The nodes of the graph. Each folder holds a thin TFX component over plain functions."""
