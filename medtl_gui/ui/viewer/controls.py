"""The bars around the panes. A click leaves the keyboard with the picture; Tab reaches each control."""

from typing import TypeVar

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QLabel, QSlider, QStyle, QToolButton, QWidget

from medtl_gui.base.colours import ACCENT, BORDER, RAISED, WARNING
from medtl_gui.imaging.geometry import PLANES
from medtl_gui.imaging.scan import Scan
from medtl_gui.studies.wording import ORDERS_THE_READING
from medtl_gui.ui.viewer.settings import PANES, Settings
from medtl_gui.ui.widgets import label

Control = TypeVar("Control", bound=QWidget)
STYLE = f"""
QToolButton {{ background: {RAISED}; border: 1px solid {BORDER}; border-radius: 4px; padding: 3px 7px; }}
QToolButton:checked:enabled {{ background: #2a5d7c; }}
QToolButton:hover, QToolButton:focus {{ border-color: {ACCENT}; }}
"""


def named(control: Control, name: str, hint: str = "") -> Control:
    control.setAccessibleName(name)
    control.setToolTip(hint or name)
    control.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return control


def tool(text: str, hint: str, checked: bool | None = None) -> QToolButton:
    """`checked` None: a plain button."""
    button = named(QToolButton(), text, hint)
    button.setText(text)
    button.setCheckable(checked is not None)
    button.setChecked(bool(checked))
    return button


def choice(name: str, hint: str = "", letters: int = 12) -> QComboBox:
    """Its width does not depend on its items, which can be as long as users make them."""
    box = named(QComboBox(), name, hint)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(letters)
    return box


def slider(name: str, maximum: int, value: int) -> QSlider:
    control = named(QSlider(Qt.Orientation.Horizontal), name)
    control.setRange(0, maximum)
    control.setSingleStep(5)
    control.setValue(value)
    return control


class ToolBar(QWidget):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.series = tool("Series", "Show the list of series (L)", settings.series_list)
        self.panes = {
            name: tool(name, f"Show the {name.lower()} pane", name in settings.panes) for name in PANES
        }
        self.plane = choice("Plane", "Plane of a volume (P)", 7)
        self.plane.addItems([plane.capitalize() for plane in reversed(PLANES)])
        self.plane.setPlaceholderText("Plane")
        self.presets = choice("Window preset", "Window preset (0 to 9)", 15)
        self.presets.setPlaceholderText("Own window")
        for box in (self.plane, self.presets):  # they give way on a narrow screen
            box.setMinimumWidth(box.sizeHint().width() * 2 // 3)
        self.invert = tool("Invert", "Invert (I)", False)
        self.ruler = tool("Ruler", "Drag to measure (R); Delete removes this image's rulers", False)
        self.fit = tool("Fit", "Fit to the pane (=)")
        self.reset = tool("Reset", "Reset the window, zoom and pan (Esc)")
        self.hide_patient = tool(
            "Hide patient details", "Hide names, dates and file names (H)", settings.hide_patient
        )
        self.findings = tool("Findings", "Show the list of findings and decisions (F)", False)
        self.hand_on = tool("Hand on…", "Save a report, DICOM or a picture")
        self.keys = tool("Keys", "Mouse and keys (?)")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        for group in (
            [self.series, self.findings],
            self.panes.values(),
            [self.plane, self.presets, self.invert],
            [self.ruler, self.fit, self.reset],
        ):
            for control in group:
                layout.addWidget(control)
            layout.addSpacing(12)
        layout.addStretch()
        layout.addWidget(self.hide_patient)
        layout.addWidget(self.hand_on)
        layout.addWidget(self.keys)


class _FrameSlider(QSlider):
    """Marks where slices are missing."""

    gaps: tuple[int, ...] = ()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        handle = self.style().pixelMetric(QStyle.PixelMetric.PM_SliderLength, None, self)
        with QPainter(self) as painter:
            for after in self.gaps:
                x = handle / 2 + (self.width() - handle) * (after + 0.5) / self.maximum()
                painter.fillRect(QRectF(x - 1.5, 0, 3, self.height()), QColor(WARNING))


class FrameBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.play = tool("Play", "Cine (C)", False)
        self.slider = named(_FrameSlider(Qt.Orientation.Horizontal), "Image")
        self.flagged_only = tool("Flagged only", "Play findings and images without an answer only (J)", False)
        self.scan = tool("Scan study", "Run the model over every image, and list its findings (S)")
        self._statement = label(ORDERS_THE_READING, "muted")
        self._statement.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._count = QLabel()
        self._count.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for control in (self.play, self.flagged_only, self.slider, self._statement, self._count, self.scan):
            layout.addWidget(control, control in (self.slider, self._statement))
        self.show_scanned(False)

    def show_scanned(self, scanned: bool) -> None:
        """A timeline then takes the slider's place."""
        self.slider.setVisible(not scanned)
        self._statement.setVisible(scanned)
        self.flagged_only.setVisible(scanned)
        self.flagged_only.setEnabled(scanned)

    def show_scan(self, scan: Scan) -> None:
        self.setVisible(scan.frame_count > 1)
        self.slider.gaps = tuple(gap.after for gap in scan.gaps)
        self.slider.blockSignals(True)
        self.slider.setRange(0, scan.frame_count - 1)
        self.slider.blockSignals(False)
        self.slider.setPageStep(max(1, scan.frame_count // 10))
        self.slider.update()
        # Fixed, so that a new number does not lay the window out again.
        size = self.fontMetrics().size(0, f" {scan.frame_count:,} / {scan.frame_count:,} ")
        self._count.setFixedSize(size)

    def show_position(self, index: int, playing: bool) -> None:
        self.slider.blockSignals(True)
        self.slider.setValue(index)
        self.slider.blockSignals(False)
        self.play.setChecked(playing)
        self._count.setText(f"{index + 1:,} / {self.slider.maximum() + 1:,}")
