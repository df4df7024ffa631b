"""The training loop: epochs, validation, early stopping and resuming."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.memory import reusing_freed_memory
from medtl_gui.base.progress import Point, Progress
from medtl_gui.evaluation.calibration import balancing_weights, log_softmax
from medtl_gui.learning.checkpoint import Standing, load_checkpoint, save_checkpoint
from medtl_gui.learning.compute import Compute
from medtl_gui.learning.inference import read_out
from medtl_gui.learning.network import Network
from medtl_gui.learning.optimiser import Stepper, TuningSettings
from medtl_gui.learning.variants import draw_epoch, epoch_length

# A history entry's keys, as the chart and series that draw them.
CURVES = {
    "training_loss": ("Loss", "training"),
    "validation_loss": ("Loss", "validation"),
    "training_accuracy": ("Accuracy", "training"),
    "validation_accuracy": ("Accuracy", "validation"),
}
_POINTS_PER_EPOCH = 8


@dataclass(frozen=True)
class Examples:
    pictures: np.ndarray  # uint8 (n, size, size, channels)
    labels: np.ndarray  # int64
    train: np.ndarray  # rows
    validation: np.ndarray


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
    compute.place(network)
    weights = _class_weights(examples.labels[examples.train], network, settings)
    stepper = Stepper(network, settings, weights, compute)
    standing = Standing()
    if checkpoint and checkpoint.exists():
        standing = load_checkpoint(checkpoint, network, stepper.optimiser)
        progress.note(f"Resuming after epoch {len(standing.history)}.")
        for epoch, measures in enumerate(standing.history, 1):
            _draw(measures, epoch, progress)
    history = standing.history
    with reusing_freed_memory():
        while not _is_over(history, settings):
            if settings.patience and history and not standing.best:
                standing.best = {key: tensor.clone() for key, tensor in network.state_dict().items()}
            network.train()
            trained = _train_epoch(stepper, examples, settings, len(history), seed, progress)
            validated = _validate(network, examples, settings, compute, progress)
            if not all(map(math.isfinite, (trained | validated).values())):
                raise MedTLError("Training diverged: the loss is no longer a number. Lower learning_rate.")
            history.append(trained | validated)
            _draw(validated, len(history), progress)
            if _epochs_since_best(history) == 0:
                standing.best = {}
            if checkpoint:
                if _is_over(history, settings):
                    stepper.optimiser.state.clear()  # no step follows, and it is most of the file
                save_checkpoint(checkpoint, network, stepper.optimiser, standing)
    if standing.best:
        network.load_state_dict(standing.best)
    return history


def _train_epoch(
    stepper: Stepper, examples: Examples, settings: TuningSettings, epoch: int, seed: int, progress: Progress
) -> dict[str, float]:
    # Seeding each epoch afresh lets a resumed run repeat an unbroken one exactly.
    random = np.random.default_rng([seed, epoch])
    torch.manual_seed(int(random.integers(2**62)))
    _, size, _, channels = examples.pictures.shape
    rows, variants = draw_epoch(
        settings.augmentation, examples.train, settings.augmentation_share, size, channels == 3, random
    )
    steps = steps_per_epoch(len(examples.train), settings)
    # Batches of nearly equal size: a last batch of a few pictures would upset batch normalisation.
    batches = np.array_split(np.arange(len(rows)), steps)
    total = np.zeros(2)
    for stretch in np.array_split(np.arange(steps), min(steps, _POINTS_PER_EPOCH)):
        sums = []
        for step in stretch:
            done, chosen = epoch * steps + int(step), rows[batches[step]]
            progress.step(f"Epoch {epoch + 1} of {settings.epochs}", done, settings.epochs * steps)
            share = (done + 0.5) / (settings.epochs * steps)
            pictures, labels = examples.pictures[chosen], examples.labels[chosen]
            sums.append(stepper.step(pictures, variants[batches[step]], labels, share, progress))
        recent = torch.stack(sums).sum(0).cpu().numpy()
        total += recent
        shown = sum(len(batches[step]) for step in stretch)
        _draw(_training_measures(recent / shown), epoch + (int(stretch[-1]) + 1) / steps, progress)
    return _training_measures(total / len(rows))


def steps_per_epoch(pictures: int, settings: TuningSettings) -> int:
    length = epoch_length(settings.augmentation, pictures, settings.augmentation_share)
    return max(1, min(math.ceil(length / settings.batch_size), length // 2))


def _training_measures(means: np.ndarray) -> dict[str, float]:
    return {"training_loss": float(means[0]), "training_accuracy": float(means[1])}


def _validate(
    network: Network, examples: Examples, settings: TuningSettings, compute: Compute, progress: Progress
) -> dict[str, float]:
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
    return len(history) >= settings.epochs or 0 < settings.patience <= _epochs_since_best(history)


def _epochs_since_best(history: list[dict[str, float]]) -> int:
    ranks = [(round(epoch["validation_accuracy"], 9), -epoch["validation_loss"]) for epoch in history]
    return len(ranks) - 1 - ranks.index(max(ranks)) if ranks else 0


def _draw(measures: Mapping[str, float], epoch: float, progress: Progress) -> None:
    for key, value in measures.items():
        progress.report(Point(*CURVES[key], epoch, value))
