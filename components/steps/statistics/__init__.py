"""StatisticsGen: TFX's own statistics of a sample of the training pairs."""
