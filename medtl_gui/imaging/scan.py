"""The one interface through which viewing, training and prediction see an image file."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Frame:
    pixels: np.ndarray  # grey: (rows, columns) modality values; colour: (rows, columns, 3) uint8 RGB
    inverted: bool = False  # the lowest value shows white


class Scan(ABC):
    """Frames read on demand, from any thread."""

    path: Path
    frame_count: int

    @abstractmethod
    def frame(self, index: int) -> Frame: ...

    @abstractmethod
    def close(self) -> None: ...
