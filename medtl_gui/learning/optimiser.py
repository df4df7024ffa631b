"""One fine-tuning's settings, and the steps that they define."""

import math
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from medtl_gui.base.progress import Progress
from medtl_gui.learning.augmentation import as_batch, as_table, augment, blend
from medtl_gui.learning.compute import Compute, out_of_memory
from medtl_gui.learning.network import Network
from medtl_gui.learning.replay import Replayer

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
    frozen_layers: int = 0
    sampling: str = "images"
    mixup: float = 0


class Stepper:
    """Augments a batch and learns from it. Nothing in a step waits for the device."""

    def __init__(
        self, network: Network, settings: TuningSettings, class_weights: np.ndarray, compute: Compute
    ) -> None:
        self.network, self._settings, self._compute = network, settings, compute
        classes, smoothing = len(class_weights), settings.label_smoothing
        # Each label's target. Weighting whole rows keeps the smoothing from favouring the rare classes.
        wanted = class_weights[:, None] * ((1 - smoothing) * np.eye(classes) + smoothing / classes)
        self._wanted = torch.tensor(wanted, dtype=torch.float32, device=compute.device)
        self._frozen = _freeze(network, settings)
        groups = _rate_groups(network, settings)
        self._factors = self._wanted.new_tensor([group["lr"] for group in groups])
        self._rates = torch.zeros_like(self._factors)
        for group, rate in zip(groups, self._rates, strict=True):
            group["lr"] = rate
        self.optimiser = _optimiser(groups, settings, compute)
        self.scaler = torch.GradScaler(compute.kind, init_scale=1024, enabled=compute.precision == "float16")
        self.parts = 1  # in which a batch goes through the network
        self._replayer = Replayer(compute.device) if compute.on_cuda else None

    def begin_epoch(self) -> None:
        self.network.train()
        for module in self._frozen:  # their normalisation keeps its pretrained statistics
            module.eval()

    def step(
        self, pictures: Tensor, variants: np.ndarray, labels: np.ndarray, done: float, progress: Progress
    ) -> Tensor:
        """`done` is the share of the schedule behind us. Returns summed loss and correct answers."""
        share = _one_cycle(done) if self._settings.schedule != "constant" else 1
        rate = np.array([self._settings.learning_rate * share], np.float32)
        inputs = (pictures, *map(self._compute.upload, (as_table(variants), labels, rate)))
        learn = partial(self._learn, progress)
        while True:
            try:
                return self._replayer.run(learn, *inputs) if self._replayer else learn(*inputs)
            except torch.OutOfMemoryError:
                self.optimiser.zero_grad()
            self._ask_less(len(labels), progress)

    def _ask_less(self, count: int, progress: Progress) -> None:
        if self._replayer:  # its recordings hold memory of their own
            self._replayer = None
        elif count // self.parts >= 4:  # batch normalisation needs two pictures
            self.parts *= 2
            progress.note(f"The GPU is short of memory, so each batch goes through in {self.parts} parts.")
        else:
            raise out_of_memory()

    def _learn(
        self, progress: Progress, pictures: Tensor, table: Tensor, labels: Tensor, rate: Tensor
    ) -> Tensor:
        torch.mul(self._factors, rate, out=self._rates)
        sums = self._rates.new_zeros(2)
        for part, variants, targets in zip(
            *(each.tensor_split(self.parts) for each in (pictures, table, labels)), strict=True
        ):
            batch, wanted = augment(as_batch(part), variants), self._wanted[targets]
            if self._settings.mixup:
                batch, wanted = blend(batch, variants), blend(wanted, variants)
            with _cancellable(progress) if self._compute.on_cpu else nullcontext():
                with self._compute.autocast():
                    scores = self.network(batch).float()
                loss = -(wanted * scores.log_softmax(1)).sum()
                self.scaler.scale(loss / len(labels)).backward()
            sums += torch.stack([loss.detach(), (scores.argmax(1) == targets).sum()])
        self.scaler.step(self.optimiser)
        self.scaler.update()
        self.optimiser.zero_grad()
        return sums


def _freeze(network: Network, settings: TuningSettings) -> list[nn.Module]:
    layers, replaced = network.layers(), network.replaced_layers(settings.setting)
    names = [name for name in list(layers)[: settings.frozen_layers] if name not in replaced]
    owners = dict.fromkeys(key.rpartition(".")[0] for name in names for key in layers[name])
    return [network.get_submodule(owner).requires_grad_(False) for owner in owners]


def _optimiser(groups: list[dict], settings: TuningSettings, compute: Compute) -> torch.optim.Optimizer:
    """With its state made now, so that a step that is skipped or runs out of memory leaves it whole."""
    optimiser: torch.optim.Optimizer
    if settings.optimiser == "sgd":
        optimiser = torch.optim.SGD(groups, momentum=settings.momentum, fused=True)
        names = ["momentum_buffer"] if settings.momentum else []
    else:
        betas = (settings.momentum, 0.999)
        optimiser = torch.optim.AdamW(groups, betas=betas, fused=True, capturable=compute.on_cuda)
        names = ["exp_avg", "exp_avg_sq"]
    for parameter in (parameter for group in groups for parameter in group["params"]):
        optimiser.state[parameter] = {name: torch.zeros_like(parameter) for name in names}
        if settings.optimiser == "adamw":
            optimiser.state[parameter]["step"] = parameter.new_zeros(())
    return optimiser


def _rate_groups(network: Network, settings: TuningSettings) -> list[dict]:
    """Each with its factor in place of a rate."""
    parameters = {key: each for key, each in network.named_parameters() if each.requires_grad}
    replaced = network.replaced_layers(settings.setting)
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for layer, keys in network.layers().items():
        factor = settings.rate_factors.get(layer, settings.new_layer_factor if layer in replaced else 1)
        for parameter in (parameters[key] for key in keys if key in parameters):
            decay = settings.weight_decay if parameter.ndim > 1 else 0
            groups.setdefault((factor, decay), []).append(parameter)
    return [
        {"params": members, "lr": factor, "weight_decay": decay}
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
