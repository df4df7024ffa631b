"""From modality values to the grey levels on screen (DICOM PS3.3 C.11.2)."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import cv2
import numpy as np

if TYPE_CHECKING:
    from medtl_gui.imaging.scan import Frame

_SIGMOID_REACH = 2  # widths either side of the centre; beyond, the curve is flat to within a tenth of a level
_SIGMOID = np.rint(255 / (1 + np.exp(-4 * np.linspace(-_SIGMOID_REACH, _SIGMOID_REACH, 4097)))).astype(
    np.uint8
)


@dataclass(frozen=True)
class Window:
    centre: float
    width: float
    name: str = ""
    inclusive: bool = False  # DICOM's LINEAR: the width counts whole values, so white comes one value sooner
    sigmoid: bool = False
    table: bytes = field(default=b"", repr=False)  # a VOI LUT's levels, spread over the width

    @classmethod
    def spanning(cls, low: float, high: float, name: str = "") -> "Window":
        return cls((low + high) / 2, high - low, name)

    def dragged(self, across: float, down: float) -> "Window":
        """Wider to the right and darker downwards, in proportion to the width: one feel for CT and PET."""
        width = min(max(self.width or 1, 1e-12) * 2**across, 1e30)
        return replace(self, centre=self.centre + down * width, width=width, name="")

    def apply(self, values: np.ndarray) -> np.ndarray:
        """uint8 of the same shape."""
        reach = self.width * (_SIGMOID_REACH if self.sigmoid else 0.5)
        low, high = self.centre - reach, self.centre + reach
        if self.inclusive and self.width >= 1:
            high -= 1
        if high <= low:
            return (values > low).astype(np.uint8) * np.uint8(255)
        curve = _SIGMOID if self.sigmoid else np.frombuffer(self.table, np.uint8)
        if not len(curve):
            return _stretch(values, low, high, 255, cv2.CV_8U)
        return curve.take(_stretch(values, low, high, len(curve) - 1, cv2.CV_16U), mode="clip")


AS_STORED = Window(127.5, 255, "As stored")
_CT_PRESETS = tuple(
    Window(centre, width, name, inclusive=True)
    for name, centre, width in (
        ("Brain", 40, 80),
        ("Soft tissue", 40, 400),
        ("Lung", -600, 1500),
        ("Bone", 500, 2000),
        ("Liver", 60, 160),
        ("Subdural", 75, 215),
    )
)


def default_window(frame: "Frame") -> Window:
    if frame.windows:
        return frame.windows[0]
    return AS_STORED if frame.pixels.ndim == 3 else _full_range(frame.pixels)


def presets(frame: "Frame") -> list[Window]:
    """Those that suit the frame. CT's come first, so that each keeps its key from study to study."""
    if frame.pixels.ndim == 3:
        return [AS_STORED]
    step = max(1, min(frame.pixels.shape) // 256)
    low, high = np.percentile(frame.pixels[::step, ::step], (0.5, 99.5))
    return [
        *(_CT_PRESETS if frame.unit == "HU" else ()),
        *frame.windows,
        Window.spanning(float(low), float(high), "Automatic"),
        _full_range(frame.pixels),
    ]


def display_picture(frame: "Frame", window: Window | None = None, invert: bool = False) -> np.ndarray:
    """uint8 grey or RGB, as the viewer shows it."""
    window = window or default_window(frame)
    unchanged = window == AS_STORED and frame.pixels.dtype == np.uint8
    picture = frame.pixels if unchanged else window.apply(frame.pixels)
    return ~picture if frame.inverted != invert else picture


def grey_if_colourless(picture: np.ndarray) -> np.ndarray:
    """A grey scan saved with three channels must be enhanced as the grey scan that it is."""
    if picture.ndim == 2 or any((part != part[..., :1]).any() for part in (picture[::16, ::16], picture)):
        return picture
    return picture[..., 0]


def _full_range(pixels: np.ndarray) -> Window:
    return Window.spanning(float(pixels.min()), float(pixels.max()), "Full range")


def _stretch(values: np.ndarray, low: float, high: float, top: int, depth: int) -> np.ndarray:
    """Scales, rounds and saturates in one pass."""
    gain = top / (high - low)
    if values.dtype.itemsize > 2 or gain > 1e3:
        # OpenCV would lose precision to a large offset, and wraps around far out of range.
        values, low = np.clip(values - np.float32(low), 0, high - low, dtype=np.float32), 0
    return cv2.addWeighted(values, gain, values, 0, -low * gain, dtype=depth)
