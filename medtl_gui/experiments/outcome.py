"""All that an experiment found, as handed to the run folder."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from medtl_gui.cohorts.cohort import AuditedCohort
from medtl_gui.experiments.recipe import Recipe


@dataclass(frozen=True)
class Predictions:
    """One fitted model's answers. `samples` indexes the cohort; class numbers index `Outcome.classes`."""

    run: int  # from 1
    samples: np.ndarray
    parts: np.ndarray  # "train", "validation" or "test"; in a comparison also "cross-validation"
    probabilities: np.ndarray
    predicted: np.ndarray  # not always the likeliest class: two classes have an operating point

    def only(self, *parts: str) -> "Predictions":
        rows = np.isin(self.parts, parts)
        return Predictions(
            self.run, self.samples[rows], self.parts[rows], self.probabilities[rows], self.predicted[rows]
        )


@dataclass(frozen=True)
class Arm:
    """One alternative in a comparison, such as setting C among the settings."""

    comparison: Literal["setting", "augmentation", "classifier", "stage"]
    name: str  # as shown
    predictions: list[Predictions]
    chosen: bool = False
    columns: int | None = None  # how many feature columns it used
    seconds: float | None = None


@dataclass(frozen=True)
class Curve:
    run: int
    chart: str  # "Loss" and "Accuracy" by epoch, "Genetic search" by generation
    series: str
    x: list[float]
    y: list[float]


@dataclass(frozen=True)
class Outcome:
    kind: Literal["training", "evaluation"]  # an evaluation has one run, all of it "test"
    recipe: Recipe  # resolved: no "auto" is left; of an evaluation, the model's own
    cohort: AuditedCohort
    classes: list[str]
    groups: np.ndarray  # int per sample: the unit that was split, and that intervals resample
    runs: list[Predictions]  # hold-out runs share one test part; k-fold runs test each sample once
    chosen_run: int  # best on validation: the saved model
    device: str  # in words
    seconds: float
    positive_class: str | None = None
    threshold: float | None = None  # the chosen run's, on the positive class's probability
    arms: list[Arm] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    scatter: np.ndarray | None = None  # (samples, 2): principal components of the chosen run's features
    notes: list[str] = field(default_factory=list)  # what a reader of the figures must be told
    synthetic: bool = False
