"""Reads the frames of many samples, opening each volume once."""

import os
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.base.threads import cancelling
from medtl_gui.cohorts.cohort import Sample
from medtl_gui.imaging.opening import open_scan
from medtl_gui.imaging.scan import Frame

_BATCH, _LONGEST_BATCH = 32, 256


def batches_of(samples: Sequence[Sample]) -> list[list[int]]:
    """Runs of rows for one thread, broken inside a volume only if it is long."""
    batches: list[list[int]] = []
    for row, sample in enumerate(samples):
        if not row or len(batches[-1]) >= (
            _LONGEST_BATCH if sample.path == samples[row - 1].path else _BATCH
        ):
            batches.append([])
        batches[-1].append(row)
    return batches


def read_frames(
    samples: Sequence[Sample], batch: list[int], progress: Progress
) -> Iterator[tuple[int, Frame | MedTLError]]:
    for path, rows in groupby(batch, key=lambda row: samples[row].path):
        try:
            scan = open_scan(path, cancelling(progress))
        except MedTLError as error:
            _require_present(path)
            for row in rows:
                yield row, error
            continue
        with scan:
            for row in rows:
                progress.check()
                try:
                    yield row, scan.frame(samples[row].frame)
                except MedTLError as error:
                    _require_present(path)
                    yield row, error


def _require_present(path: Path) -> None:
    """Leaving out all that a drive took with it would quietly train on part of the cohort."""
    if not os.path.lexists(path):
        raise MedTLError(
            f"{path} has just disappeared. If its drive was unplugged, connect it and try again."
        )
