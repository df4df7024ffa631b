"""Bounds the room taken by files that can be made again."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def keep_within(files: Iterable[Path], room: int) -> None:
    """Removes those written or touched longest ago, until the rest fit. The newest always stays."""
    with suppress(OSError):  # another MedTL may be at the same task
        newest_first = sorted(((path.stat(), path) for path in files), key=lambda each: -each[0].st_mtime_ns)
        for at, (status, path) in enumerate(newest_first):
            room -= status.st_size
            if room < 0 and at:
                path.unlink()
