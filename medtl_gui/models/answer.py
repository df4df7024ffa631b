"""What a model says about a frame."""

from dataclasses import dataclass

import numpy as np

UNFAMILIAR = "unfamiliar"


@dataclass(frozen=True)
class Answer:
    classes: tuple[str, ...]
    probabilities: np.ndarray
    predicted: int
    unfamiliar: bool  # unlike the training images: show no class
    heat: np.ndarray | None = None  # float32 (classes, rows, columns) in 0..1, spanning the whole frame
    unusual: bool = False  # short of unfamiliar, but odd enough that the probabilities were lowered

    @property
    def label(self) -> str:
        return UNFAMILIAR if self.unfamiliar else self.classes[self.predicted]

    def peak(self) -> tuple[float, float]:
        """Where the predicted class's heat is highest, as fractions of width and height."""
        assert self.heat is not None
        heat = self.heat[self.predicted]
        row, column = np.unravel_index(heat.argmax(), heat.shape)
        return (int(column) + 0.5) / heat.shape[1], (int(row) + 0.5) / heat.shape[0]
