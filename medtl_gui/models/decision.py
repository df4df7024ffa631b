"""From a network's readout to calibrated probabilities and a class."""

from dataclasses import dataclass

import numpy as np

from medtl_gui.learning.classifiers.classifier import Classifier, softmax
from medtl_gui.learning.inference import Readout


@dataclass(frozen=True)
class Decision:
    """By the network's own head, or by a classifier on some of its fused features."""

    temperature: float = 1  # the head's; a classifier carries its own
    classifier: Classifier | None = None
    columns: np.ndarray | None = None
    positive: int | None = None  # of two classes, the one called at or above the threshold
    threshold: float = 0.5

    def probabilities(self, readout: Readout) -> np.ndarray:
        if self.classifier:
            return self.classifier.probabilities(readout.fused[:, self.columns])
        return softmax(readout.scores, self.temperature)

    def evidence(self, readout: Readout) -> np.ndarray:
        return self.classifier.evidence(readout.fused[:, self.columns]) if self.classifier else readout.scores

    def call(self, probabilities: np.ndarray) -> np.ndarray:
        if self.positive is None:
            return probabilities.argmax(axis=1)
        return np.where(probabilities[:, self.positive] >= self.threshold, self.positive, 1 - self.positive)
