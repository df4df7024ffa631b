"""Scores written as one letter a frame."""

import numpy as np

from medtl_gui.models.answer import Answer
from medtl_gui.studies.scores import Scores

CLASSES = ("bleeding", "normal", "polyp")
CHANCES = {
    ".": (0.05, 0.9, 0.05),
    "b": (0.8, 0.1, 0.1),
    "B": (0.98, 0.01, 0.01),
    "p": (0.1, 0.1, 0.8),
    "P": (0.01, 0.03, 0.96),
    "~": (0.42, 0.53, 0.05),
    "?": (0.98, 0.01, 0.01),  # declined
}


def scripted(script):
    """Two frames a second. `x` is unreadable and `_` is not scanned yet."""
    scores = Scores.empty(len(script), CLASSES, np.arange(len(script)) / 2)
    for at, letter in enumerate(script):
        if letter == "x":
            scores.record_unreadable(at, "is damaged.")
        elif letter != "_":
            chances = np.array(CHANCES[letter])
            scores.record(at, Answer(CLASSES, chances, int(chances.argmax()), letter == "?"), (120, 70, 40))
    return scores
