"""Plan: digests the inputs and the settings, and says whether there is work."""
