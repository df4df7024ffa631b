"""Takes a folder and a model, runs one over the other in the background, and exports the table."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QShowEvent
from PySide6.QtWidgets import (
    QFileDialog,
    QHBoxLayout,
    QMenu,
    QPushButton,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from medtl_gui.base.progress import Progress
from medtl_gui.base.wording import counted
from medtl_gui.models.names import SUFFIX
from medtl_gui.reports.reading.worklist_table import write_key, write_worklist
from medtl_gui.studies.worklist import Worklist, score_cases
from medtl_gui.studies.worklist_cases import Failure, find_cases
from medtl_gui.studies.worklist_rows import Row
from medtl_gui.ui.save_dialogs import TABLE_KINDS, ask_where
from medtl_gui.ui.viewer.model_chooser import ModelChooser
from medtl_gui.ui.viewer.settings import Settings
from medtl_gui.ui.widgets import StepBar, accept_files, button, confirm, label, show_error
from medtl_gui.ui.worker import Worker
from medtl_gui.ui.worklist.table_view import TableView

if TYPE_CHECKING:
    from medtl_gui.models.model import Model

_SHOW_EVERY = 200  # milliseconds
_INVITATION = (
    "Choose a model above, then drop a folder here. Every picture in it gets a row, and so does every "
    "patient’s volume or video. The files are only read."
)
_SWEEP = (
    "This model learned only from slices that a reader chose for showing a lesion. It will name a class for "
    "slices that show none, so its answers for a whole volume can mislead.\n\nScore every slice all the same?"
)


@dataclass
class _Run:
    paths: list[Path]
    model: "Model"
    model_path: Path
    worklist: Worklist
    sweep: bool = False
    arrived: deque[Row | Failure] = field(default_factory=deque)  # from the job's thread


class WorklistTab(QWidget):
    open_requested = Signal(object, int, object)  # paths, frame, the model's path

    def __init__(self, model: str = "") -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self._run: _Run | None = None
        self._asked: list[Path] = []  # waiting for a model
        self.models = ModelChooser(Settings(model=model))  # settings of its own: Read keeps its model
        self.models.setMinimumContentsLength(24)
        self.view, self.steps = TableView(), StepBar()
        self.message = label(role="muted")
        self.stop = button("&Stop", self._stop)
        self.resume = button("&Continue", self._score, "primary")
        self.again = button("&Run again", lambda: self.open_paths(self._run.paths if self._run else []))
        self.sweep = button(
            "Score &volumes too…", lambda: confirm(self, _SWEEP, "Score every slice", self._sweep)
        )
        self.export = QPushButton("E&xport")
        self.export.setMenu(self._export_menu())
        self._lay_out()

        self._finder, self._scorer, self._exporter = Worker(self), Worker(self), Worker(self)
        self._finder.succeeded.connect(self._found)
        self._scorer.succeeded.connect(self._settle)
        for worker in (self._finder, self._scorer):
            worker.reported.connect(self.steps.show_event)
            worker.cancelled.connect(self._settle)
        self._exporter.succeeded.connect(lambda target: self._settle(f"Saved {target}"))
        for worker in (self._finder, self._scorer, self._exporter):
            worker.failed.connect(self._fail)
        self._timer = QTimer(self, interval=_SHOW_EVERY)
        self._timer.timeout.connect(self._take_arrivals)
        self.models.changed.connect(self._model_changed)
        self.view.chosen.connect(self._open)
        self._settle()

    @property
    def busy(self) -> bool:
        return self._finder.busy or self._scorer.busy or self._exporter.busy

    @property
    def worklist(self) -> Worklist | None:
        return self._run.worklist if self._run else None

    def open_paths(self, paths: list[Path]) -> None:
        """A model among them is chosen; the rest are listed."""
        if scans := [path for path in paths if path.suffix != SUFFIX]:
            self._asked = scans
        for path in [path for path in paths if path.suffix == SUFFIX][:1]:
            self.models.choose(path)
        self._model_changed()

    def export_to(self, target: Path, identify: bool = False) -> None:
        self._export(partial(write_worklist, identify=identify), target)

    def export_key_to(self, target: Path) -> None:
        self._export(write_key, target)

    def showEvent(self, event: QShowEvent) -> None:
        self.models.refresh()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        accept_files(event)

    def dropEvent(self, event: QDropEvent) -> None:
        self.open_paths(accept_files(event))

    def _lay_out(self) -> None:
        bar = QHBoxLayout()
        caption = label("Model")
        for widget in (caption, self.models, button("Choose a f&older…", self._ask_for_folder)):
            bar.addWidget(widget)
        for widget in (self.stop, self.resume, self.again, self.sweep):
            bar.addWidget(widget)
        bar.addWidget(self.steps, 1)
        bar.addWidget(self.message, 1)
        bar.addWidget(self.export)
        empty = QWidget()
        centre = QVBoxLayout(empty)
        centre.addStretch()
        for words in (label("Drop a folder of many patients", "title"), label(_INVITATION, "muted")):
            words.setAlignment(Qt.AlignmentFlag.AlignCenter)
            centre.addWidget(words)
        centre.addStretch()
        self._pages = QStackedWidget()
        self._pages.addWidget(empty)
        self._pages.addWidget(self.view)
        layout = QVBoxLayout(self)
        layout.addLayout(bar)
        layout.addWidget(self._pages, 1)

    def _ask_for_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "Choose a folder of scans"):
            self.open_paths([Path(folder)])

    def _export_menu(self) -> QMenu:
        menu = QMenu(self)
        for words, name, save in (
            ("&Table by case code…", "worklist", self.export_to),
            ("Table with patient &details…", "worklist-with-names", partial(self.export_to, identify=True)),
            ("&Key: who each case code is…", "worklist-key", self.export_key_to),
        ):
            menu.addAction(words, partial(ask_where, self, "Export", name, TABLE_KINDS, save))
        return menu

    def _export(self, write: Callable[[Worklist, Path], None], target: Path) -> None:
        assert self._run is not None
        worklist = self._run.worklist.copy()

        def job(_: Progress) -> Path:
            write(worklist, target)
            return target

        self._exporter.start(job)
        self._settle(f"Saving {target.name}…")

    def _model_changed(self) -> None:
        self.models.load()
        if self._asked and self.models.predictor and (model_path := self.models.path):
            paths, self._asked = self._asked, []
            model = self.models.predictor.model
            self._scorer.cancel()
            self._finder.start(
                lambda progress: _Run(
                    paths, model, model_path, Worklist.of(model, *find_cases(paths, progress))
                )
            )
        self._settle()

    def _found(self, run: _Run) -> None:
        self._run = run
        self.view.start(run.worklist)
        self._pages.setCurrentWidget(self.view)
        self._score()

    def _score(self) -> None:
        run = self._run
        assert run is not None
        cases = list(run.worklist.waiting)
        self._scorer.start(
            lambda progress: score_cases(run.model, cases, progress, run.arrived.append, sweep=run.sweep)
        )
        self._timer.start()
        self._settle()

    def _sweep(self) -> None:
        if self._run and not self._scorer.busy:
            self._run.sweep = True
            self._run.worklist.release_held_back()
            self.view.list_failures(self._run.worklist.failures)
            self._score()

    def _stop(self) -> None:
        self._finder.cancel()
        self._scorer.cancel()

    def _take_arrivals(self) -> None:
        if run := self._run:
            outcomes = [run.arrived.popleft() for _ in range(len(run.arrived))]
            for outcome in outcomes:
                run.worklist.take(outcome)
            self.view.add(outcomes)

    def _fail(self, message: str) -> None:
        self._settle()
        show_error(self, message)

    def _settle(self, message: str | None = None) -> None:
        """Brings the table, the buttons and the message up to date."""
        self._take_arrivals()
        working, worklist = self._finder.busy or self._scorer.busy, self.worklist
        if not working:
            self._timer.stop()
        waiting = len(worklist.waiting) if worklist and not working else 0
        self.stop.setVisible(working)
        self.steps.setVisible(working)
        self.resume.setVisible(bool(waiting))
        self.sweep.setVisible(bool(worklist and not working and worklist.held_back))
        self.again.setVisible(bool(worklist and not working and self.models.predictor))
        self.export.setEnabled(bool(worklist and not self._exporter.busy))
        if not message and self.models.path:
            message = self.models.status
        if not message and self._asked:
            message = "Now choose a model to run over the folder."
        if not message and waiting:
            message = f"Stopped with {counted(waiting, 'case')} still to do."
        self.message.setText(message or "")
        self.message.setVisible(bool(message) or not working)

    def _open(self, row: Row) -> None:
        assert self._run is not None
        path, frame = row.key
        self.open_requested.emit([path], frame, self._run.model_path)
