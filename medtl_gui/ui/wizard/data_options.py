"""The data page's corrections: columns, where patient ids come from, and which slices to use."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QHBoxLayout,
    QHeaderView,
    QLineEdit,
    QSpinBox,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from medtl_gui.cohorts.cohort import Cohort
from medtl_gui.cohorts.options import PATIENT_SOURCES
from medtl_gui.ui.widgets import label

if TYPE_CHECKING:
    from medtl_gui.cohorts.sheets import Columns

_COLUMNS = {
    "file": "&File column",
    "label": "&Label column",
    "patient": "Patient &column",
    "part": "Split column",
}
_EXAMPLES = 4


class DataOptions(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._chosen_columns: dict[str, str] = {}
        self._examples: dict[str, str] = {}  # file: patient
        self.columns = {role: _combo({}) for role in _COLUMNS}
        self.label_level = _spin_box(0, 50, 0, "Found automatically")
        self.ready_made = QCheckBox("Use the ready-made training and test parts")
        self.source = _combo(PATIENT_SOURCES)
        self.tag = QLineEdit(placeholderText="PatientID")
        self.level = _spin_box(0, 50, 0, "Found automatically")
        self.pattern = QLineEdit(placeholderText="{patient}_*", maxLength=200)
        self._pattern_help = label("{patient} is the id, * any text, # a number.", "muted")
        self.preview = QTreeWidget()
        self.slice_choice = _combo({"middle": "The middle", "range": "A range", "all": "All"})
        self.middle = _spin_box(1, 100_000, 10)
        self.first, self.last = _spin_box(1, 100_000, 1), _spin_box(1, 100_000, 20)
        self._slices = QWidget()
        self._lay_out()

        for role, combo in self.columns.items():
            combo.activated.connect(lambda _, role=role: self._choose_column(role))
        for combo in (self.source, self.slice_choice):
            combo.currentIndexChanged.connect(self._edited)
        for box in (self.label_level, self.level, self.middle, self.first, self.last):
            box.valueChanged.connect(self._edited)
        for line in (self.tag, self.pattern):
            line.textChanged.connect(self._edited)
        self.first.valueChanged.connect(self.last.setMinimum)
        self.ready_made.toggled.connect(self._edited)
        self.reset()

    def values(self) -> dict[str, Any]:
        """Keys of CohortOptions."""
        source = self.source.currentData()
        slices = {
            "middle": f"middle {self.middle.value()}",
            "range": f"{self.first.value()}-{self.last.value()}",
        }
        return {
            **{f"{role}_column": heading for role, heading in self._chosen_columns.items()},
            "label_level": self.label_level.value(),
            "ready_made_split": self.ready_made.isChecked(),
            "patient_source": source,
            "patient_tag": (source == "dicom" and self.tag.text().strip()) or "PatientID",
            "patient_level": self.level.value() if source == "folder" else 0,
            "patient_pattern": self._pattern() if source == "pattern" else "",
            "slices": slices.get(self.slice_choice.currentData(), "all"),
        }

    def reset(self) -> None:
        """Corrections to one folder mean nothing for the next."""
        self.forget_columns()
        self._examples = {}
        self.label_level.setValue(0)
        self.ready_made.setChecked(True)
        for combo in (self.source, self.slice_choice):
            combo.setCurrentIndex(0)
        self.show_sheet((), None)
        self._form.setRowVisible(self.ready_made, False)
        self._form.setRowVisible(self._slices, False)
        self._show_choices()

    def forget_columns(self) -> None:
        self._chosen_columns.clear()

    def show_sheet(self, headings: tuple[str, ...], columns: "Columns | None") -> None:
        self._form.setRowVisible(self.label_level, columns is None)
        for role, combo in self.columns.items():
            self._form.setRowVisible(combo, columns is not None)
            combo.clear()
            combo.addItem("None", "none")
            for heading in headings:
                combo.addItem(heading, heading)
            if used := getattr(columns, role, ""):
                combo.setCurrentIndex(1 + headings.index(used))

    def show_cohort(self, cohort: Cohort) -> None:
        samples = cohort.samples
        has_parts = any(sample.part for sample in samples)
        self._form.setRowVisible(self.ready_made, has_parts or not self.ready_made.isChecked())
        self._form.setRowVisible(self._slices, cohort.volumes > 0)
        if self.source.currentData() == "auto":
            self.source.setItemText(0, f"{PATIENT_SOURCES[cohort.patient_source]} (automatic)")
        spread = (samples[step * (len(samples) - 1) // (_EXAMPLES - 1)] for step in range(_EXAMPLES))
        self._examples = {sample.file: sample.patient for sample in spread}
        self._show_preview(self._examples.__getitem__)

    def _lay_out(self) -> None:
        self.preview.setRootIsDecorated(False)
        self.preview.setHeaderLabels(["File", "Patient"])
        self.preview.setAccessibleName("Examples of files and their patients")
        self.preview.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.preview.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.preview.header().setStretchLastSection(False)
        self.preview.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.preview.header().resizeSection(1, 140)
        self.preview.setFixedHeight((_EXAMPLES + 2) * self.fontMetrics().height())
        self.first.setPrefix("from ")
        self.last.setPrefix("to ")
        row = QHBoxLayout(self._slices)
        row.setContentsMargins(0, 0, 0, 0)
        for widget in (self.slice_choice, self.middle, self.first, self.last):
            row.addWidget(widget)
        self._slices.setFocusProxy(self.slice_choice)
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        for role, name in _COLUMNS.items():
            self._form.addRow(name, self.columns[role])
        self._form.addRow("Class folder level", self.label_level)
        self._form.addRow("&Slices per volume", self._slices)
        self._form.addRow(self.ready_made)
        self._form.addRow("&Patient ids", self.source)
        self._form.addRow("Tag", self.tag)
        self._form.addRow("Folder level", self.level)
        self._form.addRow("Pattern", self.pattern)
        self._form.addRow("", self._pattern_help)
        self._form.addRow(self.preview)

    def _choose_column(self, role: str) -> None:
        self._chosen_columns[role] = self.columns[role].currentData()
        self._edited()

    def _edited(self) -> None:
        self._show_choices()
        self.changed.emit()

    def _show_choices(self) -> None:
        source, slices = self.source.currentData(), self.slice_choice.currentData()
        self._form.setRowVisible(self.tag, source == "dicom")
        self._form.setRowVisible(self.level, source == "folder")
        self._form.setRowVisible(self.pattern, source == "pattern")
        self._form.setRowVisible(self._pattern_help, source == "pattern")
        self.middle.setVisible(slices == "middle")
        self.first.setVisible(slices == "range")
        self.last.setVisible(slices == "range")
        self.source.setItemText(0, PATIENT_SOURCES["auto"])
        if source == "pattern" and self._examples:  # at once, while the whole folder is still being read
            from medtl_gui.cohorts.options import is_pattern
            from medtl_gui.cohorts.patients import from_pattern

            pattern = self._pattern()
            self._show_preview(lambda file: from_pattern(file, pattern) if is_pattern(pattern) else "")
        else:
            self._show_preview(lambda _: "…")

    def _pattern(self) -> str:
        return self.pattern.text().strip() or self.pattern.placeholderText()

    def _show_preview(self, patient_of: Callable[[str], str]) -> None:
        self.preview.clear()
        for file in self._examples:
            QTreeWidgetItem(self.preview, [file, patient_of(file) or "unknown"])


def _combo(choices: dict[str, str]) -> QComboBox:
    combo = QComboBox()
    combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    combo.setMinimumContentsLength(8)
    for value, text in choices.items():
        combo.addItem(text, value)
    return combo


def _spin_box(lowest: int, highest: int, value: int, lowest_text: str = "") -> QSpinBox:
    box = QSpinBox(minimum=lowest, maximum=highest)
    box.setSpecialValueText(lowest_text)
    box.setValue(value)
    return box
