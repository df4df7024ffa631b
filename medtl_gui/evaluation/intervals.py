"""95% intervals from resampled patients. docs/results.md gives the reasons."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtrit


@dataclass(frozen=True)
class Estimate:
    """NaN stands for whatever is undefined."""

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    sd: float = math.nan  # over runs, dividing by n: spread, not an interval


def percentile_interval(draws: np.ndarray, patients: float) -> tuple[np.ndarray, np.ndarray]:
    """Hesterberg's expanded percentiles, as the plain ones are too narrow with few patients.

    `draws` is what `Answers.resample` returns. Resamples on which it is undefined are passed over.
    """
    if patients < 2 or draws.shape[-1] == 1:
        return np.full(draws.shape[:-1], np.nan), np.full(draws.shape[:-1], np.nan)
    tail = ndtr(math.sqrt(patients / (patients - 1)) * stdtrit(patients - 1, 0.025))
    ordered = np.sort(draws[..., 1:], axis=-1)  # NaN goes last
    last = np.maximum(np.isfinite(ordered).sum(axis=-1, keepdims=True) - 1, 0)
    rank = (tail * last).astype(int)
    low, high = (np.take_along_axis(ordered, at, axis=-1)[..., 0] for at in (rank, last - rank))
    return np.minimum(low, draws[..., 0]), np.maximum(high, draws[..., 0])


def interval(
    draws: np.ndarray, patients: float, worst: np.ndarray | float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """For a measure whose best is 1.

    Resampling knows only the patients that it was given, so a perfect score would look certain. By the
    rule of three, about 3/n of patients may be of a kind that n patients missed. The interval is at least
    wide enough for those to score `worst`, or 1.
    """
    low, high = percentile_interval(draws, patients)
    value, unseen = draws[..., 0], unseen_share(patients)
    return np.minimum(low, value - unseen * (value - worst)), np.maximum(high, value + unseen * (1 - value))


def unseen_share(patients: float) -> float:
    return 1 - 0.05 ** (1 / max(patients, 1))


def effective_patients(per_class: np.ndarray) -> float:
    """How many patients a mean over classes is worth: the small classes count most."""
    return round(float(len(per_class) ** 2 / (1 / np.maximum(per_class, 1)).sum()), 6)
