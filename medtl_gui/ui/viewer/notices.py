"""A strip above the panes for what is wrong with the scan. It stays as long as the scan does."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QHBoxLayout, QPlainTextEdit, QSizePolicy, QVBoxLayout, QWidget

from medtl_gui.ui.viewer.controls import tool
from medtl_gui.ui.widgets import label


class Notices(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []
        self._first = label(role="warning")
        self._more = tool("", "Show every notice")
        self._more.clicked.connect(self._show_all)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(2, 0, 0, 0)
        layout.addWidget(self._first, 1)
        layout.addWidget(self._more)
        self.hide()

    def show_lines(self, lines: list[str]) -> None:
        self.lines = lines
        self.setVisible(bool(lines))
        self._first.setText(lines[0] if lines else "")
        self._more.setVisible(len(lines) > 1)
        self._more.setText(f"{len(lines) - 1:,} more…")

    def _show_all(self) -> None:
        dialog = QDialog(self)
        dialog.setWindowTitle("Notices")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        text = QPlainTextEdit(readOnly=True)
        text.setPlainText("\n\n".join(self.lines))
        QVBoxLayout(dialog).addWidget(text)
        dialog.resize(640, 360)
        dialog.open()
