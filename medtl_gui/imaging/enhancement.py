"""Bottom-hat fusion, dark-channel dehazing and YCbCr, each applied on top of the one before.

Saved models were trained on this output, so it must not change. docs/selection.md gives the method.
"""

import cv2
import numpy as np

from medtl_gui.base.errors import MedTLError
from medtl_gui.imaging.enhancement_morphology import closing

VIEWS = ("bottom-hat", "dehazed", "ycbcr")
MAX_STRENGTH = 2.0

# Lengths are pixels of a square picture of this size, and scale with each side of any other.
_SIZE = 256
_DISK_RADIUS = 21
_PATCH = np.ones((15, 15), np.uint8)
_GUIDE_WINDOW = (61, 61)
_GUIDE_SMOOTHING = 1e-3 * 255**2
_HAZE_REMOVED = 0.95
_LEAST_TRANSMISSION = 0.1
_HAZIEST_SHARE = 0.001
_SURROUND_LEVEL = 12  # no channel of the black frame around the field of view is brighter
# A grey scan has no colour to keep the tissue visible: at full strength it turns black beside bone or fat.
_GREY_SHARE = 0.45
_MOST_GAIN = 4

# BT.601 studio range, from RGB in 0..255; the last column is the offset.
_YCBCR = np.array(
    [[65.481, 128.553, 24.966, 16], [-37.797, -74.203, 112.0, 128], [112.0, -93.786, -18.214, 128]]
) / (255, 255, 255, 1)


def enhance(picture: np.ndarray, view: str, strength: float = 1.0) -> np.ndarray:
    """uint8 grey (H, W) or RGB (H, W, 3) to the same shape. Strength 1 is the method; 0 changes nothing."""
    if view not in VIEWS:
        raise MedTLError(f"There is no enhancement called {view}. Choose from {', '.join(VIEWS)}.")
    if not 0 <= strength <= MAX_STRENGTH:
        raise MedTLError(f"The strength of an enhancement lies between 0 and {MAX_STRENGTH:g}.")
    picture = np.ascontiguousarray(picture)
    if strength == 0:
        return picture.copy()
    amount = strength * (_GREY_SHARE if picture.ndim == 2 else 1)
    result = _subtract_bottom_hat(picture, amount)
    if view != "bottom-hat":
        result = _dehaze(result, amount)
    if picture.ndim == 2:
        result = _restore_brightness(result, picture)
    if view == "ycbcr":
        result = _towards_ycbcr(result, min(strength, 1))
    return result


def _subtract_bottom_hat(picture: np.ndarray, amount: float) -> np.ndarray:
    height, width = picture.shape[:2]
    closed = closing(picture, _DISK_RADIUS * height / _SIZE, _DISK_RADIUS * width / _SIZE)
    return cv2.addWeighted(picture, 1 + amount, closed, -amount, 0)


def _dehaze(picture: np.ndarray, amount: float) -> np.ndarray:
    """He, Sun and Tang's dark channel prior: J = (I - A) / max(t, 0.1) + A."""
    height, width = picture.shape[:2]
    small = _at_working_size(picture)
    in_view = np.maximum.reduce(cv2.split(small)) > _SURROUND_LEVEL
    if not in_view.any():
        return picture
    light = _atmospheric_light(small, in_view)
    haze = _dark_channel(
        [plane * np.float32(1 / a) for plane, a in zip(cv2.split(small), light, strict=True)]
    )
    # Past the method's own strength, what is left of the transmission shrinks again by the same factor.
    rough = np.maximum(1 - np.float32(_HAZE_REMOVED * min(amount, 1)) * haze, 0) ** max(amount, 1)
    slope, offset = (cv2.resize(part, (width, height)) for part in _guided_fit(_grey(small), rough))
    gain = 1 / np.clip(slope * _grey(picture) + offset, _LEAST_TRANSMISSION, 1)
    planes = [
        cv2.convertScaleAbs(np.maximum(np.subtract(plane, a, dtype=np.float32) * gain + a, 0))
        for plane, a in zip(cv2.split(picture), light, strict=True)
    ]
    return cv2.merge(planes)


def _atmospheric_light(picture: np.ndarray, in_view: np.ndarray) -> list[float]:
    """The mean colour of the haziest pixels. The patch minimum passes over glints and burned-in text."""
    darkness = _dark_channel(list(cv2.split(picture)))
    inside = darkness[in_view]
    rank = int(inside.size * (1 - _HAZIEST_SHARE))
    haziest = in_view & (darkness >= np.partition(inside, rank)[rank])
    return np.maximum(picture[haziest].mean(axis=0), _SURROUND_LEVEL).reshape(-1).tolist()


def _dark_channel(planes: list[np.ndarray]) -> np.ndarray:
    return cv2.erode(np.minimum.reduce(planes), _PATCH)


def _guided_fit(guide: np.ndarray, rough: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The guided filter's local line from guide to map. Both parts are smooth, so they enlarge well."""

    def mean(values: np.ndarray) -> np.ndarray:
        return cv2.blur(values, _GUIDE_WINDOW, borderType=cv2.BORDER_REFLECT)

    guide = guide.astype(np.float32)
    guide_mean, rough_mean = mean(guide), mean(rough)
    variance = mean(guide * guide) - guide_mean * guide_mean
    slope = (mean(guide * rough) - guide_mean * rough_mean) / (variance + _GUIDE_SMOOTHING)
    return mean(slope), mean(rough_mean - slope * guide_mean)


def _restore_brightness(enhanced: np.ndarray, original: np.ndarray) -> np.ndarray:
    """Both stages only darken grey tissue. A gain that eases off towards white brings its median back."""
    steps = tuple(slice(None, None, max(1, side // _SIZE)) for side in original.shape)
    tissue = original[steps] > _SURROUND_LEVEL
    if not tissue.any():
        return enhanced
    wanted, found = (np.clip(np.median(each[steps][tissue]), 1, 254) for each in (original, enhanced))
    gain = np.clip(wanted / (255 - wanted) * (255 - found) / found, 1, _MOST_GAIN)
    levels = np.arange(256)
    return cv2.LUT(enhanced, np.rint(255 * gain * levels / (255 + (gain - 1) * levels)).astype(np.uint8))


def _towards_ycbcr(picture: np.ndarray, share: float) -> np.ndarray:
    if picture.ndim == 2:  # grey has no chroma, so only Y is kept
        return cv2.convertScaleAbs(picture, alpha=1 - share * (1 - _YCBCR[0, :3].sum()), beta=share * 16)
    return cv2.transform(picture, share * _YCBCR + (1 - share) * np.eye(3, 4))


def _at_working_size(picture: np.ndarray) -> np.ndarray:
    shrinking = min(picture.shape[:2]) >= _SIZE
    return cv2.resize(
        picture, (_SIZE, _SIZE), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    )


def _grey(picture: np.ndarray) -> np.ndarray:
    return picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
