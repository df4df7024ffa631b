"""64 bytes that recognise a picture after it was renamed, re-encoded, resized, converted, turned or mirrored.

Models store fingerprints, so the definition is a stored format: docs/cohorts.md gives it and a test pins it.
"""

import hashlib
from functools import cache

import cv2
import numpy as np

from medtl_gui.base.progress import Progress
from medtl_gui.imaging.preprocessing import normalised_picture
from medtl_gui.imaging.scan import Frame

FINGERPRINT_BYTES = 64
PICTURE_SIZE = 128
COPY_DISTANCE = 76  # bits of 512

_SIDE = 64
_FINE, _COARSE = 0.8, 2.5  # the Gaussians whose difference keeps detail and drops shading and noise
_STRONGEST = 6  # grey levels: capped, so that the outline of a skull counts for no more than what is inside
_TURNS = 8  # quarter turns of a picture and of its mirror image
_ORDERINGS = 64
_NEIGHBOURS = 3


def fingerprint(frame: Frame) -> np.ndarray:
    return fingerprints_of(detail(normalised_picture(frame, PICTURE_SIZE))[None])[0]


def detail(picture: np.ndarray) -> np.ndarray:
    """The fine structure of a normalised picture, as 4,096 whole numbers."""
    grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey.astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    band = cv2.GaussianBlur(small, (7, 7), _FINE) - cv2.GaussianBlur(small, (21, 21), _COARSE)
    # Whole numbers add up exactly in any order, so the bits do not depend on the machine's matrix library.
    return np.rint(np.clip(band, -_STRONGEST, _STRONGEST) * _fade() * 16).ravel()


def fingerprints_of(details: np.ndarray) -> np.ndarray:
    """A row per row of `details`. A picture without structure gets zeros, which match nothing."""
    return np.packbits(details @ _projection() > 0, axis=1)


def already_seen(fingerprints: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Which of `fingerprints` belong to a copy of a picture in `known`."""
    seen = np.zeros(len(fingerprints), bool)
    seen[copies(fingerprints, known, Progress())[0]] = True
    return seen


def copies(
    fingerprints: np.ndarray, known: np.ndarray, progress: Progress
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows of `fingerprints`, rows of `known` that show the same picture, and the bits between them.

    Comparing all pairs would be quadratic. Instead `known` is sorted by many different samples of its bits,
    and a fingerprint is compared with those beside its place in each order (Charikar 2002).
    """
    rows, known_rows = np.flatnonzero(fingerprints.any(axis=1)), np.flatnonzero(known.any(axis=-1))
    if not len(rows) or not len(known_rows):
        return rows[:0], rows[:0], rows[:0]
    ours = fingerprints[rows].view(np.uint64)
    theirs = known[known_rows].view(np.uint64).take(_turned_words(), axis=1).reshape(-1, _TURNS)
    random = np.random.default_rng(0)
    pairs = rows[:0]
    for done in range(_ORDERINGS):
        progress.step("Finding copies", done, _ORDERINGS)
        columns = random.permutation(FINGERPRINT_BYTES)[:8]
        our_keys, their_keys = (
            each.view(np.uint8).take(columns, axis=1).view("<u8").ravel() for each in (ours, theirs)
        )
        order = np.argsort(their_keys)
        places = np.searchsorted(their_keys[order], our_keys)
        found = [pairs]
        for offset in range(-_NEIGHBOURS, _NEIGHBOURS + 1):
            beside = order[np.clip(places + offset, 0, len(order) - 1)]
            close = np.flatnonzero(_bits_apart(ours, theirs.take(beside, axis=0)) <= COPY_DISTANCE)
            found.append(close * len(order) + beside[close])
        pairs = np.unique(np.concatenate(found))
        if len(pairs) > 16 * len(rows):  # many copies of one picture: the closest few pairs of each will do
            pairs = _closest_few(pairs, ours, theirs)
    first, second = np.divmod(pairs, len(theirs))
    return rows[first], known_rows[second // _TURNS], _bits_apart(ours[first], theirs[second])


def _closest_few(pairs: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    first, second = np.divmod(pairs, len(theirs))
    order = np.lexsort((_bits_apart(ours[first], theirs[second]), first))
    rank = np.arange(len(pairs)) - np.searchsorted(first, first)
    return pairs[order[rank < 8]]


def _bits_apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij->i", np.bitwise_count(first ^ second), dtype=np.int16)


@cache
def _fade() -> np.ndarray:
    """Weights that fall to nothing at the edge, where devices draw the same frame on every picture."""
    wave = np.sin(np.pi * np.arange(1, _SIDE + 1) / (_SIDE + 1))
    return np.outer(wave, wave).astype(np.float32)


@cache
def _projection() -> np.ndarray:
    """Fixed random signs, from a hash because a library's random numbers may change between versions."""
    stream = hashlib.shake_256(b"MedTL fingerprint 1").digest(_SIDE * _SIDE * FINGERPRINT_BYTES // _TURNS)
    patterns = np.unpackbits(np.frombuffer(stream, np.uint8)).reshape(_SIDE, _SIDE, -1)
    return np.concatenate(_turns(patterns), axis=2).reshape(_SIDE * _SIDE, -1).astype(np.float32) * 2 - 1


@cache
def _turned_words() -> np.ndarray:
    """Each 8 bytes come from the same patterns, turned. So turning a picture only reorders those words."""
    corners = [turned.tolist() for turned in _turns(np.arange(4).reshape(2, 2))]
    return np.array(
        [[corners.index(_turns(np.array(each))[k].tolist()) for each in corners] for k in range(_TURNS)]
    )


def _turns(square: np.ndarray) -> list[np.ndarray]:
    return [np.rot90(side, quarters) for side in (square, square[:, ::-1]) for quarters in range(4)]
