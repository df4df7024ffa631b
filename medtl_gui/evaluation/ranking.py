"""How well one class's probability ranks its images above the rest: ROC and precision-recall."""

from dataclasses import dataclass

import numpy as np

from medtl_gui.evaluation.answers import Answers
from medtl_gui.evaluation.intervals import interval

GRID = np.linspace(0, 1, 201)
_BAND_RESAMPLES = 400


class Ranking:
    """Sorts once. Each resample then costs one sparse product, whose rows are the positives' scores."""

    def __init__(self, answers: Answers, run: int, target: int) -> None:
        positive = answers.truth == target
        scores = -answers.probabilities[run, :, target]
        levels = np.unique(scores[positive])
        first, after = np.searchsorted(levels, scores, "left"), np.searchsorted(levels, scores, "right")
        rows = len(levels) + 1  # the last holds negatives below every positive
        self._hits = answers.tally(first, rows - 1, positive)
        self._reached = answers.tally(first, rows, ~positive)
        self._passed = answers.tally(after, rows, ~positive)
        self._midway = (self._reached + self._passed) / 2  # a tie counts half

    def auc(self, draws: np.ndarray) -> np.ndarray:
        hits, above = self._hits @ draws, (self._midway @ draws).cumsum(axis=0)
        return 1 - np.einsum("ld,ld->d", hits, above[:-1]) / (hits.sum(axis=0) * above[-1])

    def roc(self, draws: np.ndarray) -> np.ndarray:
        """Sensitivity at each false-positive rate of the grid."""
        found = (self._hits @ draws).cumsum(axis=0)
        reached, passed = (self._reached @ draws).cumsum(axis=0), (self._passed @ draws).cumsum(axis=0)
        x, y = np.zeros((2, 2 * len(found) + 2, draws.shape[1]))
        x[1::2], x[2::2] = passed, reached[:-1]
        y[2::2] = y[3::2] = found
        defined = (x[-1] > 0) & (y[-1] > 0)
        x, y = x / np.maximum(x[-1], 1), y / np.maximum(y[-1], 1)
        apart = 2 * np.arange(draws.shape[1])  # lays the resamples end to end, for one interpolation
        curve = np.interp(GRID[:, None] + apart, (x + apart).ravel("F"), y.ravel("F"))
        return np.where(defined, curve, np.nan)

    def precision_recall(self, draws: np.ndarray) -> np.ndarray:
        """The best precision at or beyond each recall of the grid."""
        _, found, precision = self._precision(draws)
        best = np.maximum.accumulate(precision[::-1], axis=0)[::-1]
        apart = 2 * np.arange(draws.shape[1])
        recall = found / np.maximum(found[-1], 1)
        at = np.searchsorted((recall + apart).ravel("F"), GRID[:, None] + apart - 1e-9)
        return np.where(found[-1] > 0, best.ravel("F").take(at, mode="clip"), np.nan)

    def average_precision(self, draws: np.ndarray) -> np.ndarray:
        hits, found, precision = self._precision(draws)
        return (hits * precision).sum(axis=0) / found[-1]

    def _precision(self, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        hits = self._hits @ draws
        found = hits.cumsum(axis=0)
        return hits, found, found / np.maximum(found + (self._reached @ draws).cumsum(axis=0)[:-1], 1)


@dataclass(frozen=True)
class Band:
    """A curve over GRID, the mean of the runs, with pointwise 95% limits (NaN for one patient)."""

    curve: np.ndarray
    low: np.ndarray
    high: np.ndarray
    area: float


def roc_band(answers: Answers, target: int) -> Band | None:
    """None where the class, or every other class, is absent."""
    return _band(answers, target, rising=True)


def precision_recall_band(answers: Answers, target: int) -> Band | None:
    return _band(answers, target, rising=False)


def _band(answers: Answers, target: int, rising: bool) -> Band | None:
    positive = answers.truth == target
    patients = min(answers.patients_among(positive), answers.patients_among(~positive))
    if not patients:
        return None
    shape, area = (
        (Ranking.roc, Ranking.auc) if rising else (Ranking.precision_recall, Ranking.average_precision)
    )
    runs = [Ranking(answers, run, target) for run in range(len(answers.predicted))]
    curves = answers.resample(lambda d: np.mean([shape(run, d) for run in runs], axis=0), _BAND_RESAMPLES)
    areas = answers.resample(lambda d: np.mean([area(run, d) for run in runs], axis=0), 0)
    # Patients unlike any seen score as chance does.
    low, high = interval(curves, patients, GRID if rising else positive.mean())
    return Band(curves[:, 0], low, high, float(areas[0]))
