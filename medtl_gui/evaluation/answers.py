"""What models said about a set of images, and the resampling of its patients."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

RESAMPLES = 2000
SEED = 0
_CELLS_AT_ONCE = 1 << 20  # images × resamples; bounds memory, and stays near the processor's cache

# Takes how often each patient was drawn, (patients, resamples), and returns (..., resamples).
Statistic = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Answers:
    """One or more runs on the same images. A patient here is any unit that was kept together."""

    truth: np.ndarray  # (images,)
    groups: np.ndarray  # (images,)
    probabilities: np.ndarray  # (runs, images, classes)
    predicted: np.ndarray  # (runs, images)

    @property
    def class_count(self) -> int:
        return self.probabilities.shape[2]

    @cached_property
    def patients(self) -> np.ndarray:
        """Each image's patient, numbered from 0 without gaps."""
        return np.unique(self.groups, return_inverse=True)[1]

    @cached_property
    def patient_count(self) -> int:
        return int(self.patients.max(initial=-1)) + 1

    def patients_among(self, images: np.ndarray) -> int:
        return int(np.count_nonzero(np.bincount(self.patients[images])))

    def only(self, images: np.ndarray) -> "Answers":
        return Answers(
            self.truth[images], self.groups[images], self.probabilities[:, images], self.predicted[:, images]
        )

    def tally(self, rows: np.ndarray, row_count: int, amounts: np.ndarray | float = 1.0) -> sparse.csr_array:
        """(rows, patients): adds each image's amount to its row. Times the draws, it counts resamples."""
        amounts = np.broadcast_to(amounts, rows.shape).astype(float)
        counted = amounts != 0
        return sparse.csr_array(
            (amounts[counted], (rows[counted], self.patients[counted])), (row_count, self.patient_count)
        )

    def resample(self, statistic: Statistic, resamples: int = RESAMPLES) -> np.ndarray:
        """The statistic along a last axis: first on the patients as they are, then on each resample."""
        count = self.patient_count
        random = np.random.default_rng(SEED)
        at_once = max(16, _CELLS_AT_ONCE // len(self.truth))
        with np.errstate(divide="ignore", invalid="ignore"):  # 0/0 is how a measure comes out undefined
            parts = [statistic(np.ones((count, 1)))]
            for start in range(0, resamples, at_once):
                size = min(at_once, resamples - start)
                drawn = random.integers(count, size=(size, count)) * size + np.arange(size)[:, None]
                draws = np.bincount(drawn.ravel(), minlength=count * size).reshape(count, size)
                parts.append(statistic(draws.astype(float)))
        return np.concatenate(parts, axis=-1)
