"""Finds the writing that a recorder lays over a moving picture, which is where it puts the patient's name."""

import cv2
import numpy as np

from medtl_gui.imaging.scan import Frame, Scan
from medtl_gui.imaging.windowing import display_picture
from medtl_gui.studies.streaming import read_frames

_SAMPLED, _FEWEST = 16, 6  # frames
_STILL, _CONTRAST = 48, 56  # grey levels: the most that writing flickers, and the least that it stands out
_LEAST_MOVING = 0.05  # of the picture. With less, writing is told from anatomy only by its black ground.
_BLACK = 32
_MIDDLE = 0.75  # of the way to the edge: what lies within is the anatomy
_MOST_PIXELS = 900  # a side
_COVER = (70, 70, 70)


def still_writing(scan: Scan) -> np.ndarray | None:
    """A mask of the lines of such writing in a video or a folder of frames, if there are any."""
    if scan.plane or scan.frame_count < _FEWEST:
        return None
    spread = np.unique(np.linspace(0, scan.frame_count - 1, _SAMPLED).astype(int)).tolist()
    with scan.own_reader() as reader:
        greys = [_grey(frame) for _, frame in read_frames(reader, spread) if isinstance(frame, Frame)]
    if len(greys) < _FEWEST or len({each.shape for each in greys}) > 1:
        return None
    ordered = np.sort(greys, axis=0)
    spare = len(greys) // 8  # a title or a blank frame may lack the writing
    low, high = ordered[spare], ordered[-1 - spare]
    still = high - low < _STILL
    stroke = max(5, min(low.shape) // 60) | 1
    light, dark = _thinner_than(stroke, low), _thinner_than(stroke, ~high)
    strokes = still & (np.maximum(light, dark) > _CONTRAST)
    spread_out = cv2.dilate(strokes.astype(np.uint8), np.ones((stroke + 2, 3 * stroke), np.uint8))
    count, lines, _, centres = cv2.connectedComponentsWithStats(spread_out)
    if 1 - still.mean() < _LEAST_MOVING:
        strokes &= low - light < _BLACK
    inked = np.bincount(lines[strokes], minlength=count) > stroke**2  # more than a speck on the lens
    written = inked & (np.hypot(*(2 * centres / low.shape[::-1] - 1).T) > _MIDDLE)
    return written[lines] if written.any() else None


def for_print(picture: np.ndarray, writing: np.ndarray | None = None) -> np.ndarray:
    """No larger than a page needs. `writing` is covered in an RGB picture of the whole frame."""
    if (scale := _MOST_PIXELS / max(picture.shape)) < 1:
        size = [max(1, round(length * scale)) for length in picture.shape[1::-1]]
        picture = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    if writing is None:
        return picture
    over = cv2.resize(writing.astype(np.uint8), picture.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    return np.where(over[..., None], np.array(_COVER, np.uint8), picture)


def _thinner_than(width: int, picture: np.ndarray) -> np.ndarray:
    """How far light strokes stand out. A line along the picture's edge is no stroke."""
    padded = np.pad(picture, width, "edge")
    return cv2.morphologyEx(padded, cv2.MORPH_TOPHAT, np.ones((width, width), np.uint8))[
        width:-width, width:-width
    ]


def _grey(frame: Frame) -> np.ndarray:
    picture = for_print(display_picture(frame))
    return picture.max(axis=2) if picture.ndim == 3 else picture  # so that red or blue writing stands out
