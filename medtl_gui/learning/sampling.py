"""Draws an epoch's images so that a patient with many of them does not drown the others."""

import numpy as np


def patient_chances(labels: np.ndarray, groups: np.ndarray, equal_classes: bool) -> np.ndarray:
    """Each image's share of an epoch. Within a class, a patient counts as the root of their images."""
    _, pair, sizes = np.unique(np.stack([groups, labels]), axis=1, return_inverse=True, return_counts=True)
    chances = sizes[pair] ** -0.5
    if equal_classes:
        chances /= np.bincount(labels, chances)[labels]
    return chances / chances.sum()


def draw_rows(rows: np.ndarray, chances: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """As many as there are. Evenly spaced draws show each image as often as is due, give or take one."""
    order = random.permutation(len(rows))
    marks = (np.arange(len(rows)) + random.random()) / len(rows)
    return rows[order[np.searchsorted(np.cumsum(chances[order])[:-1], marks)]]
