"""Small pieces that every tab uses."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QDropEvent, QImage
from PySide6.QtWidgets import QLabel, QMessageBox, QProgressBar, QPushButton, QVBoxLayout, QWidget

from medtl_gui.base.progress import Event, Step

if TYPE_CHECKING:
    import numpy as np


def label(text: str = "", role: str = "") -> QLabel:
    """Wrapped plain text, so that a user's words are never read as markup. The theme lists the roles."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setWordWrap(True)
    widget.setProperty("role", role)
    return widget


def button(text: str, action: Callable[[], object], role: str = "") -> QPushButton:
    widget = QPushButton(text)
    widget.setProperty("role", role)
    widget.clicked.connect(lambda: action())
    return widget


def show_error(parent: QWidget, message: str) -> None:
    if any(box.isVisible() and box.text() == message for box in parent.window().findChildren(QMessageBox)):
        return
    box = QMessageBox(QMessageBox.Icon.Warning, "MedTL", message, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.open()


def confirm(parent: QWidget, question: str, verb: str, action: Callable[[], object]) -> QMessageBox:
    """Ask in plain text, without blocking. Enter and Esc both decline."""
    box = QMessageBox(QMessageBox.Icon.Question, "MedTL", question, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.addButton(verb, QMessageBox.ButtonRole.AcceptRole).clicked.connect(lambda: action())
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.open()
    return box


def accept_files(event: QDropEvent) -> list[Path]:
    """Those that are dragged in or dropped. Always as a copy: after a move, the source would delete them."""
    paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
    event.setDropAction(Qt.DropAction.CopyAction)
    event.setAccepted(bool(paths))
    return paths


def to_image(picture: "np.ndarray") -> QImage:
    """A copy of a uint8 grey or RGB picture. Safe on any thread."""
    rows, columns = picture.shape[:2]
    data = picture.tobytes()
    stride = len(data) // rows
    kind = QImage.Format.Format_Grayscale8 if stride == columns else QImage.Format.Format_RGB888
    return QImage(data, columns, rows, stride, kind).copy()


class StepBar(QWidget):
    """The current stage of a job above its progress bar."""

    def __init__(self) -> None:
        super().__init__()
        self.stage = label(role="muted")
        self._bar = QProgressBar(textVisible=False)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.stage)
        layout.addWidget(self._bar)

    def show_event(self, event: Event) -> None:
        if isinstance(event, Step):
            self.stage.setText(event.stage)
            self._bar.setMaximum(1000 if event.total else 0)
            self._bar.setValue(1000 * event.done // max(event.total, 1))
