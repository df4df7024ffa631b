"""Keeps the finished pieces of a long computation, so that a resumed run does not repeat them."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from medtl_gui.base.arrays import read_arrays, write_arrays
from medtl_gui.base.errors import MedTLError

Arrays = dict[str, np.ndarray]
SAVING_INTERVAL = 15.0  # seconds
_FORMAT = 1


class Memo:
    """Without a folder it keeps nothing."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._unsaved: dict[Path, Arrays] = {}
        self._saved_at = time.monotonic()

    def within(self, name: str) -> "Memo":
        """For a part of the work that names its own pieces."""
        inner = Memo(self._folder and self._folder / name)
        inner._unsaved, inner._saved_at = self._unsaved, self._saved_at
        return inner

    def recall(self, name: str) -> Arrays | None:
        if self._folder:
            with suppress(MedTLError, FileNotFoundError):  # a damaged piece is worked out again
                arrays = read_arrays(self._folder / f"{name}.npz")
                if np.array_equal(arrays.pop("memo", 0), _FORMAT):
                    return arrays
        return None

    def keep(self, name: str, arrays: Arrays) -> None:
        """The arrays must not change afterwards."""
        if not self._folder:
            return
        self._unsaved[self._folder / f"{name}.npz"] = arrays
        if time.monotonic() - self._saved_at >= SAVING_INTERVAL:
            for path, each in self._unsaved.items():
                write_arrays(path, each | {"memo": _FORMAT})
            self._unsaved.clear()
            self._saved_at = time.monotonic()

    def once(self, name: str, work: Callable[[], Arrays]) -> Arrays:
        arrays = self.recall(name)
        if arrays is None:
            arrays = work()
            self.keep(name, arrays)
        return arrays
