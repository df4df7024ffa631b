"""The training loop: epochs, validation, early stopping and resuming."""

import math
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.memory import reusing_freed_memory
from medtl_gui.base.progress import Point, Progress
from medtl_gui.evaluation.calibration import balancing_weights, log_softmax
from medtl_gui.learning.checkpoint import Checkpoint, Standing
from medtl_gui.learning.compute import Compute, out_of_memory
from medtl_gui.learning.feed import Feed
from medtl_gui.learning.inference import read_out
from medtl_gui.learning.network import Network
from medtl_gui.learning.optimiser import Stepper, TuningSettings
from medtl_gui.learning.sampling import draw_rows, patient_chances
from medtl_gui.learning.variants import draw_blends, draw_epoch, epoch_length

# A history entry's keys, as the chart and series that draw them.
CURVES = {
    "training_loss": ("Loss", "training"),
    "validation_loss": ("Loss", "validation"),
    "training_accuracy": ("Accuracy", "training"),
    "validation_accuracy": ("Accuracy", "validation"),
}
CHECKPOINT_SECONDS = 180  # so that, with a slow step and the writing, under five minutes can be lost
_POINTS_PER_EPOCH = 8
_POINT_SECONDS = 0.5  # each point makes a GPU stop


@dataclass(frozen=True)
class Examples:
    pictures: np.ndarray  # uint8 (n, size, size, channels)
    labels: np.ndarray  # int64
    train: np.ndarray  # rows
    validation: np.ndarray  # may be empty
    groups: np.ndarray | None = None  # each picture's patient


def fine_tune(
    network: Network,
    examples: Examples,
    settings: TuningSettings,
    compute: Compute,
    seed: int,
    progress: Progress,
    checkpoint: Path | None = None,
) -> list[dict[str, float]]:
    """Train in place, and return each epoch's measures. With early stopping, the best weights are kept."""
    try:
        compute.place(network)
        if not settings.epochs:
            return []
        with reusing_freed_memory():
            return _Tuning(network, examples, settings, compute, seed, progress).run(checkpoint)
    except torch.OutOfMemoryError as error:
        raise out_of_memory() from error


class _Tuning:
    def __init__(
        self,
        network: Network,
        examples: Examples,
        settings: TuningSettings,
        compute: Compute,
        seed: int,
        progress: Progress,
    ) -> None:
        self._network, self._examples, self._compute = network, examples, compute
        self._settings = settings if len(examples.validation) else replace(settings, patience=0)
        self._seed, self._progress = seed, progress
        labels, self._chances = examples.labels[examples.train], None
        weights = _class_weights(labels, network, settings)
        if settings.sampling == "patients" and examples.groups is not None:
            self._chances = patient_chances(labels, examples.groups[examples.train], settings.class_weighting)
            weights = np.ones_like(weights)  # the drawing does the weighting
        self._stepper = Stepper(network, settings, weights, compute)
        self._feed = Feed(examples.pictures, examples.train, compute)
        self._standing = Standing()
        self._checkpoint: Checkpoint | None = None

    def run(self, checkpoint: Path | None) -> list[dict[str, float]]:
        with ExitStack() as stack:
            if checkpoint:
                self._checkpoint = stack.enter_context(
                    closing(Checkpoint(checkpoint, self._stepper, self._compute))
                )
                self._resume(self._checkpoint.load())
            while not _is_over(self._standing.history, self._settings):
                self._epoch()
        if self._standing.best:
            self._network.load_state_dict(self._standing.best)
        return self._standing.history

    def _resume(self, standing: Standing) -> None:
        self._standing, epochs = standing, len(standing.history)
        if standing.sums or epochs:
            self._progress.note(
                f"Resuming {f'within epoch {epochs + 1}' if standing.sums else f'after epoch {epochs}'}."
            )
        for epoch, measures in enumerate(standing.history, 1):
            _draw(measures, epoch, self._progress)

    def _epoch(self) -> None:
        network, settings, standing = self._network, self._settings, self._standing
        if settings.patience and standing.history and not standing.best:
            standing.best = {key: tensor.clone() for key, tensor in network.state_dict().items()}
        self._stepper.begin_epoch()
        trained = self._train()
        validated = _validate(network, self._examples, settings, self._compute, self._progress)
        if not all(map(math.isfinite, (trained | validated).values())):
            raise MedTLError("Training diverged: the loss is no longer a number. Lower learning_rate.")
        standing.history.append(trained | validated)
        standing.sums = []
        _draw(validated, len(standing.history), self._progress)
        if settings.patience and best_epoch(standing.history) == len(standing.history):
            standing.best = {}
        if self._checkpoint:
            self._checkpoint.save(standing, last=_is_over(standing.history, settings))

    def _train(self) -> dict[str, float]:
        examples, settings, progress = self._examples, self._settings, self._progress
        epoch, sums = len(self._standing.history), self._standing.sums
        # Seeding each epoch afresh lets a resumed run repeat an unbroken one exactly.
        random = np.random.default_rng([self._seed, epoch])
        device_seed = int(random.integers(2**62))
        if not sums:
            self._compute.seed(device_seed)
        _, size, _, channels = examples.pictures.shape
        rows = examples.train if self._chances is None else draw_rows(examples.train, self._chances, random)
        rows, variants = draw_epoch(
            settings.augmentation, rows, settings.augmentation_share, size, channels == 3, random
        )
        if settings.mixup:
            places = (epoch + np.arange(len(rows)) / len(rows)) / settings.epochs
            variants["blend"] = draw_blends(settings.mixup, places, random)
        steps = steps_per_epoch(len(examples.train), settings)
        # Batches of nearly equal size: a last batch of a few pictures would upset batch normalisation.
        batches = np.array_split(np.arange(len(rows)), steps)
        drawn, drawn_at, saved_at = len(sums), time.monotonic(), time.monotonic()
        for step in range(len(sums), steps):
            done, chosen = epoch * steps + step, rows[batches[step]]
            progress.step(f"Epoch {epoch + 1} of {settings.epochs}", done, settings.epochs * steps)
            share = (done + 0.5) / (settings.epochs * steps)
            pictures, labels = self._feed.batch(chosen), examples.labels[chosen]
            sums.append(self._stepper.step(pictures, variants[batches[step]], labels, share, progress))
            now = time.monotonic()
            due = len(sums) - drawn >= steps / _POINTS_PER_EPOCH and now - drawn_at > _POINT_SECONDS
            if due or len(sums) == steps:
                recent = _training_measures(sums[drawn:], sum(map(len, batches[drawn : len(sums)])))
                _draw(recent, epoch + len(sums) / steps, progress)
                drawn, drawn_at = len(sums), now
            if self._checkpoint and now - saved_at > CHECKPOINT_SECONDS:
                self._checkpoint.save(self._standing)
                saved_at = now
        return _training_measures(sums, len(rows))


def steps_per_epoch(pictures: int, settings: TuningSettings) -> int:
    length = epoch_length(settings.augmentation, pictures, settings.augmentation_share)
    return max(1, min(math.ceil(length / settings.batch_size), length // 2))


def _training_measures(sums: list[Tensor], pictures: int) -> dict[str, float]:
    means = torch.stack(sums).cpu().numpy().sum(axis=0, dtype=np.float64) / pictures
    return {"training_loss": float(means[0]), "training_accuracy": float(means[1])}


def _validate(
    network: Network, examples: Examples, settings: TuningSettings, compute: Compute, progress: Progress
) -> dict[str, float]:
    if not len(examples.validation):
        return {}
    scores = read_out(network, examples.pictures, examples.validation, compute, progress).scores
    labels = examples.labels[examples.validation]
    weights = _class_weights(labels, network, settings)[labels]
    losses = -log_softmax(scores)[np.arange(len(labels)), labels]
    return {
        "validation_loss": float(np.average(losses, weights=weights)),
        "validation_accuracy": float(np.average(scores.argmax(1) == labels, weights=weights)),
    }


def _class_weights(labels: np.ndarray, network: Network, settings: TuningSettings) -> np.ndarray:
    classes = network.head.out_features
    return balancing_weights(labels, classes) if settings.class_weighting else np.ones(classes)


def _is_over(history: list[dict[str, float]], settings: TuningSettings) -> bool:
    return len(history) >= settings.epochs or 0 < settings.patience <= len(history) - best_epoch(history)


def best_epoch(history: list[dict[str, float]]) -> int:
    """Counted from 1."""
    ranks = [(round(epoch["validation_accuracy"], 9), -epoch["validation_loss"]) for epoch in history]
    return ranks.index(max(ranks)) + 1 if ranks else 0


def _draw(measures: Mapping[str, float], epoch: float, progress: Progress) -> None:
    for key, value in measures.items():
        progress.report(Point(*CURVES[key], epoch, value))
