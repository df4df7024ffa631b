"""From a frame to a network's input. Training and reading share it, so they cannot drift apart."""

from dataclasses import dataclass, replace
from math import ceil

import cv2
import numpy as np

from medtl_gui.imaging.enhancement import enhance
from medtl_gui.imaging.scan import Frame

_WORKING_SIZE = 256  # the size at which the enhancement is defined
_PERCENTILES = (0.5, 99.5)
_SKETCH, _BACKGROUND = 64, 24  # the side at which the anatomy is sought, and the level that it exceeds


@dataclass(frozen=True)
class Preparation:
    """A recipe's or a card's keys of the same names."""

    image_size: int
    enhancement: str = "none"
    crop: bool = False

    def picture(self, frame: Frame) -> np.ndarray:
        """The frame stretched to uint8 (size, size, 1 or 3). The display window plays no part."""
        size, frame = self.image_size, _cropped(frame) if self.crop else frame
        if self.enhancement == "none":
            picture = normalised_picture(frame, size)
        else:
            picture = _resize(enhance(normalised_picture(frame, _WORKING_SIZE), self.enhancement), size)
        return picture.reshape(size, size, -1)


def _cropped(frame: Frame) -> Frame:
    (height, width), (left, top, right, bottom) = frame.pixels.shape[:2], anatomy_box(frame)
    rows = slice(int(top * height), ceil(bottom * height))
    return replace(frame, pixels=frame.pixels[rows, int(left * width) : ceil(right * width)])


def anatomy_box(frame: Frame) -> tuple[float, float, float, float]:
    """Left, top, right and bottom, as fractions, inside the dark margins. No side loses over a quarter."""
    sketch = np.atleast_3d(normalised_picture(frame, _SKETCH)).max(axis=2)
    lit = cv2.blur(sketch, (3, 3)) > _BACKGROUND
    (left, right), (top, bottom) = (
        [min(int(ends.argmax()) / _SKETCH, 0.25) for ends in (line, line[::-1])]
        for line in (lit.any(axis=0), lit.any(axis=1))
    )
    return left, top, 1 - right, 1 - bottom


def normalised_picture(frame: Frame, size: int) -> np.ndarray:
    """uint8 (size, size) for a grey frame, scaled by its own values; (size, size, 3) for a colour one."""
    pixels = frame.pixels
    if pixels.ndim == 3:
        if not _is_grey(pixels):
            return _resize(pixels, size)
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    values = pixels.astype(np.float32)
    if pixels.dtype.kind == "f":
        values = np.nan_to_num(values, copy=False, posinf=0, neginf=0)
    values = _resize(-values if frame.inverted else values, size)
    low, high = np.percentile(values[::2, ::2], _PERCENTILES)
    if high <= low:
        low, high = values.min(), values.max()
    if high - low <= 1e-5 * abs(high):  # blank, but for the rounding of the resize
        return np.zeros((size, size), np.uint8)
    return np.rint(np.clip((values - low) * np.float32(255 / (high - low)), 0, 255)).astype(np.uint8)


def _is_grey(rgb: np.ndarray) -> bool:
    """Grey scans are often saved with three channels, a little apart after compression."""
    step = max(1, min(rgb.shape[:2]) // 48)
    red, green, blue = (np.ascontiguousarray(rgb[::step, ::step, channel]) for channel in range(3))
    spread = np.maximum(cv2.absdiff(red, green), cv2.absdiff(blue, green))
    return bool(np.count_nonzero(spread > 4) / spread.size < 0.01)


def _resize(picture: np.ndarray, size: int) -> np.ndarray:
    shrinking = max(picture.shape[:2]) > size
    return cv2.resize(picture, (size, size), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)
