"""The Results tab: past runs on the left, and whichever are selected on the right."""

from collections.abc import Sequence
from html import escape
from pathlib import Path

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import (
    QAbstractItemView,
    QFileDialog,
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from medtl_gui.base.errors import describe
from medtl_gui.base.progress import Progress
from medtl_gui.experiments.result_format import read_results_json
from medtl_gui.experiments.result_list import KnownRun, forget_run, known_runs, remember_run
from medtl_gui.ui.results.run_page import RunPage
from medtl_gui.ui.results.shown import Shown, prepare
from medtl_gui.ui.widgets import button, label
from medtl_gui.ui.worker import Worker

_NO_RUNS = "No results yet", "Train a model to see how it does on patients that it has not seen."


class ResultsTab(QWidget):
    image_requested = Signal(object, int)  # path, frame
    model_requested = Signal(object)  # the model's path
    evaluation_requested = Signal(object)  # the model's path
    final_fit_requested = Signal(object)  # an UnfinishedRun
    train_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._listed: list[KnownRun] = []
        self._selected: list[KnownRun] = []
        # These wait here until a listing has dealt with them, as a newer listing cancels an older.
        self._to_open: Path | None = None
        self._to_forget: list[Path] = []

        self.runs = QListWidget()
        self.runs.setAccessibleName("Runs")
        self.runs.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.runs.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.runs.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.runs.itemSelectionChanged.connect(self._show_selection)
        self._remove = button("Remove from list", self._forget_selected)
        self._remove.setToolTip("The run’s folder and its model stay on disk.")
        self._remove.setEnabled(False)

        self.page = RunPage()
        self.page.image_requested.connect(self.image_requested)
        self.page.model_requested.connect(self.model_requested)
        self.page.evaluation_requested.connect(self.evaluation_requested)
        self.page.final_fit_requested.connect(self.final_fit_requested)
        self.notice_title, self.notice = label(role="title"), label(role="muted")
        self._train = button("Train a model", self.train_requested.emit, "primary")
        self._stack = QStackedWidget()
        self._lay_out()

        self._lister, self._loader = Worker(self), Worker(self)
        self._lister.succeeded.connect(self._show_list)
        self._loader.succeeded.connect(self._show_run)
        for worker in (self._lister, self._loader):
            worker.failed.connect(self._show_problem)
        self._say("", "Looking for runs…")
        self.refresh()

    def open_run(self, folder: Path) -> None:
        self._to_open = Path(folder)
        self._say("", "Opening the run…")
        self.refresh()

    def refresh(self) -> None:
        opened, forgotten = self._to_open, list(self._to_forget)

        def list_runs(_progress: Progress) -> tuple[list[KnownRun], Path | None, str]:
            for folder in forgotten:
                forget_run(folder)
            try:
                if opened:
                    read_results_json(opened)
                    remember_run(opened)
            except Exception as error:
                return known_runs(), None, describe(error)
            return known_runs(), opened and opened.resolve(), ""

        self._lister.start(list_runs)

    def _lay_out(self) -> None:
        side = QWidget()
        side.setFixedWidth(220)
        column = QVBoxLayout(side)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(label("Runs", "heading"))
        column.addWidget(self.runs)
        control = QKeySequence("Ctrl+A").toString(QKeySequence.SequenceFormat.NativeText)[:-1]
        column.addWidget(label(f"{control}click a second run to compare.", "muted"))
        column.addWidget(button("Open a run folder…", self._choose_folder))
        column.addWidget(self._remove)

        message = QWidget()
        middle = QVBoxLayout(message)
        middle.addStretch()
        for text in (self.notice_title, self.notice):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
            middle.addWidget(text)
        middle.addWidget(self._train, alignment=Qt.AlignmentFlag.AlignCenter)
        middle.addStretch()
        self._stack.addWidget(message)
        self._stack.addWidget(self.page)

        layout = QHBoxLayout(self)
        layout.setSpacing(14)
        layout.addWidget(side)
        layout.addWidget(self._stack, 1)

    def _show_list(self, listing: tuple[list[KnownRun], Path | None, str]) -> None:
        self._listed, opened, problem = listing
        self._to_open, self._to_forget = None, []
        rows = {run.folder: row for row, run in enumerate(self._listed)}
        wanted = [opened] if opened else [] if problem else [run.folder for run in self._selected]
        chosen = [rows[folder] for folder in wanted if folder in rows]
        if self._listed and not (chosen or opened or problem):
            chosen = [0]
        self.runs.blockSignals(True)
        self.runs.clear()
        for run in self._listed:
            self.runs.addItem(self._entry(run))
        if chosen:
            self.runs.setCurrentRow(chosen[0])
        for row in chosen:
            self.runs.item(row).setSelected(True)
        self.runs.blockSignals(False)
        if opened or not chosen:
            self._selected = []
        self._show_selection()
        if problem:
            self._show_problem(problem)
        elif opened and not chosen:
            self._load([opened])  # it could not be listed; if it is damaged, loading says how

    def _entry(self, run: KnownRun) -> QListWidgetItem:
        kind = "test" if run.kind == "evaluation" else "synthetic" if run.synthetic else run.recipe_name
        entry = QListWidgetItem(f"{run.folder.name}\n{kind} · {run.finished:%d %b, %H:%M}")
        entry.setToolTip(
            f"<p style='white-space: pre'>{escape(str(run.folder))}\n{run.finished:%Y-%m-%d %H:%M}</p>"
        )
        entry.setSizeHint(QSize(0, 2 * self.fontMetrics().height() + 14))
        return entry

    def _show_selection(self) -> None:
        selected = [self._listed[self.runs.row(item)] for item in self.runs.selectedItems()]
        self._remove.setEnabled(bool(selected))
        if not selected:
            self._say(*(("", "Select a run on the left.") if self._listed else _NO_RUNS))
        elif selected != self._selected:
            self._load([run.folder for run in selected])
        self._selected = selected

    def _load(self, folders: Sequence[Path]) -> None:
        if self._stack.currentWidget() is not self.page:
            self._say("", "Opening the run…")
        section = self.page.section_title
        self._loader.start(lambda _progress: prepare(folders, section))

    def _show_run(self, shown: Shown) -> None:
        self._stack.setCurrentWidget(self.page)
        self.page.show_run(shown)

    def _show_problem(self, message: str) -> None:
        self._say("These results cannot be shown", message)

    def _say(self, title: str, text: str) -> None:
        self._loader.cancel()
        self.notice_title.setText(title)
        self.notice.setText(text)
        self._train.setVisible((title, text) == _NO_RUNS)
        self._stack.setCurrentIndex(0)

    def _choose_folder(self) -> None:
        dialog = QFileDialog(self, "Open a run folder")
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.fileSelected.connect(lambda folder: self.open_run(Path(folder)))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def _forget_selected(self) -> None:
        self._to_forget += [run.folder for run in self._selected]
        self.refresh()
