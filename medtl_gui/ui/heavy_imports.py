"""Keeps the window moving while a job imports a large library."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def heavy_imports() -> Iterator[None]:
    """A full garbage collection stops every thread, for 0.2 s once torch is there. So none runs meanwhile,
    and later ones pass over what was imported."""
    before = len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > before:
            gc.freeze()
        gc.enable()
