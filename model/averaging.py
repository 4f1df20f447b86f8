"""A running average of the weights, which translates better than the last step's (section 6.1)."""

from model.weights import Weights

# Sample t of n counts in proportion to t ** RECENCY, so about the last tenth matters however long the training is.
RECENCY = 9


class WeightAverage:
    def __init__(self) -> None:
        self.weights: Weights = {}
        self._samples = 0

    def add(self, latest: Weights) -> None:
        self._samples += 1
        share = (RECENCY + 1) / (self._samples + RECENCY)  # 1 for the first sample.
        self.weights = {name: (1 - share) * self.weights.get(name, 0) + share * latest[name] for name in latest}
