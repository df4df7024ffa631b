"""Where in the picture the evidence for each class lies.

Each cell of the network's last maps is silenced in turn, and whatever made the call is asked again.
That needs no gradient, so it explains an SVM, neighbours or trees as it does a softmax head.
"""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from medtl_gui.learning.inference import read_maps
from medtl_gui.learning.network import Network
from medtl_gui.learning.rows import blocks
from medtl_gui.models.decision import Decision

_SIDE = 56
_MOST_CELLS = 16  # a side


def heat_maps(
    network: Network, decision: Decision, maps: list[Tensor], probabilities: np.ndarray
) -> np.ndarray:
    """float32 (classes, 56, 56) for one picture. A class's peak is its probability, so weak looks weak."""
    side = min(maps[-1].shape[-1], _MOST_CELLS)
    kept = 1 - torch.cat([torch.zeros(1, side * side), torch.eye(side * side)]).view(-1, 1, side, side)
    evidence = []
    for block in blocks(len(kept), sum(each.numel() for each in maps)):
        masked = [each * functional.adaptive_avg_pool2d(kept[block], each.shape[-1]) for each in maps]
        evidence.append(decision.evidence(read_maps(network, masked, decision.classifier is not None)))
    margins = np.concatenate(evidence)
    margins -= margins.mean(axis=1, keepdims=True)
    drops = (margins[0] - margins[1:]).T.reshape(-1, side, side).astype(np.float32)
    heat = np.stack([cv2.resize(drop, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC) for drop in drops])
    strongest = np.maximum(abs(heat).max(axis=(1, 2)), 1e-12)
    return (heat.clip(0) * (probabilities / strongest)[:, None, None]).astype(np.float32)
