"""Training, validation and test parts that share no patient."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.wording import counted, listed
from medtl_gui.cohorts.cohort import AuditedCohort

_PARTS = 3
_ATTEMPTS = 40  # patients with several labels can defeat one deal of the groups, and suit the next
_DOMINANT = 0.4  # a group with this share of a class is placed before all others


@dataclass(frozen=True)
class Split:
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class SplitPlan:
    splits: list[Split]
    groups: np.ndarray  # int per sample: the unit that was split
    notes: list[str]  # what a reader of the results must be told


def plan_splits(
    cohort: AuditedCohort,
    *,
    protocol: Literal["hold-out", "k-fold"],
    by: Literal["patient", "image"],
    runs: int,
    folds: int,
    test_share: float,
    validation_share: float,
    seed: int,
) -> SplitPlan:
    cohort.require_two_classes()
    planner = _Planner(cohort, by, validation_share, seed)
    parts = np.array([sample.part for sample in cohort.samples])
    ready_made = bool(np.isin(parts, ("validation", "test")).any())
    if protocol == "k-fold":
        if ready_made:
            planner.notes.append("Cross-validation tests every image, so the ready-made split was not used.")
        splits = planner.k_fold(folds)
    elif ready_made:
        splits = planner.ready_made(parts, runs)
    else:
        splits = planner.hold_out(test_share, runs)
    return SplitPlan(splits, planner.groups, planner.notes)


def grouped_folds(labels: np.ndarray, groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """A fold number per row, from 0 with none skipped. There are fewer folds if there are fewer groups."""
    counts, members = _tally(np.unique(labels, return_inverse=True)[1], groups)
    folds = min(folds, len(counts))
    dealt = _deal(counts, np.full(folds, 1 / folds), 1, np.random.default_rng(seed))
    return np.unique(dealt, return_inverse=True)[1][members]


class _Planner:
    def __init__(self, cohort: AuditedCohort, by: str, validation_share: float, seed: int) -> None:
        self.groups = cohort.groups if by == "patient" else cohort.duplicate_groups
        self.notes: list[str] = []
        self._classes, self._labels = np.unique([s.label for s in cohort.samples], return_inverse=True)
        self._rows = np.arange(len(self._labels))
        self._inner_shares = np.array([1 - validation_share, validation_share])
        self._random = np.random.default_rng(seed)
        self._unit = "patient" if by == "patient" and cohort.patients_known else "distinct image"
        if by == "image":
            self.notes.append(
                "Split by image: a patient can be on both sides, which makes the figures look too good."
            )
        elif not cohort.patients_known:
            self.notes.append(
                "Patients were unknown. Look-alike images were kept together, but a patient may still be on "
                "both sides of the split, which would make the figures look too good."
            )
        elif unknown := sum(not sample.patient for sample in cohort.samples):
            self.notes.append(
                f"The patient was unknown for {counted(unknown, 'image')}. These stayed with their "
                "look-alikes, but may belong to a patient on the other side of the split."
            )
        if by == "patient" and any(finding.kind == "volume-as-patient" for finding in cohort.findings):
            self.notes.append("Volumes without a patient id were each taken to be of a different patient.")

    def hold_out(self, test_share: float, runs: int) -> list[Split]:
        self._require_groups(self._rows, _PARTS, "training, validation and testing")
        shares = np.append(self._inner_shares * (1 - test_share), test_share)
        dealt = self._divide(self._rows, shares)
        first = Split(*(self._rows[dealt == part] for part in range(_PARTS)))
        self._note_thin_test(first.test)
        return [first, *(self._with_validation(self._rows[dealt < 2], first.test) for _ in range(runs - 1))]

    def k_fold(self, asked: int) -> list[Split]:
        self._require_groups(self._rows, _PARTS, "training, validation and testing")
        available = self._groups_per_class(self._rows)
        fewest = int(available.min())
        # Of two folds, each must supply both the training and the validation part of the other.
        folds = _PARTS if fewest == _PARTS else min(asked, fewest)
        if folds != asked:
            self.notes.append(
                f"{folds} folds were used instead of {asked}, because {self._classes[available.argmin()]} "
                f"has only {counted(fewest, self._unit)}."
            )
        dealt = self._divide(self._rows, np.full(folds, 1 / folds), need=2 if folds == 2 else 1)
        return [self._with_validation(self._rows[dealt != k], self._rows[dealt == k]) for k in range(folds)]

    def ready_made(self, parts: np.ndarray, runs: int) -> list[Split]:
        rank = (parts == "validation") + 2 * (parts == "test")
        self.notes.append("The ready-made split was used.")
        if rank.max() == 1:
            rank *= 2
            self.notes.append("It has no test part, so its validation part served as the test part.")
        highest = np.zeros(self.groups.max() + 1, int)
        np.maximum.at(highest, self.groups, rank)
        clean = rank == highest[self.groups]
        if not clean.all():
            self.notes.append(
                f"Left out of training or validation: {counted(int((~clean).sum()), 'image')} whose patient, "
                "copy or look-alike is in a later part of the ready-made split. The test part is unchanged."
            )
        train, validation, test = (self._rows[clean & (rank == part)] for part in range(_PARTS))
        if untrained := self._missing(train):
            raise MedTLError(
                f"The ready-made training part has no images of {untrained} apart from those whose patient "
                "is also in its test or validation part. Add some, or switch the ready-made split off "
                "(ready_made_split=false) to have the images split afresh."
            )
        if untested := self._missing(test):
            self.notes.append(f"The ready-made test part has no images of {untested}.")
        self._note_thin_test(test)
        if not self._missing(validation):
            if runs > 1:
                self.notes.append("Every run used the same ready-made validation part.")
            return [Split(train, validation, test)] * runs
        rest = np.union1d(train, validation)
        self._require_groups(rest, 2, "training and validation, outside the ready-made test part")
        self.notes.append(
            f"The ready-made validation part lacks {self._missing(validation)}, so it was drawn afresh."
            if len(validation)
            else "The validation part was drawn from the ready-made training part."
        )
        return [self._with_validation(rest, test) for _ in range(runs)]

    def _with_validation(self, rest: np.ndarray, test: np.ndarray) -> Split:
        dealt = self._divide(rest, self._inner_shares)
        return Split(rest[dealt == 0], rest[dealt == 1], test)

    def _divide(self, rows: np.ndarray, shares: np.ndarray, need: int = 1) -> np.ndarray:
        """A part number for each of `rows`, with `need` groups of every class in every part."""
        counts, members = _tally(self._labels[rows], self.groups[rows])
        for _ in range(_ATTEMPTS):
            dealt = _deal(counts, shares, need, self._random)
            held = np.array([(counts[dealt == part] > 0).sum(0) for part in range(len(shares))])
            if held.min() >= need:
                return dealt[members]
        raise MedTLError(
            f"No split was found that gives every part some {self._classes[held.min(0).argmin()]}, because "
            f"its few {self._unit}s are needed for other classes too. Add more of them, or use fewer folds."
        )

    def _groups_per_class(self, rows: np.ndarray) -> np.ndarray:
        pairs = np.unique(self.groups[rows] * len(self._classes) + self._labels[rows])
        return np.bincount(pairs % len(self._classes), minlength=len(self._classes))

    def _missing(self, rows: np.ndarray) -> str:
        return listed(self._classes[self._groups_per_class(rows) == 0])

    def _require_groups(self, rows: np.ndarray, need: int, purpose: str) -> None:
        available = zip(self._classes, self._groups_per_class(rows), strict=True)
        if short := [f"{name} has {count}" for name, count in available if count < need]:
            raise MedTLError(
                f"An honest split needs at least {need} {self._unit}s in every class, one each for "
                f"{purpose}, but {listed(short)}. Add more, or leave such a class out."
            )

    def _note_thin_test(self, test: np.ndarray) -> None:
        if single := listed(self._classes[self._groups_per_class(test) == 1]):
            self.notes.append(f"The test part has only one {self._unit} with {single}: weak evidence.")


def _tally(labels: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Images per group and class, and each row's line in that table."""
    members = np.unique(groups, return_inverse=True)[1]
    counts = np.zeros((members.max() + 1, labels.max() + 1))
    np.add.at(counts, (members, labels), 1)
    return counts, members


def _deal(counts: np.ndarray, shares: np.ndarray, need: int, random: np.random.Generator) -> np.ndarray:
    """Give each group, roughly largest first, to the part that it brings closest to its share of each class.

    Once a class has only just enough groups left, they go to the parts that still lack it.
    """
    size = (counts / np.maximum(counts.sum(0), 1)).max(1)
    # One long recording must not fill a part's share of a class and so deny it the other patients.
    runner_up = np.sort(counts, axis=0)[max(len(counts) - 2, 0)]
    capped = np.minimum(counts, np.maximum(2 * runner_up, 1))
    weights = capped / np.maximum(capped.sum(0), 1)
    shuffled_size = size * np.where(size > _DOMINANT, 1, random.uniform(0.3, 1, len(size)))
    order = np.lexsort((random.random(len(size)), -shuffled_size))
    present = counts > 0
    remaining = present.sum(0)
    lacking = np.full((len(shares), counts.shape[1]), need)
    filled = np.zeros(lacking.shape)
    squares = (weights**2).sum(1)
    dealt = np.empty(len(counts), int)
    covered = False
    for group in order:
        # The rise in the squared gap to each part's share, but for a term common to all parts.
        cost = (2 * (filled @ weights[group]) + squares[group]) / shares
        if covered:
            part = cost.argmin()
        else:
            urgent = present[group] & (remaining <= lacking.sum(0))
            relieved = (lacking[:, urgent] > 0).sum(1)
            part = np.lexsort((filled.sum(1), cost, -relieved))[0]
            lacking[part] = np.maximum(lacking[part] - present[group], 0)
            remaining -= present[group]
            covered = not lacking.any()
        filled[part] += weights[group]
        dealt[group] = part
    return dealt
