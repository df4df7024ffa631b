"""Multinomial logistic regression with an L2 penalty."""

from dataclasses import dataclass

import numpy as np

from medtl_gui.evaluation.calibration import log_softmax
from medtl_gui.learning.classifiers.machine import Stored, Training, against_the_rest
from medtl_gui.learning.classifiers.points import Points
from medtl_gui.learning.rows import blocks

C_TIMES_COLUMNS = 10  # as in the linear SVM, the penalty grows with the number of columns
_MOST_ITERATIONS = 300
_CACHED_VALUES = 1 << 20  # a block serves both products while it is in the processor's cache


@dataclass(frozen=True)
class Logistic:
    title: str

    def fit(self, training: Training) -> "FittedLogistic":
        from scipy.optimize import minimize
        from threadpoolctl import threadpool_limits

        rows, labels = training.points.rows, training.labels
        columns, classes = rows.shape[1], len(training.class_sizes)
        shares = training.class_weights[labels] / len(rows)
        penalty = columns / (C_TIMES_COLUMNS * len(rows))

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            training.progress.check()
            weights, offsets = flat[:-classes].reshape(classes, columns), flat[-classes:]
            loss = penalty / 2 * np.square(weights).sum()
            weight_slope, offset_slope = penalty * weights, np.zeros(classes)
            single = weights.astype(np.float32)
            for block in blocks(len(rows), columns, values=_CACHED_VALUES):
                logs = log_softmax(rows[block] @ single.T + offsets)
                true = np.arange(len(logs)), labels[block]
                loss -= (shares[block] * logs[true]).sum()
                errors = np.exp(logs)
                errors[true] -= 1
                errors *= shares[block, None]
                weight_slope += errors.T.astype(np.float32) @ rows[block]
                offset_slope += errors.sum(axis=0)
            return loss, np.append(weight_slope, offset_slope)

        options = {"maxiter": _MOST_ITERATIONS, "gtol": 1e-4, "ftol": 1e-7}
        start = np.zeros(classes * (columns + 1))
        # NumPy and SciPy each bring a pool of BLAS threads, which would fight over the cores at every step.
        with threadpool_limits(1, "blas"):
            best = minimize(objective, start, jac=True, method="L-BFGS-B", options=options)
        flat = best.x.astype(np.float32)
        return FittedLogistic(flat[:-classes].reshape(classes, columns), flat[-classes:].copy())

    def load(self, stored: Stored, columns: int, classes: int) -> "FittedLogistic":
        return FittedLogistic(stored.floats("weights", classes, columns), stored.floats("offsets", classes))


@dataclass(frozen=True)
class FittedLogistic:
    weights: np.ndarray  # (classes, columns)
    offsets: np.ndarray

    @property
    def width(self) -> int:
        return len(self.offsets)

    def scores(self, points: Points) -> np.ndarray:
        return points.rows @ self.weights.T + self.offsets

    def evidence(self, points: Points) -> np.ndarray:
        return against_the_rest(self.scores(points))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"weights": self.weights, "offsets": self.offsets}
