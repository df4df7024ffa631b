"""Draws one pane: the picture, then the heat, then the words."""

from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen

from medtl_gui.base.colours import MUTED, TEXT, WARNING
from medtl_gui.imaging.geometry import opposite
from medtl_gui.imaging.overlay import heat_colours
from medtl_gui.imaging.scan import Frame
from medtl_gui.ui.viewer import captions
from medtl_gui.ui.viewer.camera import Pair
from medtl_gui.ui.viewer.rendering import Picture

_MARGIN = 6
_MEASURE = "#f0e442"
_FORMATS = {1: QImage.Format.Format_Grayscale8, 3: QImage.Format.Format_RGB888}
_LEGEND = heat_colours(np.linspace(0, 1, 64)[None], 1)
Ruler = tuple[Pair, Pair]


@dataclass(frozen=True, eq=False)
class Scene:
    title: str = ""
    frame: Frame | None = None
    picture: Picture | None = None
    heat: np.ndarray | None = None  # premultiplied RGBA over the whole picture
    message: str = ""  # in place of a picture
    alert: str = ""  # beside the title
    corners: tuple[list[str], ...] = ()
    rulers: list[Ruler] = field(default_factory=list)

    def looks_like(self, other: "Scene") -> bool:
        """Then its pane needs no repainting."""
        words = attrgetter("title", "message", "alert", "corners")
        return self.picture is other.picture and self.heat is other.heat and words(self) == words(other)


def paint_scene(painter: QPainter, scene: Scene, area: QRectF, place: QRectF, readout: str) -> None:
    painter.fillRect(area, Qt.GlobalColor.black)
    words = _Words(painter, area)
    if scene.picture and scene.frame:
        ratio = painter.device().devicePixelRatioF()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(
            place, _image(scene.picture.for_size(place.width() * ratio, place.height() * ratio))
        )
        if scene.heat is not None:
            painter.drawImage(place, _image(scene.heat))
            _paint_legend(words)
        _paint_geometry(words, scene.frame, place)
        _paint_rulers(words, scene.frame, scene.rulers, place)
    elif scene.message:
        painter.setPen(QColor(MUTED if scene.frame else WARNING))  # with no frame, the message is its fault
        painter.drawText(
            area.adjusted(24, 0, -24, 0),
            Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap,
            scene.message,
        )
    corners = list(scene.corners or ([], [], [], []))
    corners[3] = [readout, *corners[3], ""]  # the last line is the scale bar's
    for at, lines in enumerate(corners):
        words.corner(lines, right=at % 2 == 1, bottom=at > 1)


def _image(pixels: np.ndarray) -> QImage:
    """A view, not a copy: the scene keeps the pixels alive."""
    rows, columns = pixels.shape[:2]
    channels = pixels.size // (rows * columns)
    kind = _FORMATS.get(channels, QImage.Format.Format_RGBA8888_Premultiplied)
    return QImage(pixels.data, columns, rows, columns * channels, kind)


class _Words:
    """Text that can be read over any picture."""

    def __init__(self, painter: QPainter, area: QRectF) -> None:
        self.painter, self.area = painter, area
        self.metrics = painter.fontMetrics()
        self.line, self._ascent = self.metrics.height(), self.metrics.ascent()

    def write(
        self, text: str, x: float, top: float, align: float, colour: str = TEXT, plate: bool = False
    ) -> None:
        """`align` is 0, 0.5 or 1 for text that starts at, is centred on or ends at `x`."""
        if not text:
            return
        width = self.metrics.horizontalAdvance(text)
        left = x - align * width
        self.painter.fillRect(
            QRectF(left - 2, top, width + 4, self.line), QColor(0, 0, 0, 230 if plate else 170)
        )
        self.painter.setPen(QColor(colour))
        self.painter.drawText(QPointF(left, top + self._ascent), text)

    def corner(self, lines: list[str], right: bool, bottom: bool) -> None:
        x = self.area.right() - _MARGIN if right else _MARGIN
        top = self.area.bottom() - _MARGIN - self.line * len(lines) if bottom else _MARGIN
        room = int(self.area.width() / 2 - 4 * _MARGIN)
        for at, line in enumerate(lines):
            self.write(
                self.metrics.elidedText(line, Qt.TextElideMode.ElideMiddle, room),
                x,
                top + at * self.line,
                right,
            )


def _paint_geometry(words: _Words, frame: Frame, place: QRectF) -> None:
    area, painter = words.area, words.painter
    middle = area.center()
    if directions := frame.placement.directions() if frame.placement else frame.directions:
        right, bottom = directions
        left, top = map(opposite, directions)
        words.write(left, _MARGIN, middle.y() - words.line / 2, 0, _MEASURE)
        words.write(right, area.right() - _MARGIN, middle.y() - words.line / 2, 1, _MEASURE)
        words.write(top, middle.x(), _MARGIN, 0.5, _MEASURE)
        words.write(bottom, middle.x(), area.bottom() - _MARGIN - words.line, 0.5, _MEASURE)
    if bar := captions.scale_bar(frame, place.width(), area.width() / 3):
        end, level = area.right() - _MARGIN - 1, area.bottom() - _MARGIN + 2
        start = end - bar[0]
        words.write(bar[1], end - 5, level - words.line - 1, 1)
        lines = [QLineF(start, level, end, level), *(QLineF(x, level - 5, x, level) for x in (start, end))]
        _paint_lines(painter, lines, TEXT)


def _paint_rulers(words: _Words, frame: Frame, rulers: list[Ruler], place: QRectF) -> None:
    words.painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for ruler in rulers:
        start, end = (place.topLeft() + QPointF(x * place.width(), y * place.height()) for x, y in ruler)
        _paint_lines(words.painter, [QLineF(start, end)], _MEASURE)
        for point in (start, end):
            words.painter.drawEllipse(point, 2, 2)
        leftwards = end.x() > words.area.center().x()
        words.write(captions.length(frame, *ruler), end.x(), end.y() + 8, leftwards, _MEASURE, plate=True)
    words.painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)


def _paint_lines(painter: QPainter, lines: list[QLineF], colour: str) -> None:
    for pen in (QPen(QColor("black"), 3), QPen(QColor(colour), 1)):
        painter.setPen(pen)
        painter.drawLines(lines)


def _paint_legend(words: _Words) -> None:
    bar = QRectF(_MARGIN, words.area.bottom() - _MARGIN - 6, 110, 6)
    words.painter.fillRect(bar, Qt.GlobalColor.black)
    words.painter.drawImage(bar, _image(_LEGEND))
    words.write("weak", bar.left(), bar.top() - words.line - 1, 0)
    words.write("strong", bar.right(), bar.top() - words.line - 1, 1)
