"""One-against-one support vector machines, solved on kernels made from one shared Gram matrix."""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from medtl_gui.learning.classifiers.machine import Stored, Training, class_spans
from medtl_gui.learning.classifiers.points import Points, squared_distances
from medtl_gui.learning.classifiers.threads import map_in_threads
from medtl_gui.learning.rows import blocks

_KERNEL_BYTES = 2 << 30  # for the pairs being solved at one time
_CACHED_VALUES = 1 << 17  # a kernel is made in pieces that stay in the processor's cache
_TIE_LEAD = 1e-3


@dataclass(frozen=True)
class Svm:
    title: str
    degree: int = 0  # of a polynomial kernel; 0 for a Gaussian
    width: int = 0  # a Gaussian's gamma is 1 / (width x columns)

    def kernel(self, dots: np.ndarray, row_norms: np.ndarray, norms: np.ndarray, columns: int) -> np.ndarray:
        if not self.degree:
            values = squared_distances(dots, row_norms, norms)
            values *= -1 / (self.width * columns)
            return np.exp(values, out=values)
        values = dots * (1 / columns)
        if self.degree == 1:
            return values
        values += 1
        return np.multiply(values, values if self.degree == 2 else values * values, out=values)

    def fit(self, training: Training) -> "FittedSvm":
        from sklearn.svm import SVC

        gram, sizes = training.gram, training.class_sizes
        spans = class_spans(sizes)
        norms, columns = training.points.squared_norms, training.points.rows.shape[1]
        coefficients = np.zeros((len(gram), len(sizes)), np.float32)

        def solve(pair: tuple[int, int]) -> float:
            rows = np.r_[spans[pair[0]], spans[pair[1]]]
            kernel = np.empty((len(rows), len(rows)))
            places = list(zip((spans[each] for each in pair), class_spans(sizes[list(pair)]), strict=True))
            for (down, into_rows), (across, into_columns) in product(places, places):
                dots, quarter = gram[down, across], kernel[into_rows, into_columns]
                for block in blocks(*dots.shape, values=_CACHED_VALUES):
                    training.progress.check()
                    quarter[block] = self.kernel(dots[block], norms[down][block], norms[across], columns)
            labels = training.labels[rows]
            solver = SVC(kernel="precomputed", class_weight={c: training.class_weights[c] for c in pair})
            solver.fit(kernel, labels)
            rivals = sum(pair) - labels[solver.support_]
            coefficients[rows[solver.support_], rivals] = -solver.dual_coef_[0]
            return -solver.intercept_[0]

        largest = int(np.sort(sizes)[-2:].sum())
        pairs = combinations(range(len(sizes)), 2)
        offsets = map_in_threads(solve, pairs, training.progress, _KERNEL_BYTES // (8 * largest**2))
        return FittedSvm(self, training.points, sizes, coefficients, np.array(offsets, np.float32))

    def load(self, stored: Stored, columns: int, classes: int) -> "FittedSvm":
        rows = stored.floats("rows", None, columns)
        sizes = stored.integers("class_sizes", classes, below=len(rows) + 1)
        stored.require(sizes.sum() == len(rows), "class_sizes")
        coefficients = stored.floats("coefficients", len(rows), classes)
        offsets = stored.floats("offsets", classes * (classes - 1) // 2)
        return FittedSvm(self, Points(rows), sizes, coefficients, offsets)


@dataclass(frozen=True)
class FittedSvm:
    method: Svm
    points: Points  # sorted by class
    class_sizes: np.ndarray
    coefficients: np.ndarray  # (rows, classes): against that class, positive for the pair's earlier class
    offsets: np.ndarray  # one per pair

    @property
    def width(self) -> int:
        return len(self.points) + len(self.class_sizes) ** 2

    def scores(self, points: Points) -> np.ndarray:
        """Each class's margin against its strongest rival. Where the pairs disagree, their vote decides."""
        margins = self._margins(points)
        calls = (margins > 0).sum(axis=2).argmax(axis=1)
        scores = np.where(np.eye(margins.shape[1], dtype=bool), np.inf, margins).min(axis=2)
        outvoted = np.flatnonzero(scores.argmax(axis=1) != calls)
        scores[outvoted, calls[outvoted]] = scores[outvoted].max(axis=1) + _TIE_LEAD
        return scores

    def evidence(self, points: Points) -> np.ndarray:
        return self._margins(points).sum(axis=2) / (len(self.class_sizes) - 1)

    def to_arrays(self) -> dict[str, np.ndarray]:
        support = np.count_nonzero(self.coefficients, axis=1) > 0
        return {
            "rows": self.points.rows[support],
            "class_sizes": np.array([support[span].sum() for span in class_spans(self.class_sizes)]),
            "coefficients": self.coefficients[support],
            "offsets": self.offsets,
        }

    def _margins(self, points: Points) -> np.ndarray:
        """[row, a, b] is positive where the machine for that pair prefers a to b."""
        kernel = self.method.kernel(
            points.dots(self.points), points.squared_norms, self.points.squared_norms, points.rows.shape[1]
        )
        # float64: the terms are large, and nearly cancel.
        coefficients = self.coefficients.astype(np.float64)
        sums = np.stack(
            [kernel[:, span] @ coefficients[span] for span in class_spans(self.class_sizes)], axis=1
        )
        first, second = np.triu_indices(len(self.class_sizes), 1)
        margins = np.zeros_like(sums)
        margins[:, first, second] = sums[:, first, second] + sums[:, second, first] + self.offsets
        return margins - margins.transpose(0, 2, 1)
