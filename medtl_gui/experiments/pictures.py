"""A cohort as network input, decoded once and held as bytes."""

from collections.abc import Sequence

import numpy as np

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.cohorts.cohort import Sample
from medtl_gui.cohorts.frames import batches_of, read_frames
from medtl_gui.cohorts.threads import in_threads
from medtl_gui.imaging.preprocessing import network_picture


def load_pictures(samples: Sequence[Sample], size: int, enhancement: str, progress: Progress) -> np.ndarray:
    """uint8 (samples, size, size, channels), with one channel if all are grey."""

    def read(batch: list[int]) -> dict[int, np.ndarray]:
        found = {}
        for row, frame in read_frames(samples, batch, progress):
            if isinstance(frame, MedTLError):
                raise frame
            found[row] = network_picture(frame, size, enhancement)
        return found

    pictures = np.zeros((len(samples), size, size, 1), np.uint8)
    done: list[int] = []
    for found in in_threads(read, batches_of(samples), "Preparing the images", progress):
        for row, picture in found.items():
            if picture.shape[2] > pictures.shape[3]:
                grey, pictures = pictures, np.zeros((len(samples), size, size, 3), np.uint8)
                pictures[done] = grey[done]
                del grey
            pictures[row] = picture
            done.append(row)
    return pictures
