"""A curve that grows while training runs. Painted directly, as matplotlib would stall the window."""

import math

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from medtl_gui.base.colours import BACKGROUND, BORDER, MUTED, SERIES, TEXT
from medtl_gui.base.progress import Point

_AXIS_NAMES = {"Genetic search": "generation"}
_TITLES = {"Genetic search": "Genetic search: validation error"}


class LiveChart(QWidget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setMinimumSize(260, 200)
        self._name = name
        self.series: dict[str, list[tuple[float, float]]] = {}

    def add(self, point: Point) -> None:
        if (earlier := self.series.get(point.series)) and point.x <= earlier[-1][0]:
            self.clear()
        if math.isfinite(point.y):
            self.series.setdefault(point.series, []).append((point.x, point.y))
        self.update()

    def clear(self) -> None:
        self.series = {}
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(self.rect(), QColor(BACKGROUND))
            painter.setPen(QColor(TEXT))
            painter.drawText(14, 24, _TITLES.get(self._name, self._name))
            if self.series:
                self._plot(painter, QRectF(self.rect()).adjusted(54, 62, -20, -46))
            else:
                painter.setPen(QColor(MUTED))
                painter.drawText(self.rect(), Qt.AlignmentFlag.AlignCenter, "Waiting for the first steps")

    def _plot(self, painter: QPainter, area: QRectF) -> None:
        points = [point for curve in self.series.values() for point in curve]
        across = _ticks(max(x for x, _ in points), least_step=1)
        up = _ticks(1 if self._name == "Accuracy" else max(y for _, y in points), least_step=0.01)

        def place(x: float, y: float) -> QPointF:
            return area.bottomLeft() + QPointF(x / across[-1] * area.width(), -y / up[-1] * area.height())

        def write(text: str, centre: QPointF) -> None:
            painter.setPen(QColor(MUTED))
            painter.drawText(QRectF(-50, -10, 100, 20).translated(centre), Qt.AlignmentFlag.AlignCenter, text)

        for y in up:
            painter.setPen(QColor(BORDER))
            painter.drawLine(place(0, y), place(across[-1], y))
            write(self._worded(y, 0), place(0, y) - QPointF(26, 0))
        for x in across:
            write(f"{x:g}", place(x, 0) + QPointF(0, 13))
        write(_AXIS_NAMES.get(self._name, "epoch"), place(across[-1] / 2, 0) + QPointF(0, 31))
        left = 14
        for colour, (name, curve) in zip(SERIES, self.series.items(), strict=False):
            painter.setPen(QPen(QColor(colour), 2))
            painter.setBrush(QColor(colour))
            painter.drawPolyline([place(*point) for point in curve[:: 1 + len(curve) // 500]])
            painter.drawEllipse(place(*curve[-1]), 2.5, 2.5)
            key = f"{name} {self._worded(curve[-1][1], 1)}"
            painter.drawText(left, 44, key)
            left += painter.fontMetrics().horizontalAdvance(key) + 24

    def _worded(self, value: float, more_digits: int) -> str:
        return f"{value:.{2 + more_digits}f}" if self._name == "Loss" else f"{value:.{more_digits}%}"


def _ticks(highest: float, least_step: float) -> list[float]:
    """From 0 to at least `highest`, in at most five round steps."""
    rough = max(highest / 5, least_step)
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough - 1e-12)
    return [step * count for count in range(max(1, math.ceil(highest / step - 1e-9)) + 1)]
