"""Applies drawn variants to a whole batch, on whichever device holds it."""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from numpy.lib.recfunctions import structured_to_unstructured
from torch import Tensor
from torch.nn import functional

from medtl_gui.learning.variants import FIELDS, unchanged

_Columns = Mapping[str, Tensor]  # each field of the variants, (n, 1, 1, 1)


def as_batch(pictures: np.ndarray | Tensor, device: str = "cpu") -> Tensor:
    """uint8 (n, size, size, channels) to float (n, channels, size, size) in 0..1."""
    if isinstance(pictures, np.ndarray):
        pictures = torch.from_numpy(pictures).to(device)
    return pictures.permute(0, 3, 1, 2).float().div_(255)


def as_table(variants: np.ndarray) -> np.ndarray:
    return structured_to_unstructured(variants, copy=True)


def augment(batch: Tensor, variants: np.ndarray | Tensor, noise: torch.Generator | None = None) -> Tensor:
    """May change `batch` in place. `variants` may be their table, already on the device."""

    def add_noise(pictures: Tensor, variant: _Columns) -> Tensor:
        drawn = torch.randn(pictures.shape, device=pictures.device, generator=noise)
        return pictures.addcmul_(drawn, variant["noise"]).clamp_(0, 1)

    table = variants if isinstance(variants, Tensor) else batch.new_tensor(as_table(variants))
    steps: list[tuple[list[str], Callable[[Tensor, _Columns], Tensor]]] = [
        (["red", "blue", "saturation"], _tint),
        (["gamma", "gain"], _tone),
        (["flip", "degrees", "scale", "right", "down"], _warp),
        (["noise"], add_noise),
    ]
    for fields, step in steps:
        # A CPU skips the pictures that a step leaves alone. A GPU would lose more by stopping to look.
        rows = _changed_rows(table, fields) if batch.is_cpu else np.arange(len(batch))
        if len(rows) == len(batch):
            batch = step(batch, _columns(table))
        elif len(rows):
            batch[rows] = step(batch[rows], _columns(table[rows]))
    return batch


def blend(values: Tensor, table: Tensor) -> Tensor:
    """Each row, of pictures or of their labels, with its variant's share of the row before."""
    shares = table[:, FIELDS.index("blend")].view(-1, *[1] * (values.ndim - 1))
    return values.lerp(values.roll(1, 0), shares)


def _changed_rows(table: Tensor, fields: list[str]) -> np.ndarray:
    changed = table.numpy() != as_table(unchanged(1))
    return np.flatnonzero(changed[:, [FIELDS.index(field) for field in fields]].any(axis=1))


def _columns(table: Tensor) -> _Columns:
    return dict(zip(FIELDS, table.T[..., None, None, None], strict=True))


def _tint(pictures: Tensor, variant: _Columns) -> Tensor:
    if pictures.shape[1] != 3:
        return pictures
    gains = 1 + torch.cat([variant["red"], torch.zeros_like(variant["red"]), variant["blue"]], 1)
    return pictures.lerp_(pictures.mean(1, keepdim=True), -variant["saturation"]).mul_(gains).clamp_(0, 1)


def _tone(pictures: Tensor, variant: _Columns) -> Tensor:
    # exp(gamma log x) takes a fraction of pow's time; the floor keeps it clear of slow special cases.
    toned = pictures.clamp_(min=1e-8).log_().mul_(variant["gamma"]).exp_()
    return toned.mul_(variant["gain"]).clamp_(max=1)


def _warp(pictures: Tensor, variant: _Columns) -> Tensor:
    """Flip, then rotate anticlockwise and scale about the centre, then shift. Black fills the gaps."""
    angle, mirror = variant["degrees"].deg2rad(), 1 - 2 * variant["flip"]
    cosine, sine = angle.cos() / variant["scale"], angle.sin() / variant["scale"]
    # Where in the source one step right, and one step down, in the result leads.
    per_column = torch.cat([mirror * cosine, sine], 3)[:, 0]
    per_row = torch.cat([-mirror * sine, cosine], 3)[:, 0]
    size = pictures.shape[-1]
    centres = ((2 * torch.arange(size, device=pictures.device) + 1) / size - 1).view(1, size, 1)
    across = (centres - 2 * variant["right"][:, 0]) * per_column
    down = (centres - 2 * variant["down"][:, 0]) * per_row
    grid = (across.flatten(1)[:, None] + down.repeat(1, 1, size)).view(-1, size, size, 2)
    return functional.grid_sample(pictures, grid, align_corners=False)
