"""All that the audit needs to know about each image, from one decoding."""

import hashlib
from collections.abc import Sequence

import cv2
import numpy as np

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.base.threads import in_threads
from medtl_gui.cohorts import fingerprints, look_alikes
from medtl_gui.cohorts.cohort import Sample
from medtl_gui.cohorts.frames import batches_of, read_frames
from medtl_gui.imaging.preprocessing import normalised_picture

_PROJECTED_TOGETHER = 512  # many small matrix products would fight the decoding threads for the cores
_BORDER_CELLS = 16
_DARK = 24  # of 255: outside the field of view
_RING = np.pad(np.zeros((_BORDER_CELLS - 2,) * 2, bool), 1, constant_values=True)

# One record per image.
APPEARANCE = np.dtype(
    [
        ("digest", "S16"),  # of the decoded pixels
        ("blank", bool),
        ("shape", np.int32, 3),  # rows, columns, and 1 for colour
        ("border", np.uint8, int(_RING.sum())),  # how much of each cell around the edge is dark
        ("fingerprint", np.uint8, fingerprints.FINGERPRINT_BYTES),
        ("likeness", np.int8, look_alikes.LIKENESS_LENGTH),
    ]
)


def read_appearances(samples: Sequence[Sample], progress: Progress) -> tuple[np.ndarray, dict[int, str]]:
    """An APPEARANCE per sample, and why each of those that could not be read could not."""
    records = np.zeros(len(samples), APPEARANCE)
    failures: dict[int, str] = {}
    details: dict[int, np.ndarray] = {}

    def read(batch: list[int]) -> dict[int, np.ndarray]:
        found = {}
        for row, frame in read_frames(samples, batch, progress):
            if isinstance(frame, MedTLError):
                failures[row] = str(frame)
            else:
                picture = normalised_picture(frame, fingerprints.PICTURE_SIZE)
                _describe(frame.pixels, picture, records[row])
                found[row] = fingerprints.detail(picture)
        return found

    batches = batches_of(samples)
    for done, found in enumerate(in_threads(read, batches, "Checking the images", progress), 1):
        details |= found
        if details and (len(details) >= _PROJECTED_TOGETHER or done == len(batches)):
            records["fingerprint"][list(details)] = fingerprints.fingerprints_of(
                np.array([*details.values()])
            )
            details.clear()
    return records, dict(sorted(failures.items()))


def _describe(pixels: np.ndarray, picture: np.ndarray, record: np.void) -> None:
    colour = picture.ndim == 3
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) if colour else picture
    digest = hashlib.sha256(f"{pixels.shape}{pixels.dtype}".encode())
    digest.update(np.ascontiguousarray(pixels).data)
    dark = cv2.resize((grey < _DARK) * np.uint8(255), _RING.shape, interpolation=cv2.INTER_AREA)
    record["digest"] = digest.digest()[:16]
    record["blank"] = not picture.any()
    record["shape"] = (*pixels.shape[:2], colour)
    record["border"] = dark[_RING]
    record["likeness"] = look_alikes.likeness(grey)
