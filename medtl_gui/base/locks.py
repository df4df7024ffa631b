"""Keeps other processes out. The system frees the lock of one that is killed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from medtl_gui.base.errors import MedTLError

_PATIENCE = 10  # seconds to wait for another window's save


@contextmanager
def holding(lock: Path, patience: float, refusal: str) -> Iterator[None]:
    from filelock import FileLock, Timeout

    try:
        held = FileLock(lock, timeout=patience).acquire()
    except Timeout as error:
        raise MedTLError(refusal) from error
    with held:
        yield


@contextmanager
def changing(file: Path) -> Iterator[None]:
    """From a file's being read to its being written."""
    file.parent.mkdir(parents=True, exist_ok=True)
    refusal = f"Another MedTL is writing in {file.parent}, so nothing was saved."
    with holding(file.with_suffix(".lock"), _PATIENCE, refusal):
        yield
