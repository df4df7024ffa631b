"""A cohort as network input, decoded once and held as bytes: in memory or, if large, in a mapped file."""

import math
import mmap
import os
import tempfile
import threading
import time
import weakref
from collections.abc import Sequence
from typing import IO

import numpy as np

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.paths import user_path
from medtl_gui.base.progress import Progress
from medtl_gui.base.threads import in_threads
from medtl_gui.cohorts.cohort import Sample
from medtl_gui.cohorts.frames import batches_of, read_frames
from medtl_gui.imaging.preprocessing import Preparation

MOST_IN_MEMORY = 1 << 30
_RELEASE_INTERVAL = 0.05  # seconds


def load_pictures(samples: Sequence[Sample], preparation: Preparation, progress: Progress) -> np.ndarray:
    """uint8 (samples, size, size, channels), with one channel if all are grey."""

    def read(batch: list[int]) -> dict[int, np.ndarray]:
        found = {}
        for row, frame in read_frames(samples, batch, progress):
            if isinstance(frame, MedTLError):
                raise frame
            found[row] = preparation.picture(frame)
        return found

    pictures = np.zeros((0, preparation.image_size, preparation.image_size, 0), np.uint8)
    for found in in_threads(read, batches_of(samples), "Preparing the images", progress):
        for row, picture in found.items():
            if picture.shape[2] > pictures.shape[3]:
                grey, pictures = pictures, blank_pictures((len(samples), *picture.shape))
                for earlier in range(row):
                    pictures[earlier] = grey[earlier]
                del grey
            pictures[row] = picture
    return pictures


def blank_pictures(shape: tuple[int, ...]) -> np.ndarray:
    size, folder = math.prod(shape), user_path("cache")
    if size <= MOST_IN_MEMORY:
        return np.zeros(shape, np.uint8)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as file:  # it has no name, so even a kill leaves nothing
            _reserve(file, size)
            return mapped_pictures(file, shape)
    except OSError as error:
        raise MedTLError(
            f"While training, the prepared images need {size / 1e9:.1f} GB in {folder}: {error.strerror}. "
            "Make room there, or set MEDTL_HOME to a folder on another disk."
        ) from error


def mapped_pictures(file: IO[bytes], shape: tuple[int, ...]) -> np.ndarray:
    mapping = mmap.mmap(file.fileno(), math.prod(shape))
    if hasattr(mapping, "madvise"):
        threading.Thread(target=_release_pages, args=[weakref.ref(mapping)], daemon=True).start()
    return np.frombuffer(mapping, np.uint8).reshape(shape)


def _reserve(file: IO[bytes], size: int) -> None:
    """A full disk that is met through the mapping would end the process without a word."""
    if hasattr(os, "posix_fallocate"):
        os.posix_fallocate(file.fileno(), 0, size)
    else:
        for start in range(0, size, 1 << 24):
            file.write(bytes(min(1 << 24, size - start)))
        file.flush()


def _release_pages(alive: "weakref.ref[mmap.mmap]") -> None:
    """Pages stay resident once touched. Released, they wait in the system's cache while there is room."""
    while (mapping := alive()) is not None:
        mapping.madvise(mmap.MADV_DONTNEED)
        del mapping
        time.sleep(_RELEASE_INTERVAL)
