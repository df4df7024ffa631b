"""A model's heat as colour. Blue to cyan stands out from grey and from red, to colour-blind eyes too."""

import cv2
import numpy as np

DEFAULT_OPACITY = 0.6
_SIZE = 224  # smooth enough to be stretched further
_WEAK, _STRONG = np.array([20, 60, 255]), np.array([0, 255, 255])
_CLEAR, _SOLID = 0.1, 0.7  # the heat at which the colour starts to show, and shows in full


def heat_colours(heat: np.ndarray, opacity: float) -> np.ndarray:
    """uint8 RGBA, premultiplied. The scale is fixed, so that weak evidence looks weak."""
    heat = np.clip(heat, 0, 1)[..., None]
    alpha = opacity * np.clip((heat - _CLEAR) / (_SOLID - _CLEAR), 0, 1)
    colour = _WEAK + (_STRONG - _WEAK) * heat
    return np.rint(np.concatenate([colour * alpha, 255 * alpha], axis=-1)).astype(np.uint8)


def heat_layer(heat: np.ndarray, opacity: float) -> np.ndarray:
    """One class's heat as a layer to stretch over the whole frame."""
    levels: np.ndarray = cv2.convertScaleAbs(cv2.resize(heat.astype(np.float32), (_SIZE, _SIZE)), alpha=255)
    return heat_colours(np.linspace(0, 1, 256), opacity).take(levels, axis=0)


def with_layer(picture: np.ndarray, layer: np.ndarray) -> np.ndarray:
    """uint8 RGB at the picture's size."""
    rgb = picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)
    layer = cv2.resize(layer, rgb.shape[1::-1])
    showing = cv2.multiply(rgb, cv2.cvtColor(255 - layer[..., 3], cv2.COLOR_GRAY2RGB), scale=1 / 255)
    return cv2.add(showing, np.ascontiguousarray(layer[..., :3]))
