"""Lets one process at a time work in a run folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.locks import holding
from medtl_gui.experiments.result_format import CHECKPOINTS

_LOCK = ".lock"
_PATIENCE = 0.2  # seconds: a window that starts holds it for a moment, to see whether the run is alive


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    # In a folder from elsewhere, a link would lead the writing and deleting out of it.
    for path in (folder / _LOCK, folder / CHECKPOINTS, *(folder / CHECKPOINTS).rglob("*")):
        if path.is_symlink():
            raise MedTLError(f"{path} is a link, which MedTL did not make. Remove it to go on.")
    with holding(folder / _LOCK, _PATIENCE, f"Another MedTL is already training in {folder}."):
        yield
