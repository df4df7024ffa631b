"""Controls for some of a recipe's keys."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QSizePolicy,
    QWidget,
)

from medtl_gui.ui.wizard.draft import Draft


@dataclass(frozen=True)
class Row:
    key: str
    title: str
    choices: Mapping[str, str] | None = None  # value: its wording
    switch: bool = False
    unset: str = ""  # shown where the recipe leaves the key open
    words: bool = False  # prose, in which quotation marks are meant
    lines: int = 1


class RecipeForm(QWidget):
    changed = Signal()

    def __init__(self, draft: Draft, rows: list[Row]) -> None:
        super().__init__()
        self._draft, self._rows = draft, rows
        self.controls: dict[str, QWidget] = {}
        self.form = QFormLayout(self)
        self.form.setVerticalSpacing(9)
        self.form.setHorizontalSpacing(14)
        for row in rows:
            control = self.controls[row.key] = self._control(row)
            control.setAccessibleName(row.title)
            control.setToolTip(f"In a recipe: {row.key}")
            self.form.addRow("" if row.switch else row.title, control)

    def refresh(self) -> None:
        draft = self._draft
        for row in self._rows:
            control, value = self.controls[row.key], draft.value(row.key)
            with QSignalBlocker(control):
                if isinstance(control, QComboBox):
                    if control.findData(value) < 0:
                        control.addItem(str(value), value)
                    control.setCurrentIndex(control.findData(value))
                elif isinstance(control, QCheckBox):
                    control.setChecked(value is True)
                elif isinstance(control, QLineEdit | QPlainTextEdit):
                    one_line, text = isinstance(control, QLineEdit), str(draft.changes.get(row.key, ""))
                    typed = control.property("text" if one_line else "plainText")
                    if not control.hasFocus() and typed.strip() != text:
                        control.setProperty("text" if one_line else "plainText", text)
                    control.setPlaceholderText(self._own_value(row))

    def _own_value(self, row: Row) -> str:
        base = self._draft.base
        if row.unset and not base.get(row.key):
            return "0" if base.get(row.key) == 0 else row.unset
        reduced = base.get("reduced", {}).get(row.key)
        return f"{Draft(base).value(row.key)}" + (f" ({reduced} at reduced scale)" if reduced else "")

    def _control(self, row: Row) -> QWidget:
        change = partial(self._change, row.key)
        if row.choices is not None:
            combo = QComboBox()
            for value, wording in row.choices.items():
                combo.addItem(wording, value)
            combo.currentIndexChanged.connect(lambda _: change(combo.currentData()))
            return combo
        if row.switch:
            box = QCheckBox(row.title)
            box.toggled.connect(change)
            return box
        if row.lines > 1:
            area = QPlainTextEdit(tabChangesFocus=True)
            area.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
            area.setFixedHeight((row.lines + 1) * area.fontMetrics().lineSpacing() + 8)
            area.textChanged.connect(lambda: change(area.toPlainText().strip()))
            return area
        field = QLineEdit()
        field.textEdited.connect(lambda text: change(text.strip().strip("" if row.words else '"')))
        return field

    def _change(self, key: str, value: object) -> None:
        self._draft.change(key, value)
        self.changed.emit()
