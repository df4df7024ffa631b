"""Applies drawn variants to a whole batch, on whichever device holds it."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from medtl_gui.learning.variants import unchanged

_GEOMETRY = ["flip", "degrees", "scale", "right", "down"]


def as_batch(pictures: np.ndarray, device: str = "cpu") -> Tensor:
    """uint8 (n, size, size, channels) to float (n, channels, size, size) in 0..1."""
    return torch.from_numpy(pictures).to(device).permute(0, 3, 1, 2).float().div_(255)


def augment(batch: Tensor, variants: np.ndarray, noise: torch.Generator | None = None) -> Tensor:
    """May change `batch` in place."""

    def add_noise(pictures: Tensor, chosen: np.ndarray) -> Tensor:
        drawn = torch.randn(pictures.shape, device=pictures.device, generator=noise)
        return pictures.addcmul_(drawn, _column(chosen["noise"], pictures)).clamp_(0, 1)

    steps: list[tuple[list[str], Callable[[Tensor, np.ndarray], Tensor]]] = [
        (["gamma", "gain"], _tone),
        (_GEOMETRY, _warp),
        (["noise"], add_noise),
    ]
    for fields, step in steps:
        rows = np.flatnonzero(variants[fields] != unchanged(1)[fields])
        if len(rows) == len(batch):
            batch = step(batch, variants)
        elif len(rows):
            batch[rows] = step(batch[rows], variants[rows])
    return batch


def _column(values: np.ndarray, like: Tensor) -> Tensor:
    return like.new_tensor(values.copy()).view(-1, 1, 1, 1)


def _tone(pictures: Tensor, variants: np.ndarray) -> Tensor:
    # exp(gamma log x) takes a fraction of pow's time; the floor keeps it clear of slow special cases.
    toned = pictures.clamp_(min=1e-8).log_().mul_(_column(variants["gamma"], pictures)).exp_()
    return toned.mul_(_column(variants["gain"], pictures)).clamp_(max=1)


def _warp(pictures: Tensor, variants: np.ndarray) -> Tensor:
    """Flip, then rotate anticlockwise and scale about the centre, then shift. Black fills the gaps."""
    angle, mirror = np.radians(variants["degrees"]), 1 - 2 * variants["flip"]
    cosine, sine = np.cos(angle) / variants["scale"], np.sin(angle) / variants["scale"]
    # Where in the source one step right, and one step down, in the result leads.
    per_column = pictures.new_tensor(np.stack([mirror * cosine, sine], 1))[:, None]
    per_row = pictures.new_tensor(np.stack([-mirror * sine, cosine], 1))[:, None]
    size = pictures.shape[-1]
    centres = ((2 * torch.arange(size, device=pictures.device) + 1) / size - 1).view(1, size, 1)
    across = (centres - 2 * _column(variants["right"], pictures)[:, 0]) * per_column
    down = (centres - 2 * _column(variants["down"], pictures)[:, 0]) * per_row
    grid = (across.flatten(1)[:, None] + down.repeat(1, 1, size)).view(-1, size, size, 2)
    return functional.grid_sample(pictures, grid, align_corners=False)
