"""Runs a network over pictures without learning from them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from medtl_gui.base.progress import Progress
from medtl_gui.learning.augmentation import as_batch
from medtl_gui.learning.compute import Compute, out_of_memory
from medtl_gui.learning.network import Network


@dataclass(frozen=True)
class Readout:
    scores: np.ndarray  # the head's logits
    fused: np.ndarray  # the last two stages side by side; no columns unless asked for
    texture: np.ndarray  # statistics of a map's channels, by which unfamiliar pictures are known

    @classmethod
    def of(cls, parts: tuple[Tensor, ...]) -> "Readout":
        return cls(*(part.float().cpu().numpy() for part in parts))

    def __getitem__(self, rows: np.ndarray) -> "Readout":
        return Readout(self.scores[rows], self.fused[rows], self.texture[rows])


def readout_parts(network: Network, maps: list[Tensor], fuse: bool, fine: bool) -> tuple[Tensor, ...]:
    """Fine-tuning teaches late layers to ignore much, so a `fine` texture tells strange pictures better."""
    stages = network.stages(maps)
    fused = torch.cat(stages, 1) if fuse else stages[0][:, :0]
    means = (maps[0] if fine else maps[-2:][0]).mean((2, 3), keepdim=True)
    spreads = [(maps[0] - means).square().mean((2, 3)).sqrt()] if fine else []
    return network.head(stages[1]), fused, torch.cat([means.flatten(1), *spreads], 1)


def read_maps(network: Network, maps: list[Tensor], fuse: bool, fine: bool = False) -> Readout:
    return Readout.of(readout_parts(network, maps, fuse, fine))


@torch.inference_mode()
def read_out(
    network: Network,
    pictures: np.ndarray,
    rows: np.ndarray,
    compute: Compute,
    progress: Progress,
    *,
    fuse: bool = False,
    fine: bool = False,
    stage: str = "",
) -> Readout:
    network.eval()
    whole: list[np.ndarray] = []
    start, size, ahead = 0, compute.reading_batch, None
    while start < len(rows):
        if stage:
            progress.step(stage, start, len(rows))
        progress.check()
        end = start + size
        try:
            with compute.autocast():
                batch = compute.upload(pictures[rows[start:end]]) if ahead is None else ahead
                maps = network.maps(as_batch(batch))
                ahead = compute.upload(pictures[rows[end : end + size]])  # gathered while a GPU works
                parts = vars(read_maps(network, maps, fuse, fine)).values()
        except torch.OutOfMemoryError as error:
            if size == 1:
                raise out_of_memory() from error
            size, ahead = size // 2, None
            continue
        whole = whole or [np.empty((len(rows), part.shape[1]), np.float32) for part in parts]
        for target, part in zip(whole, parts, strict=True):
            target[start:end] = part
        start = end
    return Readout(*whole)
