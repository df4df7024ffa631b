"""Runs a network over pictures without learning from them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from medtl_gui.base.progress import Progress
from medtl_gui.learning.augmentation import as_batch
from medtl_gui.learning.compute import Compute
from medtl_gui.learning.network import Network


@dataclass(frozen=True)
class Readout:
    scores: np.ndarray  # the head's logits
    fused: np.ndarray  # the last two stages side by side; no columns unless asked for
    texture: np.ndarray  # the first map's channel means, by which unfamiliar pictures are known

    def __getitem__(self, rows: np.ndarray) -> "Readout":
        return Readout(self.scores[rows], self.fused[rows], self.texture[rows])


def read_maps(network: Network, maps: list[Tensor], fuse: bool) -> Readout:
    stages = network.stages(maps)
    fused = torch.cat(stages, 1) if fuse else stages[0][:, :0]
    parts = (network.head(stages[1]), fused, maps[0].mean((2, 3)))
    return Readout(*(part.float().cpu().numpy() for part in parts))


@torch.inference_mode()
def read_out(
    network: Network,
    pictures: np.ndarray,
    rows: np.ndarray,
    compute: Compute,
    progress: Progress,
    *,
    fuse: bool = False,
    stage: str = "",
) -> Readout:
    network.eval()
    size = compute.reading_batch
    whole: list[np.ndarray] = []
    for start in range(0, len(rows), size):
        if stage:
            progress.step(stage, start, len(rows))
        progress.check()
        with compute.autocast():
            maps = network.maps(as_batch(pictures[rows[start : start + size]], compute.device))
            parts = vars(read_maps(network, maps, fuse)).values()
        whole = whole or [np.empty((len(rows), part.shape[1]), np.float32) for part in parts]
        for target, part in zip(whole, parts, strict=True):
            target[start : start + size] = part
    return Readout(*whole)
