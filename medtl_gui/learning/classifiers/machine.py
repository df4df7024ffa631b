"""What each kind of classifier is given, and what it must provide."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.learning.classifiers.points import Points

_LARGEST = float(np.finfo(np.float32).max)
_MOST_INTEGERS = 1 << 25


@dataclass(frozen=True)
class Training:
    """Standardised rows sorted by class. Classes are numbered without gaps, and each has a row."""

    points: Points
    labels: np.ndarray
    class_weights: np.ndarray
    seed: int
    progress: Progress

    @cached_property
    def class_sizes(self) -> np.ndarray:
        return np.bincount(self.labels)

    @cached_property
    def gram(self) -> np.ndarray:
        return self.points.gram(self.progress)


@dataclass(frozen=True)
class Stored:
    """Arrays from a model file, which may be damaged."""

    arrays: Mapping[str, np.ndarray]

    def floats(self, key: str, *shape: int | None) -> np.ndarray:
        array = self._array(key, "f", shape)
        self.require(array.itemsize >= 4, key)  # widening it would double the memory that the file takes
        self.require(array.min() > -_LARGEST and array.max() < _LARGEST, key)
        return array.astype(np.float32, copy=False)

    def integers(self, key: str, *shape: int | None, least: int = 0, below: int) -> np.ndarray:
        array = self._array(key, "iu", shape)
        self.require(array.size <= _MOST_INTEGERS, key)
        self.require(least <= array.min() and array.max() < below, key)
        return array.astype(np.int64, copy=False)

    def require(self, sound: bool | np.bool_, key: str) -> None:
        if not sound:
            raise MedTLError(f"The classifier is damaged: its array '{key}' is missing or does not fit.")

    def _array(self, key: str, kinds: str, shape: tuple[int | None, ...]) -> np.ndarray:
        """None in a shape stands for any length but zero."""
        array = np.asarray(self.arrays.get(key))
        self.require(array.dtype.kind in kinds and array.ndim == len(shape) and array.size > 0, key)
        self.require(all(want in (None, got) for want, got in zip(shape, array.shape, strict=True)), key)
        return array


class Machine(Protocol):
    """A fitted classifier, between standardising and calibration."""

    @property
    def width(self) -> int:
        """About how many values it holds per row while it answers."""

    def scores(self, points: Points) -> np.ndarray:
        """(rows, classes), roughly log-odds. The first of the highest is the call."""

    def evidence(self, points: Points) -> np.ndarray:
        """(rows, classes), continuous in the features and not saturating."""

    def to_arrays(self) -> dict[str, np.ndarray]: ...


class Method(Protocol):
    @property
    def title(self) -> str: ...

    def fit(self, training: Training) -> Machine: ...

    def load(self, stored: Stored, columns: int, classes: int) -> Machine: ...


def against_the_rest(values: np.ndarray) -> np.ndarray:
    """Each class's value less the mean of the other classes'."""
    classes = values.shape[1]
    return (values - values.mean(axis=1, keepdims=True)) * (classes / (classes - 1))


def class_spans(sizes: np.ndarray) -> list[slice]:
    """Where each class lies among rows sorted by class."""
    return [slice(end - size, end) for size, end in zip(sizes, sizes.cumsum(), strict=True)]
