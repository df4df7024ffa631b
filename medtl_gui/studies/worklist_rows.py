"""One honest answer for a case of any number of images. docs/worklist.md gives the rules."""

import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np

from medtl_gui.base.wording import counted
from medtl_gui.imaging.scan import Scan
from medtl_gui.models.answer import UNFAMILIAR, Answer
from medtl_gui.studies.wording import scan_kind, verdict
from medtl_gui.studies.worklist_cases import Case

_ENOUGH_TO_NAME = 0.5  # the share of a case's images that must have been answered
_PART_UNSEEN = re.compile("truncated|missing|The first is shown")

Source = tuple[Path, int]  # a file and a frame of it


class Status(StrEnum):
    """Those that most need a reader come first."""

    FLAGGED = "flagged"
    UNCERTAIN = "uncertain"
    MIXED = "mixed"
    INCONCLUSIVE = "inconclusive"
    DECLINED = "declined"
    CLASSIFIED = "classified"  # by a model that knows no healthy class
    CLEAR = "nothing flagged"


@dataclass(frozen=True, eq=False)
class Row:
    case: Case
    kind: str
    status: Status
    prediction: str  # a class, or else why there is none
    probability: float | None  # of that class, in the key image
    images: int
    counts: tuple[int, ...]  # of the images called each class
    declined: int
    unreadable: int
    extremes: tuple[float, ...]  # each class's highest probability, a healthy class's lowest; or empty
    note: str
    key: Source  # the image to look at first


class Tally:
    """Gathers a case's answers, in memory that does not grow with their number."""

    def __init__(self, case: Case, classes: tuple[str, ...], healthy: tuple[str, ...]) -> None:
        self.case, self._classes = case, classes
        self._healthy = np.array([name in healthy for name in classes])
        self._signs = np.where(self._healthy, -1.0, 1.0)  # what is worst: a high finding, a low normal
        self._worst = np.full(len(classes), -np.inf)
        self._counts = np.zeros(len(classes), int)
        self._keys: dict[int, tuple[float, Answer, Source]] = {}
        self._declined = 0
        self._kinds: list[str] = []
        self._warnings: list[str] = []
        self._middle: Source | None = None
        self.unreadable, self.cause = 0, ""

    @property
    def scored(self) -> int:
        return int(self._counts.sum()) + self._declined

    def opened(self, scan: Scan) -> None:
        self._kinds.append(scan_kind(scan))
        self._warnings += scan.warnings
        if missing := sum(gap.missing for gap in scan.gaps):
            self._warnings.append(f"{counted(missing, 'slice')} missing.")
        self._middle = self._middle or scan.source(scan.frame_count // 2)

    def failed(self, cause: str) -> None:
        self.unreadable, self.cause = self.unreadable + 1, self.cause or cause

    def add(self, answer: Answer, source: Source) -> None:
        if answer.unfamiliar:
            self._declined += 1
            return
        signed, called = answer.probabilities * self._signs, answer.predicted
        np.maximum(self._worst, signed, out=self._worst)
        self._counts[called] += 1
        if called not in self._keys or signed[called] > self._keys[called][0]:
            self._keys[called] = (float(signed[called]), answer, source)

    def row(self) -> Row:
        assert self._middle is not None
        images, answered = self.scored + self.unreadable, int(self._counts.sum())
        notes = list(dict.fromkeys(self._warnings))
        if self.case.lost_files:
            notes.append(f"{counted(self.case.lost_files, 'damaged file')} in its folder.")
        status, prediction, probability, key = Status.DECLINED, UNFAMILIAR, None, self._middle
        if answered:
            leading = max(
                self._keys, key=lambda at: (not self._healthy[at], self._counts[at], self._keys[at][0])
            )
            _, answer, key = self._keys[leading]
            words, close = verdict(answer)
            status = self._status(leading, answered / images, close)
            if status in (Status.INCONCLUSIVE, Status.MIXED):
                prediction = status.value
            else:
                prediction, probability = answer.label, float(answer.probabilities[leading])
                notes = [f"{words}."] * (close or answer.unusual) + notes
        return Row(
            self.case,
            ", ".join(dict.fromkeys(self._kinds)),
            status,
            prediction,
            probability,
            images,
            tuple(self._counts.tolist()),
            self._declined,
            self.unreadable,
            tuple((self._worst * self._signs).tolist()) if answered and status != Status.INCONCLUSIVE else (),
            " ".join(notes),
            key,
        )

    def _status(self, leading: int, answered: float, close: bool) -> Status:
        if answered < _ENOUGH_TO_NAME:
            return Status.INCONCLUSIVE
        if self._healthy[leading]:
            unseen = self.case.lost_files or any(map(_PART_UNSEEN.search, self._warnings))
            if unseen or answered < 1:  # the lesion may be just what the model declined
                return Status.INCONCLUSIVE
            return Status.UNCERTAIN if close else Status.CLEAR
        if self._healthy.any():
            return Status.FLAGGED
        # Any class may be the grave one, so none is outvoted.
        return Status.MIXED if len(self._keys) > 1 else Status.UNCERTAIN if close else Status.CLASSIFIED
