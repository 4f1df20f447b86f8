"""Plan: reads the inputs, compares them and the settings with the served version, and says whether there is work."""
