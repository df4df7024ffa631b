"""The wizard's first page: where the labelled images are, and how to read them."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QFileDialog, QGridLayout, QHBoxLayout, QLineEdit, QVBoxLayout, QWizardPage

from medtl_gui.base.errors import MedTLError, describe
from medtl_gui.base.progress import Progress
from medtl_gui.cohorts.cohort import Cohort
from medtl_gui.ui.widgets import StepBar, accept_files, button, label
from medtl_gui.ui.wizard.class_strips import ClassStrips
from medtl_gui.ui.wizard.data_options import DataOptions
from medtl_gui.ui.worker import Worker

if TYPE_CHECKING:
    from medtl_gui.cohorts.options import CohortOptions
    from medtl_gui.cohorts.sheets import Columns

_TYPING_PAUSE = 300  # ms
_SHEET_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls")
_INVITATION = (
    "Drop a folder of labelled images here, or choose one above.\n\n"
    "It can hold one folder for each class, ready-made train and test folders,\n"
    "or a CSV or Excel sheet that labels each image, volume or patient."
)


@dataclass
class _Reading:
    """As far as reading got. A sheet's columns can be corrected even when it yields no cohort."""

    sheet: str = ""
    headings: tuple[str, ...] = ()
    columns: "Columns | None" = None
    cohort: Cohort | None = None
    problem: str = ""


class DataPage(QWizardPage):
    def __init__(self, for_training: bool = True) -> None:
        super().__init__()
        self.for_training = for_training  # a test needs only one class
        self.setTitle("Data")
        purpose = "learn from" if for_training else "test on"
        self.setSubTitle(f"Choose the labelled images to {purpose}. They are only read, never changed.")
        self.setAcceptDrops(True)
        self._reading = _Reading()
        self._folder, self._sheet = "", ""
        self._values: dict[str, Any] = {}  # the options that `_reading` was read with

        self.folder_field = QLineEdit(placeholderText="A folder of images")
        self.sheet_field = QLineEdit(clearButtonEnabled=True)
        self.summary = label(role="heading")
        self.problem = label(role="warning")
        self.corrections = DataOptions()
        self._invitation = label(_INVITATION, "muted")
        self._strips = ClassStrips()
        self._bar = StepBar()
        self._folder_names = button("Use folder names", lambda: self._use_sheet("none"))
        self._lay_out()

        self.worker = Worker(self)
        self.worker.reported.connect(self._bar.show_event)
        self.worker.succeeded.connect(self._show)
        self.worker.failed.connect(lambda message: self._show(_Reading(problem=message)))
        self._pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE)
        self._pause.timeout.connect(self._read)
        self.corrections.changed.connect(self._corrected)
        self.folder_field.editingFinished.connect(self._folder_typed)
        self.sheet_field.editingFinished.connect(self._sheet_typed)
        self._show(_Reading())

    @property
    def cohort(self) -> Cohort | None:
        return self._reading.cohort

    @property
    def options(self) -> "CohortOptions":
        from medtl_gui.cohorts.options import CohortOptions

        return CohortOptions(**self._values) if self.cohort else CohortOptions()

    def set_folder(self, path: Path | str) -> None:
        self._folder, self._sheet = str(path), ""
        self.folder_field.setText(self._folder)
        self.sheet_field.clear()
        self.corrections.reset()
        self._strips.hide()
        self._read()

    def set_sheet(self, path: Path | str) -> None:
        if not self._folder:
            self.set_folder(Path(path).parent)
        self._use_sheet(str(path))

    def isComplete(self) -> bool:
        return self.cohort is not None and not self._reading.problem

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        accept_files(event)

    def dropEvent(self, event: QDropEvent) -> None:
        paths = accept_files(event)
        sheets = [path for path in paths if path.suffix.lower() in _SHEET_SUFFIXES]
        if others := [path for path in paths if path not in sheets]:
            self.set_folder(others[0] if len(others) == 1 else others[0].parent)  # such as the class folders
        if sheets:
            self.set_sheet(sheets[0])

    def _lay_out(self) -> None:
        choosers = QGridLayout()
        for row, (name, field) in enumerate((("Images", self.folder_field), ("Labels", self.sheet_field))):
            field.setAccessibleName(name)
            field.setAcceptDrops(False)
            choosers.addWidget(label(name), row, 0)
            choosers.addWidget(field, row, 1, 1, 2 - row)
        choosers.addWidget(button("Choose folder…", self._choose_folder), 0, 3)
        choosers.addWidget(self._folder_names, 1, 2)
        choosers.addWidget(button("Choose sheet…", self._choose_sheet), 1, 3)
        choosers.setColumnStretch(1, 1)
        self._invitation.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.problem.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.corrections.setFixedWidth(420)
        classes = QVBoxLayout()
        for widget, stretch in (
            (self.problem, 0),
            (self.summary, 0),
            (self._strips, 100),
            (self._invitation, 100),
        ):
            classes.addWidget(widget, stretch)
        classes.addStretch(1)
        body = QHBoxLayout()
        body.setSpacing(16)
        body.addLayout(classes, 1)
        body.addWidget(self.corrections, 0, Qt.AlignmentFlag.AlignTop)
        classes.setSpacing(10)
        layout = QVBoxLayout(self)
        layout.addLayout(choosers)
        layout.addSpacing(6)
        layout.addLayout(body, 1)
        layout.addWidget(self._bar)

    def _choose_folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(self, "Choose the folder of images", self._folder):
            self.set_folder(path)

    def _choose_sheet(self) -> None:
        kinds = f"Sheets ({' '.join(f'*{suffix}' for suffix in _SHEET_SUFFIXES)})"
        if path := QFileDialog.getOpenFileName(self, "Choose the sheet of labels", self._folder, kinds)[0]:
            self.set_sheet(path)

    def _folder_typed(self) -> None:
        if (path := _typed_path(self.folder_field)) and path != self._folder:
            self.set_folder(path)

    def _sheet_typed(self) -> None:
        if self.sheet_field.isModified() and (path := _typed_path(self.sheet_field)) != self._sheet:
            (self.set_sheet if path else self._use_sheet)(path)

    def _use_sheet(self, sheet: str) -> None:
        self._sheet = sheet
        self.sheet_field.setText("" if sheet == "none" else sheet)
        self.corrections.forget_columns()
        self._read()

    def _corrected(self) -> None:
        self._withdraw()
        self.worker.cancel()
        self._pause.start()

    def _withdraw(self) -> None:
        """What is on show no longer follows from the choices, so nothing may be trained on it."""
        self._reading = _Reading()
        self.completeChanged.emit()

    def _read(self) -> None:
        self._pause.stop()
        self._withdraw()
        if self._folder:
            self._values = {**self.corrections.values(), "labels": self._sheet}
            self._invitation.hide()
            self._bar.show()
            self.worker.start(partial(_read, Path(self._folder), self._values, self.for_training))

    def _show(self, reading: _Reading) -> None:
        self._reading = reading
        cohort = reading.cohort
        self._bar.hide()
        self._invitation.setVisible(not cohort and not reading.columns)
        self.corrections.setVisible(bool(self._folder))
        self.corrections.show_sheet(reading.headings, reading.columns)
        self.sheet_field.setPlaceholderText(reading.sheet or "The names of the class folders")
        self._folder_names.setEnabled(bool(reading.sheet or reading.problem) and self._sheet != "none")
        self.problem.setText(reading.problem)
        self.problem.setVisible(bool(reading.problem))
        self.summary.setText(cohort.summary if cohort else "")
        self._strips.setVisible(cohort is not None)
        if cohort:
            self._strips.show_cohort(cohort)
            self.corrections.show_cohort(cohort)
        self.completeChanged.emit()


def _typed_path(field: QLineEdit) -> str:
    return field.text().strip().strip('"')  # Windows copies a path with quotes


def _read(folder: Path, values: dict[str, Any], for_training: bool, progress: Progress) -> _Reading:
    from medtl_gui.cohorts.options import CohortOptions
    from medtl_gui.cohorts.reading import find_sheet, read_labelled

    reading = _Reading()
    try:
        sheet = find_sheet(folder, CohortOptions.checked({"labels": values["labels"]}), progress)
        if sheet:
            columns = sheet.columns(CohortOptions.checked({**values, "patient_pattern": ""}))
            reading = _Reading(str(sheet.path), sheet.headings, columns)
        reading.cohort = read_labelled(folder, sheet, CohortOptions.checked(values), progress)
        if for_training:
            reading.cohort.require_two_classes()
    except (MedTLError, OSError) as error:
        reading.problem = describe(error)
    return reading
