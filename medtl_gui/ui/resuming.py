"""Offers, at the window's start, to go on with the trainings that were left unfinished."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QHBoxLayout, QPushButton, QVBoxLayout, QWidget

from medtl_gui.base.files import remove_scratch_files
from medtl_gui.base.paths import user_path
from medtl_gui.base.progress import Progress
from medtl_gui.ui.widgets import button, confirm, label, show_error
from medtl_gui.ui.worker import Worker

if TYPE_CHECKING:
    from medtl_gui.experiments.unfinished import UnfinishedRun

_MOST_SHOWN = 5
_DAY = 86400


class ResumeOffer(QDialog):
    """It shows itself only if there is such a run, and never keeps anyone from reading."""

    def __init__(self, window: QWidget, resume: Callable[["UnfinishedRun"], None]) -> None:
        super().__init__(window)
        self.setWindowTitle("Unfinished training")
        self.setMinimumWidth(620)
        self._resume = resume
        self.resume_buttons: list[QPushButton] = []
        self.discard_buttons: list[QPushButton] = []
        self._rows: list[QWidget] = []
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(20, 16, 20, 16)
        self._layout.setSpacing(12)
        self._layout.addWidget(label("Training was interrupted", "title"))
        self._layout.addWidget(label("It can go on from where it stopped, on this computer.", "muted"))
        self._layout.addStretch(1)
        self._layout.addWidget(button("Not now", self.close), alignment=Qt.AlignmentFlag.AlignRight)
        self.worker = Worker(self)
        self.worker.succeeded.connect(self._offer)
        self.worker.failed.connect(partial(show_error, window))
        self.worker.start(_look)

    def _offer(self, runs: list["UnfinishedRun"]) -> None:
        for row in self._rows:
            row.hide()
            row.deleteLater()
        self.resume_buttons, self.discard_buttons = [], []
        self._rows = [self._row(run) for run in runs[:_MOST_SHOWN]]
        self.adjustSize()
        self.setVisible(bool(runs))
        if runs:
            self.resume_buttons[0].setFocus()

    def _row(self, run: "UnfinishedRun") -> QWidget:
        row, words = QWidget(), QVBoxLayout()
        words.setSpacing(2)
        words.addWidget(label(run.folder.name, "heading"))
        words.addWidget(label(f"Images in {run.data}", "muted"))
        self.resume_buttons.append(button("Resume", partial(self._go_on, run), "primary"))
        self.discard_buttons.append(button("Discard…", partial(self._ask_to_discard, run)))
        layout = QHBoxLayout(row)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(words, 1)
        layout.addWidget(self.discard_buttons[-1])
        layout.addWidget(self.resume_buttons[-1])
        self._layout.insertWidget(self._layout.count() - 2, row)
        return row

    def _go_on(self, run: "UnfinishedRun") -> None:
        self.close()
        self._resume(run)

    def _ask_to_discard(self, run: "UnfinishedRun") -> None:
        question = f"Delete the unfinished work of {run.folder.name}? Images and finished results stay."
        confirm(self, question, "Discard", lambda: self.worker.start(partial(_discard, run)))


def _look(_progress: Progress) -> list["UnfinishedRun"]:
    from medtl_gui.experiments.unfinished import unfinished_runs

    for folder in user_path().glob("*/"):
        remove_scratch_files(folder, older_than=_DAY)
    return unfinished_runs()


def _discard(run: "UnfinishedRun", progress: Progress) -> list["UnfinishedRun"]:
    from medtl_gui.experiments.unfinished import discard_run

    discard_run(run.folder)
    return _look(progress)
