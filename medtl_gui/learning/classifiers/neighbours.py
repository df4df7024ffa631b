"""The k nearest neighbours."""

from dataclasses import dataclass

import numpy as np

from medtl_gui.learning.classifiers.machine import Stored, Training, against_the_rest, class_spans
from medtl_gui.learning.classifiers.points import Points, squared_distances

_CLOSEST = 1e-4  # added to every distance, so that rounding does not decide the weight of an exact copy
_PRIOR_VOTES = 0.05  # as a share of all votes: ten of ten is not certainty
_MARGIN_TO_ODDS = 4  # a rough scale, which calibration refines


@dataclass(frozen=True)
class Neighbours:
    title: str
    count: int
    by_distance: bool = False
    cosine: bool = False

    def fit(self, training: Training) -> "FittedNeighbours":
        weights = training.class_weights.astype(np.float32)
        return FittedNeighbours(self, training.points, training.class_sizes, weights)

    def load(self, stored: Stored, columns: int, classes: int) -> "FittedNeighbours":
        rows = stored.floats("rows", None, columns)
        sizes = stored.integers("class_sizes", classes, least=1, below=len(rows))
        stored.require(sizes.sum() == len(rows), "class_sizes")
        weights = stored.floats("class_weights", classes)
        stored.require(weights.min() > 0, "class_weights")
        return FittedNeighbours(self, Points(rows), sizes, weights)


@dataclass(frozen=True)
class FittedNeighbours:
    method: Neighbours
    points: Points  # sorted by class
    class_sizes: np.ndarray
    class_weights: np.ndarray

    @property
    def width(self) -> int:
        return len(self.points)

    def scores(self, points: Points) -> np.ndarray:
        if self.method.count == 1:  # one vote has no degrees, but its margin has, and makes the same call
            closeness = self._closeness(points)
            # Bounded, because a near copy of a training image is not proof: its label can be wrong.
            return _MARGIN_TO_ODDS * np.exp(
                _MARGIN_TO_ODDS * (closeness - closeness.max(axis=1, keepdims=True))
            )
        distances = self._distances(points)
        count = min(self.method.count, len(self.points))
        nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
        labels = np.searchsorted(self.class_sizes.cumsum(), nearest, side="right")
        weights = 1 / np.take_along_axis(distances, nearest, axis=1) if self.method.by_distance else 1
        votes = np.zeros((len(points), len(self.class_sizes)))
        np.add.at(votes, (np.arange(len(points))[:, None], labels), weights)
        votes *= self.class_weights
        return np.log(votes / votes.sum(axis=1, keepdims=True) + _PRIOR_VOTES)

    def evidence(self, points: Points) -> np.ndarray:
        return against_the_rest(self._closeness(points))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {
            "rows": self.points.rows,
            "class_sizes": self.class_sizes,
            "class_weights": self.class_weights,
        }

    def _closeness(self, points: Points) -> np.ndarray:
        """Minus the log of the mean distance to each class's own k nearest rows."""
        distances = self._distances(points)
        means = []
        for span in class_spans(self.class_sizes):
            count = min(self.method.count, span.stop - span.start)
            means.append(np.partition(distances[:, span], count - 1, axis=1)[:, :count].mean(axis=1))
        return -np.log(np.stack(means, axis=1), dtype=np.float64)

    def _distances(self, points: Points) -> np.ndarray:
        """Cosine distance, or squared distance per column: both are of the order of 1."""
        dots, norms = points.dots(self.points), (points.squared_norms, self.points.squared_norms)
        if self.method.cosine:
            row_lengths, lengths = (np.sqrt(np.where(each > 0, each, 1)) for each in norms)
            return (1 + _CLOSEST) - dots / lengths / row_lengths[:, None]
        return squared_distances(dots, *norms) / points.rows.shape[1] + _CLOSEST
