"""Whether a stated probability comes true that often."""

from dataclasses import dataclass

import numpy as np

from medtl_gui.evaluation.answers import Answers
from medtl_gui.evaluation.intervals import interval

BINS = 10


@dataclass(frozen=True)
class Reliability:
    """Per bin of stated probability, over all runs; NaN where a bin is empty."""

    stated: np.ndarray
    observed: np.ndarray
    low: np.ndarray
    high: np.ndarray
    images: np.ndarray  # per run


def reliability(answers: Answers, positive: int | None) -> Reliability:
    stated, came_true, bins = _claims(answers, positive)
    counts = sum(answers.tally(row, BINS) for row in bins)
    hits = sum(answers.tally(row, BINS, true) for row, true in zip(bins, came_true, strict=True))
    observed = answers.resample(lambda draws: (hits @ draws) / (counts @ draws))
    low, high = np.transpose(
        [interval(observed[b], answers.patients_among((bins == b).any(axis=0))) for b in range(BINS)]
    )
    images = np.bincount(bins.ravel(), minlength=BINS)
    mean = np.bincount(bins.ravel(), stated.ravel(), BINS) / np.where(images, images, np.nan)
    return Reliability(mean, observed[:, 0], low, high, images / len(bins))


def calibration_error(answers: Answers, positive: int | None) -> float:
    """Expected calibration error, as the mean of the runs."""
    stated, came_true, bins = _claims(answers, positive)
    gaps = [np.abs(np.bincount(row, gap)).sum() for row, gap in zip(bins, stated - came_true, strict=True)]
    return float(np.mean(gaps) / len(answers.truth))


def _claims(answers: Answers, positive: int | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The probability of the positive class, or else of the likeliest; whether it was so; and its bin."""
    if positive is None:
        stated = answers.probabilities.max(axis=2)
        came_true = answers.probabilities.argmax(axis=2) == answers.truth
    else:
        stated = answers.probabilities[:, :, positive]
        came_true = np.broadcast_to(answers.truth == positive, stated.shape)
    return stated, came_true, np.clip((stated * BINS).astype(int), 0, BINS - 1)
