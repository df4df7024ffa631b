"""Turns scores into probabilities and decisions, from validation patients."""

import numpy as np

_TEMPERATURES = np.geomspace(0.25, 50, 160)


def log_softmax(scores: np.ndarray) -> np.ndarray:
    shifted = scores.astype(np.float64) - scores.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def balancing_weights(labels: np.ndarray, classes: int) -> np.ndarray:
    """A weight per class under which every class present counts alike, and the rows average 1."""
    counts = np.bincount(labels, minlength=classes)
    return len(labels) / (np.count_nonzero(counts) * np.maximum(counts, 1))


def fit_temperature(scores: np.ndarray, labels: np.ndarray) -> float:
    """The divisor of the scores that makes the labels likeliest.

    As in Platt's method the targets fall short of certainty, so that a small validation part
    without a single error does not make the model infinitely sure.
    """
    rows, classes = scores.shape
    doubt = 1 / (np.bincount(labels, minlength=classes)[labels] + 2)
    targets = np.repeat(doubt[:, None] / (classes - 1), classes, axis=1)
    targets[np.arange(rows), labels] = 1 - doubt
    losses = [-(targets * log_softmax(scores / temperature)).sum() for temperature in _TEMPERATURES]
    return float(_TEMPERATURES[np.argmin(losses)])


def choose_threshold(probabilities: np.ndarray, positive: np.ndarray) -> float:
    """The threshold with the highest sensitivity plus specificity; of equals, the one nearest a half."""
    values = np.unique(probabilities)
    candidates = np.append((values[:-1] + values[1:]) / 2, 0.5)
    missed = np.searchsorted(np.sort(probabilities[positive]), candidates) / positive.sum()
    cleared = np.searchsorted(np.sort(probabilities[~positive]), candidates) / (~positive).sum()
    youden = cleared - missed
    best = candidates[youden >= youden.max() - 1e-12]
    return float(best[np.abs(best - 0.5).argmin()])
