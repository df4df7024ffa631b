"""One fine-tuning's settings, and the steps that they define."""

import math
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from medtl_gui.base.progress import Progress
from medtl_gui.learning.augmentation import as_batch, augment
from medtl_gui.learning.compute import Compute
from medtl_gui.learning.network import Network

_WARM_UP = 0.25  # share of a one-cycle schedule


@dataclass(frozen=True)
class TuningSettings:
    """The recipe's keys of the same names."""

    setting: str
    epochs: int
    patience: int
    batch_size: int
    optimiser: str
    schedule: str
    learning_rate: float
    new_layer_factor: float
    momentum: float
    weight_decay: float
    label_smoothing: float
    class_weighting: bool
    augmentation: str
    augmentation_share: float
    rate_factors: Mapping[str, float] = field(default_factory=dict)


class Stepper:
    """Augments a batch and learns from it."""

    def __init__(
        self, network: Network, settings: TuningSettings, class_weights: np.ndarray, compute: Compute
    ) -> None:
        self._network, self._settings, self._compute = network, settings, compute
        self._class_weights = torch.tensor(class_weights, dtype=torch.float32, device=compute.device)
        groups = _rate_groups(network, settings)
        self.optimiser: torch.optim.Optimizer
        if settings.optimiser == "sgd":
            self.optimiser = torch.optim.SGD(groups, momentum=settings.momentum, fused=True)
        else:
            self.optimiser = torch.optim.AdamW(groups, betas=(settings.momentum, 0.999), fused=True)

    def step(
        self, pictures: np.ndarray, variants: np.ndarray, labels: np.ndarray, done: float, progress: Progress
    ) -> Tensor:
        """`done` is the share of the schedule behind us. Returns summed loss and correct answers."""
        rate = self._settings.learning_rate * (
            _one_cycle(done) if self._settings.schedule != "constant" else 1
        )
        for group in self.optimiser.param_groups:
            group["lr"] = rate * group["factor"]
        batch = augment(as_batch(pictures, self._compute.device), variants)
        targets = torch.from_numpy(labels).to(self._compute.device)
        with _cancellable(progress) if self._compute.on_cpu else nullcontext():
            with self._compute.autocast():
                scores = self._network(batch).float()
            # Weighting whole rows keeps label smoothing from favouring the rare classes.
            losses = functional.cross_entropy(
                scores, targets, reduction="none", label_smoothing=self._settings.label_smoothing
            )
            loss = (losses * self._class_weights[targets]).mean()
            loss.backward()
        self.optimiser.step()
        self.optimiser.zero_grad()
        return torch.stack([loss.detach() * len(labels), (scores.argmax(1) == targets).sum()])


def _rate_groups(network: Network, settings: TuningSettings) -> list[dict]:
    parameters, replaced = dict(network.named_parameters()), network.replaced_layers(settings.setting)
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for layer, keys in network.layers().items():
        factor = settings.rate_factors.get(layer, settings.new_layer_factor if layer in replaced else 1)
        for parameter in (parameters[key] for key in keys if key in parameters):
            decay = settings.weight_decay if parameter.ndim > 1 else 0
            groups.setdefault((factor, decay), []).append(parameter)
    return [
        {"params": members, "factor": factor, "weight_decay": decay}
        for (factor, decay), members in groups.items()
    ]


def _one_cycle(done: float) -> float:
    if done < _WARM_UP:
        return 0.04 + 0.96 * math.sin(math.pi / 2 * done / _WARM_UP) ** 2
    return math.cos(math.pi / 2 * (done - _WARM_UP) / (1 - _WARM_UP)) ** 2


def _cancellable(progress: Progress) -> torch.autograd.graph.saved_tensors_hooks:
    """One step of a large network takes many seconds on a CPU, so look for a cancel at every layer."""

    def check(saved: Tensor) -> Tensor:
        progress.check()
        return saved.detach()

    return torch.autograd.graph.saved_tensors_hooks(check, check)
