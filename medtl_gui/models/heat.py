"""Where in one picture the evidence for each class lies, as 56 by 56 values in 0..1."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from medtl_gui.learning.augmentation import as_batch, augment
from medtl_gui.learning.inference import read_maps
from medtl_gui.learning.network import Network
from medtl_gui.learning.rows import blocks
from medtl_gui.learning.variants import unchanged
from medtl_gui.models.decision import Decision

_SIDE = 56
_MOST_CELLS = 16  # a side
_VIEWS = ((0, 0), (1, 0), (0, 40), (1, 40))  # mirrored, degrees
_BLUR = 2  # of the 56


def _views() -> np.ndarray:
    views = unchanged(len(_VIEWS))
    views["flip"], views["degrees"] = np.transpose(_VIEWS)
    return views


@torch.enable_grad()
def viewed_maps(network: Network, picture: np.ndarray) -> list[Tensor]:
    """Of the picture as it is, and then mirrored and turned."""
    return network.maps(augment(as_batch(np.stack([picture] * len(_VIEWS))), _views()).requires_grad_())


@torch.enable_grad()
def sensitive_heat(network: Network, maps: list[Tensor], called: int) -> np.ndarray:
    """For the called class alone: where its lead depends most on activations that stand out from the rest.

    One gradient is noisy. Over the `viewed_maps` the noise moves, and a lesion stays.
    """
    views, scores = _views(), network.scores(maps)
    (gradient,) = torch.autograd.grad((scores[:, called] - scores.mean(1)).sum(), maps[0])
    apart = functional.instance_norm(maps[1].detach())
    strengths = (each.norm(dim=1, keepdim=True) for each in (gradient, apart))
    both = torch.cat([functional.interpolate(each, _SIDE, mode="bicubic") for each in strengths], 1)
    views["degrees"] *= 2 * views["flip"] - 1  # a mirrored view undoes itself
    both = augment(both.clamp(min=0), views)
    dependence, standing_out = (both / both.mean((2, 3), keepdim=True).clamp(min=1e-30)).sum(0).numpy()
    heat = cv2.GaussianBlur(dependence, (0, 0), _BLUR) * standing_out
    return (heat - np.median(heat)).clip(0) / max(heat.max(), 1e-12)  # an even map stays faint


@torch.no_grad()
def silenced_heat(network: Network, decision: Decision, maps: list[Tensor]) -> np.ndarray:
    """Each cell of the last maps is silenced in turn, and whatever made the call is asked again.

    That needs no gradient, so it explains an SVM, neighbours or trees as it does a softmax head.
    """
    side = min(maps[-1].shape[-1], _MOST_CELLS)
    kept = 1 - torch.cat([torch.zeros(1, side * side), torch.eye(side * side)]).view(-1, 1, side, side)
    evidence = []
    for block in blocks(len(kept), sum(each.numel() for each in maps[-2:])):
        masked = [each * functional.adaptive_avg_pool2d(kept[block], each.shape[-1]) for each in maps[-2:]]
        evidence.append(decision.evidence(read_maps(network, masked, decision.classifier is not None)))
    margins = np.concatenate(evidence)
    margins -= margins.mean(axis=1, keepdims=True)
    drops = (margins[0] - margins[1:]).T.reshape(-1, side, side).astype(np.float32)
    heat = np.stack([cv2.resize(drop, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC) for drop in drops])
    return heat.clip(0) / np.maximum(abs(heat).max(axis=(1, 2), keepdims=True), 1e-12)


def within_box(heat: np.ndarray, box: tuple[float, float, float, float]) -> np.ndarray:
    """From a crop to its whole frame."""
    left, top, right, bottom = box
    scale, corner = np.array([right - left, bottom - top]), np.array([left, top])
    placing = np.column_stack([np.diag(scale), corner * _SIDE + (scale - 1) / 2])
    return np.stack([cv2.warpAffine(each, placing, (_SIDE, _SIDE)) for each in heat])
