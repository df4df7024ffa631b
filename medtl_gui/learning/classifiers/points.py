"""Standardised rows, and the dot products that every SVM and KNN is computed from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from medtl_gui.base.progress import Progress
from medtl_gui.learning.rows import blocks

_FURTHEST = 1e4  # standard deviations: keeps a cubic kernel within float32
_PRODUCTS_PER_BLOCK = 1 << 34  # a fraction of a second between chances to cancel


class Points:
    def __init__(self, rows: np.ndarray) -> None:
        self.rows = rows
        self._last: tuple[Points, np.ndarray] | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def squared_norms(self) -> np.ndarray:
        return np.vecdot(self.rows, self.rows)

    def dots(self, others: "Points") -> np.ndarray:
        """Read-only. Kept, because the classifiers of one fold all ask for the same products."""
        if self._last is None or self._last[0] is not others:
            self._last = others, self.rows @ others.rows.T
        return self._last[1]

    def gram(self, progress: Progress) -> np.ndarray:
        """The rows' products with one another. Half are computed, and mirrored."""
        gram = np.empty((len(self), len(self)), np.float32)
        for block in blocks(len(self), self.rows.size, values=max(_PRODUCTS_PER_BLOCK, 64 * self.rows.size)):
            progress.check()
            rows, later = self.rows[block], slice(block.stop, None)
            np.matmul(rows, rows.T, out=gram[block, block])
            np.matmul(rows, self.rows[later].T, out=gram[block, later])
            gram[later, block] = gram[block, later].T
        return gram


def squared_distances(dots: np.ndarray, row_norms: np.ndarray, column_norms: np.ndarray) -> np.ndarray:
    distances = dots * np.float32(-2)
    distances += row_norms[:, None]
    distances += column_norms
    return np.maximum(distances, 0, out=distances)


@dataclass(frozen=True)
class Scaler:
    mean: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray) -> "Scaler":
        mean = features.mean(axis=0, dtype=np.float64).astype(np.float32)
        squares = np.zeros(len(mean))
        for block in blocks(*features.shape):
            squares += np.square(features[block] - mean).sum(axis=0, dtype=np.float64)
        deviation = np.sqrt(squares / len(features)).astype(np.float32)
        return cls(mean, np.where(deviation > 1e-6 * abs(mean), deviation, np.float32(1)))

    def transform(self, features: np.ndarray) -> Points:
        rows = np.subtract(features, self.mean, dtype=np.float32, order="C")
        rows /= self.scale
        return Points(np.clip(rows, -_FURTHEST, _FURTHEST, out=rows))
