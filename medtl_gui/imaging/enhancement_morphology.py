"""Grey-level closing with a large disk, at a cost that grows with its radius and not with its area."""

import math

import cv2
import numpy as np

_EXACT_UP_TO = 640  # pixels along a side; longer sides are pooled first


def closing(picture: np.ndarray, radius_down: float, radius_across: float) -> np.ndarray:
    """Close each channel of a uint8 picture with an ellipse. Pixels beyond the border play no part."""
    height, width = picture.shape[:2]
    down, across = math.ceil(height / _EXACT_UP_TO), math.ceil(width / _EXACT_UP_TO)
    radii = round(radius_down / down), round(radius_across / across)
    if down == across == 1:
        return ~_dilate(~_dilate(picture, *radii), *radii)
    peaks = cv2.dilate(picture, np.ones((down, across), np.uint8))
    pooled = cv2.resize(peaks, (width // across, height // down), interpolation=cv2.INTER_NEAREST_EXACT)
    # Pooling widens bright areas. Eroding one step further takes that back, or edges would get a dark rim.
    closed = ~_dilate(~_dilate(pooled, *radii), radii[0] + (down > 1), radii[1] + (across > 1))
    return cv2.max(cv2.resize(closed, (width, height), interpolation=cv2.INTER_LINEAR_EXACT), picture)


def _dilate(picture: np.ndarray, radius_down: int, radius_across: int) -> np.ndarray:
    """An ellipse is a stack of chords: widen one running maximum, and lay it over the rows it belongs to."""
    height, width = picture.shape[:2]
    chord = cv2.copyMakeBorder(picture, 0, 0, radius_across, radius_across, cv2.BORDER_CONSTANT, value=0)
    length = 1  # chord[y, x] is the maximum of this many padded pixels from x onward
    result = picture.copy()
    for offset in range(min(radius_down, height - 1), -1, -1):
        half = radius_across
        if offset:
            half = math.isqrt(radius_across**2 * (radius_down**2 - offset**2)) // radius_down
        while length < 2 * half + 1:
            growth = min(length, 2 * half + 1 - length)
            chord = np.maximum(chord[:, :-growth], chord[:, growth:])
            length += growth
        centred = chord[:, radius_across - half : radius_across - half + width]
        np.maximum(result[offset:], centred[: height - offset], out=result[offset:])
        np.maximum(result[: height - offset], centred[offset:], out=result[: height - offset])
    return result
