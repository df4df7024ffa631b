"""Feature vectors with their classes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from medtl_gui.base.errors import MedTLError

_BLOCK_VALUES = 1 << 22


@dataclass(frozen=True)
class Rows:
    features: np.ndarray  # float32 (rows, columns)
    labels: np.ndarray  # int (rows,): class numbers from 0

    def columns(self, chosen: np.ndarray) -> "Rows":
        return Rows(self.features.take(chosen, axis=1), self.labels)

    def check_finite(self) -> None:
        if not all(np.isfinite(self.features[block]).all() for block in blocks(*self.features.shape)):
            raise MedTLError(
                "Training diverged: the network's features are not all numbers. Lower the learning rate."
            )


def blocks(count: int, width: int, *, values: int = _BLOCK_VALUES) -> Iterator[slice]:
    """Slices of `count` rows, few enough at a time to bound memory and the wait for a cancel."""
    step = max(1, values // max(1, width))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))
