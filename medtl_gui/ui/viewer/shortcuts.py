"""The sheet of mouse actions and keys."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QGridLayout, QLabel, QWidget

from medtl_gui.ui.widgets import label

_SHEET = {
    "Mouse": {
        "Drag": "Window and level",
        "Middle-drag, Shift+drag": "Pan",
        "Right-drag, Ctrl+wheel": "Zoom",
        "Wheel": "Previous or next image",
        "Double-click": "Maximise a pane, or restore",
    },
    "Moving about": {
        "Arrows": "Previous or next image",
        "Page Up, Page Down": "A tenth of the series",
        "Home, End": "First or last image",
        "C": "Cine: play or pause",
        "P": "Axial, coronal or sagittal",
        "[  ]": "Previous or next series",
        "L": "List of series",
    },
    "Display": {
        "1 to 9": "Window presets",
        "0": "The default window",
        "Ctrl+arrows": "Window and level",
        "Shift+arrows": "Pan",
        "+  −": "Zoom",
        "=": "Fit",
        "I": "Invert",
        "M": "Maximise a pane, or restore",
        "Esc": "Reset",
    },
    "Tools": {
        "G": "Heat map on or off",
        "E": "Next enhancement",
        "R": "Ruler",
        "Delete": "Remove this image's rulers",
        "H": "Hide patient details",
        "A": "Ask about this slice",
        "?": "This sheet",
    },
    "Findings": {
        "S": "Scan the study, or stop",
        "N, B": "Next finding, or back",
        "J": "Play flagged images only",
        "F": "List of findings",
    },
    "Your reading": {
        "Y": "Confirm",
        "K": "Correct",
        "X": "Dismiss",
        "T": "Type a note",
        "O": "This image only",
        "Ctrl+Z, Ctrl+Shift+Z": "Undo, redo",
    },
}


def show_shortcuts(parent: QWidget) -> None:
    sheet = QDialog(parent)
    sheet.setWindowTitle("Mouse and keys")
    sheet.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    layout = QGridLayout(sheet)
    layout.setSpacing(20)
    for at, (title, actions) in enumerate(_SHEET.items()):
        table = QGridLayout()
        table.setVerticalSpacing(4)
        table.setColumnMinimumWidth(0, sheet.fontMetrics().averageCharWidth() * 22)
        table.setColumnStretch(1, 1)
        table.addWidget(label(title, "heading"), 0, 0)
        for row, (keys, action) in enumerate(actions.items(), 1):
            table.addWidget(label(keys, "muted"), row, 0)
            table.addWidget(QLabel(action), row, 1)
        layout.addLayout(table, at % 2, at // 2, Qt.AlignmentFlag.AlignTop)
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
    buttons.rejected.connect(sheet.reject)
    layout.addWidget(buttons, 2, 2)
    sheet.open()
