"""The Read tab: the ways to open a scan. It starts light, and fetches the viewer once the window is up."""

import importlib
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence, QShowEvent
from PySide6.QtWidgets import QFileDialog, QHBoxLayout, QMenu, QStackedWidget, QVBoxLayout, QWidget

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress, Step
from medtl_gui.imaging.kinds import SUFFIXES
from medtl_gui.ui.viewer.settings import PANES, Settings
from medtl_gui.ui.viewer.shortcuts import show_shortcuts
from medtl_gui.ui.widgets import StepBar, accept_files, button, label, show_error
from medtl_gui.ui.worker import Job, Worker

if TYPE_CHECKING:
    from medtl_gui.ui.viewer.reading_view import ReadingView
    from medtl_gui.ui.viewer.study import Study

_LIBRARIES = ("medtl_gui.ui.viewer.study", "medtl_gui.imaging.dicom.series")
_PATIENCE = 250  # milliseconds before a wait is worth showing, and before the libraries are fetched


class ReadTab(QWidget):
    practice_requested = Signal()
    train_requested = Signal()
    cohort_exported = Signal(object)  # a folder that the reader wants to train on

    def __init__(self) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.settings = Settings.load()
        self.view: ReadingView | None = None
        self._opening: list[Path] = []
        self._opener, self._preloader = Worker(self), Worker(self)
        self._pages = QStackedWidget()
        self._pages.addWidget(self._empty_view())
        self._steps, self._busy = StepBar(), QWidget()
        strip = QHBoxLayout(self._busy)
        strip.addWidget(self._steps, 1)
        strip.addWidget(button("Cancel", self._opener.cancel))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._pages, 1)
        layout.addWidget(self._busy)
        self._busy.hide()

        self._patience = QTimer(self, singleShot=True, interval=_PATIENCE)
        self._patience.timeout.connect(self._busy.show)
        self._opener.reported.connect(self._steps.show_event)
        self._opener.succeeded.connect(self._opened)
        self._opener.failed.connect(self._fail)
        self._opener.cancelled.connect(self._stop_waiting)
        self._preloader.succeeded.connect(self._reading_view)

    def open_paths(self, paths: list[Path], frame: int | None = None) -> None:
        """Scans, and perhaps a model to read them with."""
        if model := next((path for path in paths if path.suffix == ".medtl"), None):
            self.use_model(model)
        paths = [path for path in paths if path.suffix != ".medtl"]

        def job(progress: Progress) -> "Study":
            from medtl_gui.ui.viewer.study import open_study

            return open_study(paths, frame, progress)

        if paths:
            self._start(job)
            self._opening = paths

    def use_model(self, path: Path) -> None:
        if self.view:
            self.view.panel.models.choose(path)
            return
        self.settings.model = str(path.absolute())
        self.settings.panes = [pane for pane in PANES if pane in (*self.settings.panes, "Prediction")]

    def models_changed(self, moved: dict[Path, Path | None]) -> None:
        """Old path to new, or to None for a model that was removed."""
        if self.view:
            self.view.panel.models.follow(moved)
        else:
            self.settings.follow(moved)

    def fill_file_menu(self, menu: QMenu) -> None:
        menu.addAction("&Open file…", QKeySequence.StandardKey.Open, self._ask_for_files)
        menu.addAction("Open &folder…", QKeySequence("Ctrl+Shift+O"), self._ask_for_folder)
        recent = QMenu("&Recent", menu)
        menu.addMenu(recent)
        recent.aboutToShow.connect(partial(self._list_recent, recent))

    def show_shortcuts(self) -> None:
        show_shortcuts(self)

    def save_settings(self) -> None:
        self.settings.save()

    def showEvent(self, event: QShowEvent) -> None:
        if not self.view:
            QTimer.singleShot(_PATIENCE, self, self._preload)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        accept_files(event)

    def dropEvent(self, event: QDropEvent) -> None:
        self.open_paths(accept_files(event))

    def _empty_view(self) -> QWidget:
        view = QWidget()
        layout = QVBoxLayout(view)
        layout.setSpacing(12)
        layout.addStretch(2)
        for heading, words, actions in (
            (
                label("Open a scan", "title"),
                "Drop files or folders here: DICOM, NIfTI, PNG, JPEG, TIFF, BMP or video.",
                [
                    button("Open file…", self._ask_for_files, "primary"),
                    button("Open folder…", self._ask_for_folder),
                ],
            ),
            (
                label("No scans at hand?", "heading"),
                "MedTL can make synthetic pictures and train a practice model on them in about a minute.",
                [button("Try it with practice data", self.practice_requested.emit)],
            ),
        ):
            for text in (heading, label(words, "muted")):
                text.setAlignment(Qt.AlignmentFlag.AlignCenter)
                layout.addWidget(text)
            row = QHBoxLayout()
            row.setAlignment(Qt.AlignmentFlag.AlignCenter)
            for action in actions:
                row.addWidget(action)
            layout.addLayout(row)
            layout.addSpacing(40)
        layout.addStretch(2)
        return view

    def _preload(self) -> None:
        if self.isVisible() and not (self.view or self._opener.busy):
            self._preloader.start(lambda _: [importlib.import_module(name) for name in _LIBRARIES])

    def _reading_view(self) -> "ReadingView":
        if self.view is None:
            from medtl_gui.ui.viewer.reading_view import ReadingView

            self.view = ReadingView(self.settings)
            self.view.study_requested.connect(self._start)
            self.view.panel.train.clicked.connect(self.train_requested)
            self.view.study_tools.train_requested.connect(self.cohort_exported)
            self._pages.addWidget(self.view)
            self.view.ensurePolished()
        return self.view

    def _start(self, job: Job) -> None:
        def keeping_errors(progress: Progress) -> "Study | MedTLError":
            """The error itself is needed, to word it without the patient's details."""
            try:
                return job(progress)
            except MedTLError as error:
                return error

        self._opening = []
        self._steps.show_event(Step("Opening…"))
        self._patience.start()
        self._opener.start(keeping_errors)

    def _opened(self, result: "Study | MedTLError") -> None:
        if isinstance(result, MedTLError):
            from medtl_gui.ui.viewer.captions import problem

            self._fail(problem(result, self.settings.hide_patient))
            return
        if self._opening:
            self.settings.remember(self._opening[0] if len(self._opening) == 1 else self._opening[0].parent)
        view = self._reading_view()
        view.show_study(result)
        self._pages.setCurrentWidget(view)
        self._stop_waiting()
        if self._opening:
            view.setFocus()

    def _fail(self, message: str) -> None:
        self._stop_waiting()
        show_error(self, message)

    def _stop_waiting(self) -> None:
        self._patience.stop()
        self._busy.hide()
        if self.view:
            self.view.show_choices()

    def _last_folder(self) -> str:
        return (
            str(Path(self.settings.recent[0]).parent)
            if self.settings.recent and not self.settings.hide_patient
            else ""
        )

    def _ask_for_files(self) -> None:
        # All files first, because DICOM files often have no extension.
        kinds = f"All files (*);;Scans ({' '.join(f'*{suffix}' for suffix in SUFFIXES)} DICOMDIR)"
        names, _ = QFileDialog.getOpenFileNames(self, "Open scans", self._last_folder(), kinds)
        self.open_paths([Path(name) for name in names])

    def _ask_for_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Open a folder of scans", self._last_folder()):
            self.open_paths([Path(name)])

    def _list_recent(self, menu: QMenu) -> None:
        menu.clear()
        for number, path in enumerate(map(Path, self.settings.recent), 1):
            name = f"Scan {number}" if self.settings.hide_patient else str(Path(*path.parts[-2:]))
            menu.addAction(name.replace("&", "&&"), partial(self.open_paths, [path]))
        menu.addSeparator()
        menu.addAction("Clear this list", self.settings.recent.clear).setEnabled(bool(self.settings.recent))
