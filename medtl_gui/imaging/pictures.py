"""PNG, JPEG, BMP, GIF and WebP."""

import io
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from medtl_gui.imaging.scan import Frame, Scan, check_size, modality_values
from medtl_gui.imaging.windowing import AS_STORED

Image.MAX_IMAGE_PIXELS = None  # `check_size` is the guard, and words its refusal for users


class PictureScan(Scan):
    def __init__(self, path: Path, kind: str) -> None:
        self.path = path
        self._kind = kind
        with Image.open(path, formats=[kind]) as image:
            # A JPEG's further images are previews.
            self.frame_count = 1 if kind == "JPEG" else getattr(image, "n_frames", 1)
            check_size(path, image.height, image.width, self.frame_count)

    def _read(self, index: int) -> Frame:
        data = self.path.read_bytes()
        with Image.open(io.BytesIO(data), formats=[self._kind]) as image:
            check_size(self.path, image.height, image.width)
            image.seek(index)
            ImageOps.exif_transpose(image, in_place=True)
            if self._kind == "PNG" and data[24] == 16 and image.mode != "I;16":
                return picture_frame(_deep_png(data))
            if image.mode not in ("L", "RGB", "I;16"):
                grey = image.mode in ("1", "LA")
                return picture_frame(np.asarray(image.convert("LA" if grey else "RGBA")))
            if image.mode != "I;16" and image.has_transparency_data:
                return picture_frame(np.asarray(image.convert(image.mode + "A")))
            return picture_frame(np.asarray(image))


def picture_frame(samples: np.ndarray, inverted: bool = False) -> Frame:
    """Grey or RGB samples of any depth, with or without alpha, as a Frame."""
    if samples.ndim == 3 and samples.shape[2] in (2, 4):
        colour, alpha = samples[..., :-1], samples[..., -1:]
        opaque = np.iinfo(alpha.dtype).max if alpha.dtype.kind in "ui" else 1
        if alpha.min() < opaque:
            blended = colour * (alpha / np.float32(opaque))
            colour = (blended if opaque == 1 else np.rint(blended)).astype(colour.dtype)
        samples = np.ascontiguousarray(colour[..., 0] if colour.shape[2] == 1 else colour)
    if samples.ndim == 3 and samples.dtype != np.uint8:
        if (samples == samples[..., :1]).all():
            samples = samples[..., 0].copy()
        else:
            whole = samples.dtype.kind in "ui"
            samples = to_eight_bits(samples, np.iinfo(samples.dtype).max if whole else max(samples.max(), 1))
    if samples.dtype == np.uint8:
        return Frame(samples, inverted, (AS_STORED,))
    return Frame(modality_values(samples), inverted)


def to_eight_bits(colour: np.ndarray, brightest: float) -> np.ndarray:
    return np.rint(np.clip(colour * np.float32(255 / brightest), 0, 255)).astype(np.uint8)


def _deep_png(data: bytes) -> np.ndarray:
    """Pillow keeps 8 bits of a 16-bit PNG that has several channels."""
    import cv2

    samples = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    assert samples is not None
    return samples[..., [2, 1, 0, 3][: samples.shape[2]]]
