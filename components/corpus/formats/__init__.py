"""A reader for each format: a function from a `Reading` to its `Row`s."""
