"""A finished run as it is read back: all that its figures and tables are drawn from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from medtl_gui.cohorts.cohort import Finding
from medtl_gui.evaluation.answers import Answers
from medtl_gui.evaluation.measures import Scores
from medtl_gui.experiments.outcome import Arm, Curve, Predictions


@dataclass(frozen=True)
class Images:
    """The cohort, one entry per image. Whatever could identify a patient is here and in the findings."""

    folder: Path
    paths: list[str]  # relative to the folder where they lie inside it
    files: list[str]
    patients: list[str]  # empty: unknown
    columns: dict[str, list[str]]  # the sheet's categorical columns
    frames: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    fingerprints: np.ndarray

    def path(self, sample: int) -> Path:
        return self.folder / self.paths[sample]

    @cached_property
    def patient_numbers(self) -> np.ndarray:
        """-1 where the patient is unknown."""
        numbers = {"": -1}
        return np.array([numbers.setdefault(patient, len(numbers) - 1) for patient in self.patients])

    def patients_among(self, samples: np.ndarray) -> int:
        return int((np.unique(self.patient_numbers[samples]) >= 0).sum())

    def gather(self, runs: Sequence[Predictions], part: str) -> "Part | None":
        """Runs on the same images stand side by side; runs on different images, as folds are, are pooled."""
        taken = [(run, rows) for run in runs if len(rows := _rows_of(run, part))]
        if not taken:
            return None
        each = [run.samples[rows] for run, rows in taken]
        probabilities = [run.probabilities[rows] for run, rows in taken]
        predicted = [run.predicted[rows] for run, rows in taken]
        if not all(np.array_equal(samples, each[0]) for samples in each):
            each, probabilities, predicted = ([np.concatenate(a)] for a in (each, probabilities, predicted))
        samples = each[0]
        answers = Answers(
            self.labels[samples], self.groups[samples], np.stack(probabilities), np.stack(predicted)
        )
        return Part(samples, answers)


@dataclass(frozen=True)
class Part:
    samples: np.ndarray
    answers: Answers


@dataclass(frozen=True)
class Results:
    folder: Path
    kind: str  # "training" or "evaluation"
    finished: datetime
    recipe: Mapping[str, Any]  # as stored: another release's keys may differ from today's Recipe
    versions: Mapping[str, str]
    device: str
    seconds: float
    synthetic: bool
    ready_made_split: bool  # the data came with a test part of its own
    classes: list[str]
    positive_class: str | None
    threshold: float | None
    chosen_run: int
    notes: list[str]
    findings: list[Finding]
    images: Images
    runs: list[Predictions]
    arms: list[Arm]
    curves: list[Curve]
    scatter: np.ndarray | None
    scores: Scores  # of the test part, as stored, so that a published figure never shifts
    calibration_error: float

    @property
    def positive(self) -> int | None:
        return None if self.positive_class is None else self.classes.index(self.positive_class)

    @cached_property
    def test(self) -> Part:
        part = self.images.gather(self.runs, "test")
        assert part is not None
        return part

    @property
    def pooled(self) -> bool:
        """The runs are folds, each with test images of its own."""
        return len(self.runs) > len(self.test.answers.predicted)

    @property
    def chosen(self) -> Predictions:
        return next(run for run in self.runs if run.run == self.chosen_run)

    @cached_property
    def shown_test(self) -> Part:
        """One answer for each test image: the saved model's, or that of the image's fold."""
        return self.test if self.pooled else self.images.gather([self.chosen], "test") or self.test

    @property
    def fitted_on_all(self) -> bool:
        """The run's model was trained again on every image, so these results are its siblings'."""
        return self.kind == "training" and self.recipe.get("final_fit") is True

    @property
    def split_by_image(self) -> bool:
        return self.kind == "training" and self.recipe.get("split") == "image"

    @property
    def unit(self) -> str:
        """What the intervals resample, in the singular."""
        if self.split_by_image:
            return "image"
        return "patient" if self.images.patients_among(self.test.samples) else "image group"

    @cached_property
    def test_by_patient(self) -> Part | None:
        """Test patients with one label, each judged by the mean probability of their images."""
        numbers, labels = self.images.patient_numbers, self.images.labels
        known = np.flatnonzero(numbers >= 0)
        if not len(known):
            return None
        first = known[np.unique(numbers[known], return_index=True)[1]]
        mixed = np.unique(numbers[known][labels[known] != labels[first][numbers[known]]])
        usable = (numbers >= 0) & ~np.isin(numbers, mixed)
        return self.images.gather([self._by_patient(run, usable, first) for run in self.runs], "test")

    def _by_patient(self, run: Predictions, usable: np.ndarray, first: np.ndarray) -> Predictions:
        rows = (run.parts == "test") & usable[run.samples]
        patients, owner = np.unique(self.images.patient_numbers[run.samples[rows]], return_inverse=True)
        means = np.zeros((len(patients), len(self.classes)))
        np.add.at(means, owner, run.probabilities[rows])
        means /= np.bincount(owner)[:, None]
        predicted = means.argmax(axis=1)
        if (positive := self.positive) is not None:
            predicted = np.where(means[:, positive] >= self._threshold(run, positive), positive, 1 - positive)
        parts = np.full(len(patients), "test")
        return replace(run, samples=first[patients], parts=parts, probabilities=means, predicted=predicted)

    def _threshold(self, run: Predictions, positive: int) -> float:
        """Only the chosen run's is stored. Another's lies between its negative and positive answers."""
        if run.run == self.chosen_run and self.threshold is not None:
            return self.threshold
        scores, called = run.probabilities[:, positive], run.predicted == positive
        return float(scores[~called].max(initial=0) + scores[called].min(initial=1)) / 2


def _rows_of(run: Predictions, part: str) -> np.ndarray:
    rows = np.flatnonzero(run.parts == part)
    return rows[np.argsort(run.samples[rows], kind="stable")]
