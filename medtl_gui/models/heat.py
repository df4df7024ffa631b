"""Where in one picture the evidence for each class lies, as float32 (classes, 56, 56) in 0..1."""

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
_BLUR = 2  # of the 56


@torch.enable_grad()
def located_heat(network: Network, maps: list[Tensor], detail: Tensor, called: int) -> np.ndarray:
    """The locator's coarse cells, sharpened by how much the call depends on each finer one."""
    assert network.locator is not None
    scores = network.scores(maps)[0]
    (gradient,) = torch.autograd.grad(scores[called] - scores.mean(), detail)
    dependence = cv2.GaussianBlur(_enlarged(gradient.norm(dim=1).numpy())[0].clip(0), (0, 0), _BLUR)
    cells = network.locator(maps[0])[0].detach().sigmoid().numpy()
    return _scaled(_enlarged(cells) * dependence)


@torch.no_grad()
def silenced_heat(network: Network, decision: Decision, maps: list[Tensor]) -> np.ndarray:
    """Each cell of the last maps is silenced in turn, and whatever made the call is asked again.

    That needs no gradient, so it explains an SVM, neighbours or trees as it does a softmax head.
    """
    side = min(maps[-1].shape[-1], _MOST_CELLS)
    kept = 1 - torch.cat([torch.zeros(1, side * side), torch.eye(side * side)]).view(-1, 1, side, side)
    evidence = []
    for block in blocks(len(kept), sum(each.numel() for each in maps)):
        masked = [each * functional.adaptive_avg_pool2d(kept[block], each.shape[-1]) for each in maps]
        evidence.append(decision.evidence(read_maps(network, masked, decision.classifier is not None)))
    margins = np.concatenate(evidence)
    margins -= margins.mean(axis=1, keepdims=True)
    return _scaled(_enlarged((margins[0] - margins[1:]).T.reshape(-1, side, side).astype(np.float32)))


def within_box(heat: np.ndarray, box: tuple[float, float, float, float]) -> np.ndarray:
    """From a crop to its whole frame."""
    left, top, right, bottom = box
    scale, corner = np.array([right - left, bottom - top]), np.array([left, top])
    placing = np.column_stack([np.diag(scale), corner * _SIDE + (scale - 1) / 2])
    return np.stack([cv2.warpAffine(each, placing, (_SIDE, _SIDE)) for each in heat])


def _enlarged(cells: np.ndarray) -> np.ndarray:
    return np.stack([cv2.resize(each, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC) for each in cells])


def _scaled(heat: np.ndarray) -> np.ndarray:
    return heat.clip(0) / np.maximum(abs(heat).max(axis=(1, 2), keepdims=True), 1e-12)
