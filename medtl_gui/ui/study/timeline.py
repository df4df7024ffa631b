"""The whole study at a glance: each frame's mean colour, a track for each class, and what has no answer."""

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPixmap, QResizeEvent
from PySide6.QtWidgets import QToolTip, QWidget

from medtl_gui.base.colours import MUTED, PANEL, WARNING
from medtl_gui.studies.wording import place
from medtl_gui.ui.study.overview import Overview
from medtl_gui.ui.study.tracks import Track
from medtl_gui.ui.widgets import to_image

_ROW = 12
_NAMES = 76
_SNAP = 4  # pixels within which a click finds a mark


class Timeline(QWidget):
    chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.gaps: tuple[int, ...] = ()  # frames after which slices are missing
        self.tracks: list[Track] = []
        self._overview: Overview | None = None
        self._drawn: QPixmap | None = None
        self._position = 0
        self.setAccessibleName("Timeline")
        self.setMouseTracking(True)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        font = self.font()
        font.setPixelSize(_ROW - 1)
        self.setFont(font)
        self.hide()

    def show_overview(self, overview: Overview | None) -> None:
        if overview is not self._overview:
            self._overview, self._drawn = overview, None
            self.tracks = overview.tracks.all if overview else []
            self.setFixedHeight(_ROW * (1 + len(self.tracks)) + 2)
            self.setVisible(overview is not None)
            self.update()

    def show_position(self, index: int) -> None:
        if index != self._position:
            self._position = index
            self.update()

    def x_of(self, frame: float) -> float:
        assert self._overview is not None
        return _NAMES + (self.width() - _NAMES) * (frame + 0.5) / len(self._overview.scores)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._drawn = None

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._overview:
            self._drawn = self._drawn or self._draw(self._overview)
            with QPainter(self) as painter:
                painter.drawPixmap(0, 0, self._drawn)
                x = round(self.x_of(self._position))
                painter.fillRect(x - 2, 0, 4, self.height(), QColor(0, 0, 0, 130))
                painter.fillRect(x - 1, 0, 2, self.height(), QColor("white"))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._overview and event.button() == Qt.MouseButton.LeftButton:
            self.chosen.emit(self._aimed_at(*event.position().toTuple()))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._overview:
            return
        if event.buttons() & Qt.MouseButton.LeftButton:
            self.chosen.emit(self._frame_at(event.position().x()))
        else:
            words = self._describe(self._aimed_at(*event.position().toTuple()))
            QToolTip.showText(event.globalPosition().toPoint(), words, self)

    def _frame_at(self, x: float) -> int:
        assert self._overview is not None
        count = len(self._overview.scores)
        return min(max(int((x - _NAMES) / (self.width() - _NAMES) * count), 0), count - 1)

    def _aimed_at(self, x: float, y: float) -> int:
        """A pixel holds dozens of frames, so beside a track's mark it is the strongest that is meant."""
        frame, row = self._frame_at(x), int(y // _ROW) - 1
        if not 0 <= row < len(self.tracks):
            return frame
        track, near = self.tracks[row], np.arange(self._frame_at(x - _SNAP), self._frame_at(x + _SNAP) + 1)
        marked = near[track.marks[near] > 0]
        return (
            int(marked[np.lexsort((abs(marked - frame), -track.values[marked]))[0]]) if len(marked) else frame
        )

    def _describe(self, frame: int) -> str:
        assert self._overview is not None
        seconds = self._overview.scores.seconds
        lacking = [kind for kind, mask in self._overview.unanswered.items() if mask[frame]]
        return ": ".join([place(frame, frame, None if seconds is None else seconds[frame]), *lacking])

    def _draw(self, overview: Overview) -> QPixmap:
        ratio = self.devicePixelRatioF()
        drawn = QPixmap(self.size() * ratio)
        drawn.setDevicePixelRatio(ratio)
        drawn.fill(QColor(PANEL))
        area = QRectF(_NAMES, 0, max(1, self.width() - _NAMES), _ROW * (1 + len(self.tracks)))
        pixels = overview.tracks.draw(round(area.width() * ratio), round(_ROW * ratio), round(ratio))
        with QPainter(drawn) as painter:
            painter.drawImage(area, to_image(pixels))
            for after in self.gaps:
                painter.fillRect(QRectF(self.x_of(after + 0.5) - 1.5, 0, 3, _ROW), QColor(WARNING))
            painter.setFont(self.font())
            names = [("Mean colour", MUTED), *((track.name, track.colour) for track in self.tracks)]
            for row, (name, colour) in enumerate(names):
                painter.setPen(QColor(colour))
                painter.drawText(
                    QRectF(0, row * _ROW - 1, _NAMES - 5, _ROW + 4),
                    Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter,
                    self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, _NAMES - 6),
                )
        return drawn
