"""The study on show: what is stored about it, its scan in the background, and the saving of decisions."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from medtl_gui.base.errors import MedTLError, describe
from medtl_gui.base.progress import Progress
from medtl_gui.imaging.scan import Scan
from medtl_gui.studies.decisions import Decision, pair
from medtl_gui.studies.review import Review, set_aside
from medtl_gui.studies.scores import Scores
from medtl_gui.studies.store import load_scores, study_folder, study_key
from medtl_gui.ui.study.overview import Overview
from medtl_gui.ui.worker import Worker

if TYPE_CHECKING:
    from medtl_gui.models.model import Model

Change = Callable[[], Decision | None]  # returns a decision that the reader should be taken to
_PAUSE = 40  # after an overview of a running scan, in multiples of the time that it took


@dataclass(frozen=True)
class Stored:
    key: str = ""  # empty until the study has been recognised
    review: Review | None = None
    problem: str = ""  # why there is no review


class StudySession(QObject):
    changed = Signal()
    reported = Signal(object)  # an Event of the scan
    failed = Signal(str)
    reverted = Signal(object)  # the Decision that an undo or redo concerned
    _scored = Signal(object, object)  # from the scan's thread: its ticket, and an Overview

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.scan: Scan | None = None
        self.stored = Stored()
        self.overview: Overview | None = None
        self.decisions: tuple[Decision, ...] = ()
        self.entries = pair(None, ())
        self.scanning = False
        self._model: Path | None = None
        self._ticket = object()  # stands for this study with this model
        self._looked_up = True
        self._changes: deque[Change] = deque()
        self._changing, self._unsaved = threading.Lock(), 0
        self._finder, self._scanner = Worker(self), Worker(self)
        self._finder.succeeded.connect(self._take_stored)
        self._finder.failed.connect(self.failed)
        self._scanner.reported.connect(self.reported)
        self._scanner.failed.connect(self.failed)
        for ended in (self._scanner.succeeded, self._scanner.failed, self._scanner.cancelled):
            ended.connect(self._scan_ended)
        self._scored.connect(self._take_overview)

    @property
    def settled(self) -> bool:
        return self._looked_up and not (self._finder.busy or self._scanner.busy or self._unsaved)

    def show_scan(self, scan: Scan) -> None:
        self.scan, self.stored = scan, Stored()
        self._start_over()

    def use_model(self, path: Path | None) -> None:
        self._model = path
        self._start_over()

    def look_up(self) -> None:
        """Call once a picture is up: recognising a study reads all of it."""
        if self.scan and not self._looked_up:
            self._looked_up = True
            self._finder.start(partial(_look_up, self.scan, self.stored, self._model))

    def start_afresh(self) -> None:
        """In place of decisions that cannot be read, which are kept under another name."""
        self.save(partial(_set_aside, study_folder(self.stored.key)))

    def start_scan(self, model: "Model") -> None:
        if not self.scan or self.scanning:
            return
        show = partial(self._scored.emit, self._ticket)
        self.scanning = True
        self._scanner.start(partial(_scan, self.scan, model, self.stored.key, show))
        self.changed.emit()

    def stop_scan(self) -> None:
        self._scanner.cancel()
        self._scan_ended()

    def save(self, change: Change) -> None:
        """Each change has its own worker, as one that waited for another would be dropped on closing."""
        self._changes.append(change)
        self._unsaved += 1
        saver = Worker(self)
        saver.succeeded.connect(self._take_saved)
        saver.failed.connect(self._not_saved)
        for ended in (saver.succeeded, saver.failed):
            ended.connect(saver.deleteLater)
        saver.start(self._make_oldest_change)

    def _start_over(self) -> None:
        self._finder.cancel()
        self._scanner.cancel()
        self._ticket, self._looked_up = object(), self.scan is None
        self.overview, self.scanning = None, False
        self._publish()

    def _take_stored(self, found: tuple[Stored, Overview | None]) -> None:
        self.stored, self.overview = found[0], self.overview or found[1]
        self._publish()

    def _take_overview(self, ticket: object, overview: Overview) -> None:
        if ticket is self._ticket and overview.scores.done:
            self.overview = overview
            self._publish()

    def _scan_ended(self) -> None:
        self.scanning = False
        self.changed.emit()

    def _make_oldest_change(self, _: Progress) -> Decision | None:
        with self._changing:
            return self._changes.popleft()()

    def _take_saved(self, concerned: Decision | None) -> None:
        self._unsaved -= 1
        if self.stored.problem:
            self._looked_up = False
            self.look_up()
        self._publish()
        if concerned:
            self.reverted.emit(concerned)

    def _not_saved(self, problem: str) -> None:
        self._take_saved(None)
        self.failed.emit(f"That change was not saved. {problem}")

    def _publish(self) -> None:
        self.decisions = self.stored.review.decisions if self.stored.review else ()
        self.entries = pair(self.overview.findings if self.overview else None, self.decisions)
        self.changed.emit()


def _scan(scan: Scan, model: "Model", key: str, show: Callable[[Overview], None], progress: Progress) -> None:
    """The longer the study, the more an overview costs and the fewer are made. The last always is."""
    from medtl_gui.studies.scanning import scan_study

    due, unshown = 0.0, None

    def take(scores: Scores) -> None:
        nonlocal due, unshown
        unshown = scores
        if time.monotonic() >= due:
            start = time.thread_time()
            show(Overview.of(scores, model.card))
            due, unshown = time.monotonic() + _PAUSE * (time.thread_time() - start), None

    try:
        scan_study(scan, model, progress, take, study=key)
    finally:
        if unshown:
            show(Overview.of(unshown, model.card))


def _look_up(
    scan: Scan, known: Stored, model: Path | None, progress: Progress
) -> tuple[Stored, Overview | None]:
    key = known.key or study_key(scan, progress)
    try:
        stored = Stored(key, known.review or Review(study_folder(key)))
    except (MedTLError, OSError) as error:
        stored = Stored(key, None, describe(error))
    if model and study_folder(key).is_dir():
        from medtl_gui.models.card import read_header
        from medtl_gui.models.names import model_name

        with suppress(MedTLError, OSError):  # the prediction pane says what is wrong with a model
            header = read_header(model)
            if (scores := load_scores(key, header.identity, model_name(model))) and scores.done:
                return stored, Overview.of(scores, header.card)
    return stored, None


def _set_aside(folder: Path) -> None:
    set_aside(folder)
