"""One job: fine-tune a network, fit what decides on top of it, and score it."""

from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from medtl_gui.base.memory import reusing_freed_memory
from medtl_gui.base.progress import Progress
from medtl_gui.base.threads import cancelling
from medtl_gui.evaluation.calibration import choose_threshold, fit_temperature
from medtl_gui.experiments.classifying import fit_on_features
from medtl_gui.experiments.job_result import JobResult
from medtl_gui.experiments.model_card import question_of
from medtl_gui.experiments.outcome import Curve, Predictions
from medtl_gui.experiments.pictures import load_pictures
from medtl_gui.experiments.planning import Job, Plan
from medtl_gui.experiments.timing import Countdown, Timing
from medtl_gui.imaging.preprocessing import Preparation
from medtl_gui.learning.backbones import transferred_network
from medtl_gui.learning.catalogue import BACKBONES
from medtl_gui.learning.compute import available_devices
from medtl_gui.learning.fine_tuning import CURVES, Examples, fine_tune
from medtl_gui.learning.inference import Readout, read_out
from medtl_gui.learning.memo import Arrays, Memo
from medtl_gui.learning.network import Network
from medtl_gui.learning.optimiser import TuningSettings
from medtl_gui.models.card import Card
from medtl_gui.models.decision import Decision
from medtl_gui.models.familiarity import Familiarity, in_colour
from medtl_gui.models.model import Model

_BATCHES_PER_PIECE = 16  # of a scoring pass


def memo_beside(checkpoint: Path | None) -> Memo:
    return Memo(checkpoint and checkpoint.with_suffix(""))


def _round_to_half(network: Network) -> None:
    """It halves the model's file. It is done before any scoring, so the figures are those of the file."""
    for weight in network.parameters():
        if weight.ndim > 1:
            weight.data.copy_(weight.data.half())


class Fitter:
    def __init__(
        self, plan: Plan, timing: Timing, progress: Countdown, pictures: np.ndarray | None = None
    ) -> None:
        self._plan, self._timing, self._progress, self._pictures = plan, timing, progress, pictures
        self._labels = plan.labels()
        self._fine_texture = plan.recipe.effort != "fixed" and BACKBONES[plan.recipe.backbone].light

    def pictures(self) -> np.ndarray:
        if self._pictures is None:
            samples, recipe = self._plan.cohort.samples, self._plan.recipe
            self._progress.begin(self._timing.of_loading(self._plan))
            self._pictures = load_pictures(samples, recipe.part(Preparation), self._progress)
        return self._pictures

    def run(
        self, job: Job, setting: str, checkpoint: Path | None, prefix: str
    ) -> tuple[JobResult, Model | None]:
        """The model's card and `seen` are completed when the run ends."""
        plan, split, progress = self._plan, job.split, self._progress
        network, curves = self.tuned(job, setting, checkpoint, prefix)

        final, memo = job.purpose == "final", memo_beside(checkpoint)
        parts = {"validation": split.validation} | (
            {"train": split.train, "test": split.test} if final else {}
        )
        rows = np.concatenate(list(parts.values()))
        names = np.repeat(list(parts), [len(part) for part in parts.values()])
        labels, validation, train = self._labels[rows], names == "validation", names == "train"
        fuse = final and plan.recipe.classifier != "softmax"
        progress.begin(self._timing.of_reading(plan, job), prefix)
        readout = self.read(network, rows, memo, fuse=fuse)

        decision = Decision(fit_temperature(readout.scores[validation], labels[validation]))
        by_head = decision.probabilities(readout)
        everything = Predictions(job.run, rows, names, by_head, by_head.argmax(axis=1))
        device = available_devices()[plan.compute.device]
        result = JobResult(everything.only("validation"), curves=curves, device=device)
        if not final:
            return result, None

        progress.begin(self._timing.of_classifiers(plan, job), prefix)
        if fuse:
            fitted = fit_on_features(plan, job, readout.fused, labels, everything, progress, memo)
            decision = fitted.decision
            result = replace(
                result,
                arms=fitted.arms,
                curves=curves + fitted.curves,
                scatter=fitted.scatter,
                notes=fitted.notes,
            )
        probabilities = decision.probabilities(readout)
        if plan.recipe.positive_class:
            positive = plan.cohort.classes.index(plan.recipe.positive_class)
            threshold = choose_threshold(probabilities[validation, positive], labels[validation] == positive)
            decision = replace(decision, positive=positive, threshold=threshold)
            result = replace(result, threshold=threshold)
        familiarity = self.familiarity(readout[train], readout[validation], split.train)
        shown = familiarity.doubted(probabilities, readout.texture)
        predictions = replace(everything, probabilities=shown, predicted=decision.call(probabilities))
        model = Model(self._card(setting, decision), network.cpu(), decision, familiarity, plan.inherited)
        return replace(result, predictions=predictions), model

    def tuned(
        self, job: Job, setting: str, checkpoint: Path | None, prefix: str, **changes: Any
    ) -> tuple[Network, list[Curve]]:
        plan = self._plan
        examples = Examples(self.pictures(), self._labels, job.split.train, job.split.validation, plan.groups)
        self._progress.begin(self._timing.of_tuning(plan, job), prefix)
        settings = replace(plan.recipe.part(TuningSettings), setting=setting, **changes)
        if job.purpose == "unaugmented":
            settings = replace(settings, augmentation="none", mixup=0)
        torch.manual_seed(job.seed)
        classes = len(plan.cohort.classes)
        network = transferred_network(plan.recipe.backbone, classes, setting, plan.weights)
        history = fine_tune(network, examples, settings, plan.compute, job.seed, self._progress, checkpoint)
        if plan.recipe.effort != "fixed" and history:
            _round_to_half(network)
        epochs = [float(epoch) for epoch in range(1, len(history) + 1)]
        return network, [
            Curve(job.run, chart, series, epochs, [epoch[key] for epoch in history])
            for key, (chart, series) in CURVES.items()
            if history and key in history[0]
        ]

    def read(self, network: Network, rows: np.ndarray, memo: Memo, *, fuse: bool = False) -> Readout:
        """In float32, as the saved model will answer, and in pieces, so that a resume goes on among them."""
        exact, pictures = replace(self._plan.compute, precision="float32"), self.pictures()
        exact.place(network)

        def read_piece(chosen: np.ndarray, progress: Progress) -> Arrays:
            return vars(
                read_out(network, pictures, chosen, exact, progress, fuse=fuse, fine=self._fine_texture)
            )

        whole: Arrays = {}
        length = _BATCHES_PER_PIECE * exact.reading_batch
        with reusing_freed_memory():
            for start in range(0, len(rows), length):
                self._progress.step("Scoring", start, len(rows))
                span = slice(start, start + length)
                work = partial(read_piece, rows[span], cancelling(self._progress))
                for name, part in memo.once(f"scores-{span.start}-{span.stop}", work).items():
                    if name not in whole:
                        whole[name] = np.empty((len(rows), *part.shape[1:]), part.dtype)
                    whole[name][span] = part
        return Readout(**whole)

    def familiarity(self, train: Readout, unseen: Readout, train_rows: np.ndarray) -> Familiarity:
        return Familiarity.fit(train.texture, unseen.texture, self._colours[train_rows], self._fine_texture)

    @cached_property
    def _colours(self) -> np.ndarray:
        return in_colour(self.pictures())

    def _card(self, setting: str, decision: Decision) -> Card:
        recipe, classes = self._plan.recipe, self._plan.cohort.classes
        used = {
            "setting": setting,
            "classifier": decision.classifier.name if decision.classifier else "softmax",
        }
        return Card(
            classes=tuple(classes),
            question=question_of(recipe, classes),
            backbone=recipe.backbone,
            image_size=recipe.image_size,
            enhancement=recipe.enhancement,
            crop=recipe.crop,
            fine_texture=self._fine_texture,
            synthetic=self._plan.synthetic,
            recipe=recipe.model_dump() | used,
        )
