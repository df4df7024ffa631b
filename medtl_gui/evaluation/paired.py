"""Whether two models differ on the same images by more than the choice of patients explains."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from medtl_gui.evaluation.answers import SEED, Answers
from medtl_gui.evaluation.intervals import Estimate, effective_patients, percentile_interval, unseen_share

_PERMUTATIONS = 10_000
_EXACT_UP_TO = 13  # patients; 2**13 is below the number of random permutations


@dataclass(frozen=True)
class Difference:
    first: float
    second: float
    change: Estimate  # second less first
    p_value: float  # NaN for one patient


def paired_difference(first: Answers, second_right: np.ndarray, balanced: bool) -> Difference:
    """In accuracy or balanced accuracy. `second_right` is the other model's share of right runs per image."""
    right = np.stack([(first.predicted == first.truth).mean(axis=0), second_right])
    strata = np.unique(first.truth, return_inverse=True)[1] if balanced else np.zeros_like(first.truth)
    sizes = np.bincount(strata)
    weights = 1 / (sizes[strata] * len(sizes))
    gain = right[1] - right[0]

    gains, images = first.tally(strata, len(sizes), gain), first.tally(strata, len(sizes))
    drawn = first.resample(lambda draws: (gains @ draws) / (images @ draws))
    drawn = np.where(np.isnan(drawn), drawn[:, :1], drawn).mean(axis=0)  # a resample may miss a class
    having = np.array([first.patients_among(strata == each) for each in range(len(sizes))])
    patients = min(effective_patients(having), first.patient_count)
    low, high = percentile_interval(drawn, patients)
    margin = unseen_share(patients) if low == high else 0  # agreement on these patients is not certainty
    change = Estimate(float(drawn[0]), max(float(low - margin), -1), min(float(high + margin), 1))
    p_value = sign_flip_p(np.bincount(first.patients, gain * weights)) if first.patient_count > 1 else np.nan
    return Difference(float(right[0] @ weights), float(right[1] @ weights), change, p_value)


def sign_flip_p(differences: np.ndarray) -> float:
    """Two-sided: how often swapping the two models' answers, patient by patient, differs as much."""
    differences = differences[np.abs(differences) > 1e-12]
    count, seen = len(differences), abs(differences.sum()) - 1e-12
    if count <= _EXACT_UP_TO:
        swaps = (np.arange(2**count)[:, None] >> np.arange(count)) & 1
        return float(np.mean(np.abs((2 * swaps - 1) @ differences) >= seen))
    random = np.random.default_rng(SEED)
    blocks = (random.integers(2, size=(100, count)) for _ in range(_PERMUTATIONS // 100))
    as_large = sum(int((np.abs((2.0 * swaps - 1) @ differences) >= seen).sum()) for swaps in blocks)
    return (as_large + 1) / (_PERMUTATIONS + 1)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted for making several comparisons at once. NaN stays NaN and is not counted."""
    values = np.array(p_values, dtype=float)
    order = np.argsort(values)[: np.isfinite(values).sum()]
    values[order] = np.minimum(np.maximum.accumulate(values[order] * np.arange(len(order), 0, -1)), 1)
    return values.tolist()
