"""One job: fine-tune a network, fit what decides on top of it, and score it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from medtl_gui.base.memory import reusing_freed_memory
from medtl_gui.evaluation.calibration import choose_threshold, fit_temperature
from medtl_gui.experiments.classifying import fit_on_features
from medtl_gui.experiments.outcome import Arm, Curve, Predictions
from medtl_gui.experiments.pictures import load_pictures
from medtl_gui.experiments.planning import Job, Plan
from medtl_gui.experiments.timing import Countdown, Timing
from medtl_gui.learning.backbones import transferred_network
from medtl_gui.learning.fine_tuning import CURVES, Examples, fine_tune
from medtl_gui.learning.inference import read_out
from medtl_gui.learning.network import Network
from medtl_gui.learning.optimiser import TuningSettings
from medtl_gui.models.card import Card
from medtl_gui.models.decision import Decision
from medtl_gui.models.familiarity import Familiarity, in_colour
from medtl_gui.models.model import Model

_WORTH_FREEING = 2 << 30
_PRIVATE_KEYS = {"labels", "weights", "patient_pattern"}  # paths and patterns can name people


@dataclass(frozen=True)
class JobResult:
    network_validation: Predictions  # by the network's own head: settings and augmentation are compared on it
    predictions: Predictions | None = None  # of a final job
    threshold: float | None = None
    arms: list[Arm] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    scatter: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)


class Fitter:
    def __init__(self, plan: Plan, timing: Timing, progress: Countdown) -> None:
        self._plan, self._timing, self._progress = plan, timing, progress
        self._labels = plan.labels()

    @cached_property
    def _pictures(self) -> np.ndarray:
        recipe = self._plan.recipe
        self._progress.begin(self._timing.of_loading(self._plan))
        return load_pictures(self._plan.cohort.samples, recipe.image_size, recipe.enhancement, self._progress)

    def run(self, job: Job, setting: str, checkpoint: Path, prefix: str) -> tuple[JobResult, Model | None]:
        plan, split, progress = self._plan, job.split, self._progress
        colours = in_colour(self._pictures)[split.train]
        progress.begin(self._timing.of_tuning(plan, job), prefix)
        network, curves = self._tuned(job, setting, checkpoint)

        final = job.purpose == "final"
        parts = {"validation": split.validation} | (
            {"train": split.train, "test": split.test} if final else {}
        )
        rows = np.concatenate(list(parts.values()))
        names = np.repeat(list(parts), [len(part) for part in parts.values()])
        labels, validation, train = self._labels[rows], names == "validation", names == "train"
        fuse = final and plan.recipe.classifier != "softmax"
        progress.begin(self._timing.of_reading(plan, job), prefix)
        exact = replace(plan.compute, precision="float32")  # as the saved model will answer
        with reusing_freed_memory():
            readout = read_out(network, self._pictures, rows, exact, progress, fuse=fuse, stage="Scoring")

        decision = Decision(fit_temperature(readout.scores[validation], labels[validation]))
        by_head = decision.probabilities(readout)
        everything = Predictions(job.run, rows, names, by_head, by_head.argmax(axis=1))
        result = JobResult(everything.only("validation"), curves=curves)
        if not final:
            return result, None

        progress.begin(self._timing.of_classifiers(plan, job), prefix)
        if fuse:
            if self._pictures.nbytes > _WORTH_FREEING:  # the classifiers need the room; a later job reloads
                del self._pictures
            fitted = fit_on_features(plan, job, readout.fused, labels, everything, progress)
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
        predictions = replace(everything, probabilities=probabilities, predicted=decision.call(probabilities))
        familiarity = Familiarity.fit(readout.texture[train], readout.texture[validation], colours)
        seen = np.concatenate([plan.cohort.fingerprints[rows[names != "test"]], plan.inherited])
        model = Model(self._card(setting, decision), network.cpu(), decision, familiarity, seen)
        return replace(result, predictions=predictions), model

    def _tuned(self, job: Job, setting: str, checkpoint: Path) -> tuple[Network, list[Curve]]:
        plan = self._plan
        settings = replace(plan.recipe.part(TuningSettings), setting=setting)
        if job.purpose == "unaugmented":
            settings = replace(settings, augmentation="none")
        torch.manual_seed(job.seed)
        network = transferred_network(plan.recipe.backbone, len(plan.cohort.classes), setting, plan.weights)
        examples = Examples(self._pictures, self._labels, job.split.train, job.split.validation)
        history = fine_tune(network, examples, settings, plan.compute, job.seed, self._progress, checkpoint)
        epochs = [float(epoch) for epoch in range(1, len(history) + 1)]
        return network, [
            Curve(job.run, chart, series, epochs, [epoch[key] for epoch in history])
            for key, (chart, series) in CURVES.items()
            if history
        ]

    def _card(self, setting: str, decision: Decision) -> Card:
        recipe, classes = self._plan.recipe, self._plan.cohort.classes
        used = {
            "setting": setting,
            "classifier": decision.classifier.name if decision.classifier else "softmax",
        }
        choices = f"{', '.join(classes[:-1])} or {classes[-1]}" if len(classes) <= 6 else "which class"
        return Card(
            classes=tuple(classes),
            question=recipe.question or f"Does this image look most like {choices}?",
            backbone=recipe.backbone,
            image_size=recipe.image_size,
            enhancement=recipe.enhancement,
            synthetic=self._plan.synthetic,
            recipe=recipe.model_dump(exclude=_PRIVATE_KEYS) | used,
        )
