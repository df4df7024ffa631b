"""The model library: the models on one side, and the chosen one's card on the other."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QDialog,
    QFileDialog,
    QHBoxLayout,
    QInputDialog,
    QListWidget,
    QListWidgetItem,
    QVBoxLayout,
    QWidget,
)

from medtl_gui.base.colours import ACCENT
from medtl_gui.base.progress import Event, Step
from medtl_gui.models.library import DAYS_KEPT, InstalledModel, removed_folder
from medtl_gui.models.names import SUFFIX, file_name, model_name
from medtl_gui.ui.library import jobs
from medtl_gui.ui.library.card_view import CardView, card_page
from medtl_gui.ui.library.jobs import Change
from medtl_gui.ui.save_dialogs import ask_where
from medtl_gui.ui.widgets import accept_files, button, confirm, label, show_error
from medtl_gui.ui.worker import Job, Worker

_FILES = f"MedTL models (*{SUFFIX})"
_LIST_STYLE = f"""
QListWidget::item {{ padding: 6px 6px 6px 16px; }}
QListWidget::item:disabled {{ color: {ACCENT}; padding-left: 4px; }}
"""  # the headings are the disabled rows
_EMPTY = "There is no model yet. Import a .medtl file, or train one on your own images in the Train tab."


class LibraryDialog(QDialog):
    """Closing only hides it, so that an import goes on and a removal can still be undone."""

    use_requested = Signal(object)  # a model's path
    changed = Signal(object)  # {old path: new path, or None if it was removed}

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Model library")
        self.setAcceptDrops(True)
        self.resize(1000, 660)
        self._undo: tuple[Path, Path] | None = None
        self._rows: list[InstalledModel | None] = []  # None: a heading
        self._queue: list[Job] = []
        self.models, self.card, self.news = QListWidget(), CardView(), label(role="muted")
        self.models.setAccessibleName("Models")
        self.models.setFixedWidth(260)
        self.models.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.models.setTextElideMode(Qt.TextElideMode.ElideMiddle)  # names often differ only at the end
        self.models.setStyleSheet(_LIST_STYLE)
        self.import_button = button("&Import…", self.ask_to_import)
        self.export_button = button("&Export…", self._ask_to_export)
        self.rename_button = button("Re&name…", self._ask_to_rename)
        self.remove_button = button("&Remove…", self._ask_to_remove)
        self.undo_button = button("Un&do", self._restore)
        self.use_button = button("&Use in Read", self._use, "primary")
        self.use_button.setDefault(True)
        self._lay_out()

        self.worker, self.card_worker = Worker(self), Worker(self)
        self.worker.reported.connect(self._report)
        self.worker.succeeded.connect(self._show)
        self.worker.failed.connect(self._fail)
        self.card_worker.succeeded.connect(self.card.setHtml)
        self.card_worker.failed.connect(self.card.show_message)
        self.models.currentRowChanged.connect(self._select)
        self.models.itemDoubleClicked.connect(self.use_button.click)
        QShortcut(QKeySequence("F2"), self, self.rename_button.click)
        QShortcut(QKeySequence.StandardKey.Delete, self, self.remove_button.click)
        self._enable()

    @property
    def current(self) -> InstalledModel | None:
        row = self.models.currentRow()
        return self._rows[row] if row >= 0 else None

    def refresh(self, select: Path | None = None) -> None:
        select = select or (self.current.path if self.current else None)
        self._start(lambda _: Change(select=select))

    def import_models(self, sources: list[Path]) -> None:
        if sources:
            self._start(partial(jobs.import_models, sources))

    def ask_to_import(self) -> None:
        names, _ = QFileDialog.getOpenFileNames(self, "Import models", "", f"{_FILES};;All files (*)")
        self.import_models([Path(name) for name in names])

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        accept_files(event)

    def dropEvent(self, event: QDropEvent) -> None:
        self.import_models(accept_files(event))

    def _lay_out(self) -> None:
        sides, news, actions = QHBoxLayout(), QHBoxLayout(), QHBoxLayout()
        sides.addWidget(self.models)
        sides.addWidget(self.card, 1)
        news.addWidget(self.news, 1)
        news.addWidget(self.undo_button)
        for action in (self.import_button, self.export_button, self.rename_button, self.remove_button):
            actions.addWidget(action)
        actions.addStretch()
        actions.addWidget(self.use_button)
        actions.addWidget(button("Close", self.reject))
        layout = QVBoxLayout(self)
        layout.addLayout(sides, 1)
        layout.addLayout(news)
        layout.addLayout(actions)

    def _start(self, job: Job) -> None:
        """In turn, as a job that was dropped could have moved a file unannounced."""
        if self.worker.busy:
            self._queue.append(job)
        else:
            self.worker.start(job)
            self._enable()

    def _go_on(self) -> None:
        if self._queue:
            self._start(self._queue.pop(0))
        self._enable()

    def _report(self, event: Event) -> None:
        if isinstance(event, Step):
            self.news.setText(event.stage)

    def _fail(self, message: str) -> None:
        self.news.clear()
        show_error(self, message)
        self._go_on()

    def _show(self, change: Change) -> None:
        self._undo = change.undo
        self.news.setText(change.news)
        self.models.clear()
        self._rows = []
        for starter, heading in ((False, "Your models"), (True, "Starter models")):
            if group := [model for model in change.models if model.starter == starter]:
                self._rows += [None, *group]
                item = QListWidgetItem(heading, self.models)
                item.setFlags(Qt.ItemFlag.NoItemFlags)
                self.models.addItems([model.name for model in group])
        paths = [model and model.path for model in self._rows]
        self.models.setCurrentRow(
            paths.index(change.select) if change.select and change.select in paths else 1
        )
        if not change.models:
            self.card.show_message(_EMPTY)
        self.changed.emit(change.moved)
        if change.refusals:
            show_error(self, "\n\n".join(change.refusals))
        self._go_on()
        self.models.setFocus()

    def _select(self, row: int) -> None:
        self.card_worker.cancel()
        self.card.clear()  # one model's card must never stand beside another's name
        if model := self.current:
            self.card_worker.start(lambda _: card_page(model.path, model.name))
        self._enable()

    def _enable(self) -> None:
        model, idle = self.current, not self.worker.busy
        self.import_button.setEnabled(idle)
        for action in (self.export_button, self.use_button):
            action.setEnabled(idle and model is not None)
        for action in (self.rename_button, self.remove_button):
            action.setEnabled(idle and model is not None and not model.starter)
            action.setToolTip("Starter models are part of MedTL." if model and model.starter else "")
        self.undo_button.setVisible(idle and self._undo is not None)

    def _use(self) -> None:
        if model := self.current:
            self.accept()
            self.use_requested.emit(model.path)

    def _ask_to_export(self) -> None:
        if model := self.current:
            ask_where(
                self,
                "Export the model",
                file_name(model_name(model.path)),
                {_FILES: SUFFIX},
                lambda target: self._start(partial(jobs.export, model, target)),
            )

    def _ask_to_rename(self) -> None:
        if model := self.current:
            asker = QInputDialog(self)
            asker.setWindowTitle("Rename the model")
            asker.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            asker.setLabelText("New name:")
            asker.setTextValue(model.name)
            asker.setOkButtonText("Rename")
            asker.resize(440, 0)
            asker.textValueSelected.connect(lambda name: self._start(partial(jobs.rename, model, name)))
            asker.open()

    def _ask_to_remove(self) -> None:
        if model := self.current:
            question = (
                f"Remove {model.name} from the library?\n\n"
                f"Its file is kept for {DAYS_KEPT} days in {removed_folder()}."
            )
            confirm(self, question, "Remove", lambda: self._start(partial(jobs.remove, model)))

    def _restore(self) -> None:
        if self._undo:
            self._start(partial(jobs.restore, *self._undo))


def library_of(widget: QWidget) -> LibraryDialog:
    """The one library of the widget's window. The main window listens to it from the start of its life."""
    window = widget.window()
    if (dialog := window.findChild(LibraryDialog)) is None:
        dialog = LibraryDialog(window)
        if adopt := getattr(window, "adopt_library", None):
            adopt(dialog)
    return dialog


def show_library(parent: QWidget, select: Path | None = None) -> LibraryDialog:
    dialog = library_of(parent)
    dialog.refresh(select)
    dialog.open()
    return dialog
