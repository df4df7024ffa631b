"""One pane: it draws the scene that it is given, and turns the mouse into requests."""

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from medtl_gui.base.colours import ACCENT, BORDER, PANEL, TEXT, WARNING
from medtl_gui.ui.viewer import captions
from medtl_gui.ui.viewer.camera import Camera, Pair
from medtl_gui.ui.viewer.painting import Scene, paint_scene

_NOTCH = 120  # Qt's wheel units
_DRAG = 300  # pixels that double the zoom or the window's width
_CLICK = 4  # pixels that a hand moves without meaning to


class Pane(QWidget):
    windowed = Signal(float, float)  # as `Window.dragged` takes them
    stepped = Signal(int)
    moved = Signal()  # the camera
    measured = Signal(object, bool)  # a Ruler, and whether it is a new one
    maximised = Signal()

    def __init__(self, name: str, camera: Camera) -> None:
        super().__init__()
        self.name, self.scene = name, Scene(name)
        self.measuring = False
        self._camera = camera
        self._pressed = self._last = QPointF()
        self._anchor: Pair = (0.5, 0.5)  # the picture point that was pressed
        self._dragging = False
        self._hover: QPointF | None = None
        self._wheel = 0
        self.setAccessibleName(f"{name} pane")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMouseTracking(True)
        self.setMinimumSize(160, 160)
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * 0.92)
        self.setFont(font)
        self._header = self.fontMetrics().height() + 6

    def show_scene(self, scene: Scene) -> None:
        before, self.scene = self.scene, scene
        if not scene.looks_like(before):
            self.update()

    def picture_rect(self) -> QRectF:
        """Where the whole picture lies, in this widget."""
        extent = captions.extent(self.scene.frame) if self.scene.frame else (1, 1)
        return QRectF(*self._camera.place(extent, self._area().size().toTuple())).translated(0, self._header)

    def readout(self) -> str:
        if self._hover is None or not (self.scene.frame and self.scene.picture):
            return ""
        return captions.readout(self.scene.frame, self._point(self._hover))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._paint_header(painter)
            painter.translate(0, self._header)
            painter.setClipRect(self._area())
            paint_scene(
                painter,
                self.scene,
                self._area(),
                self.picture_rect().translated(0, -self._header),
                self.readout(),
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed = self._last = event.position()
        self._anchor, self._dragging = self._point(self._pressed), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._hover = position = event.position()
        self.update()
        buttons, first = event.buttons(), not self._dragging
        if not buttons or (first and (position - self._pressed).manhattanLength() < _CLICK):
            return
        shift, self._last, self._dragging = position - self._last, position, True
        if buttons & Qt.MouseButton.MiddleButton or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            place = self.picture_rect()
            self._camera.pan(shift.x() / place.width(), shift.y() / place.height())
            self.moved.emit()
        elif buttons & Qt.MouseButton.RightButton:
            self._camera.zoom_by(2 ** (-2 * shift.y() / _DRAG), self._anchor)
            self.moved.emit()
        elif self.measuring:
            self.measured.emit((self._anchor, self._point(position)), first)
        else:
            self.windowed.emit(shift.x() / _DRAG, shift.y() / _DRAG)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
        if event.button() == Qt.MouseButton.LeftButton:
            self.maximised.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn = event.angleDelta().y()
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._camera.zoom_by(1.2 ** (turn / _NOTCH), self._point(event.position()))
            self.moved.emit()
            return
        self._wheel += turn  # a touchpad sends a notch in many small parts
        if notches := int(self._wheel / _NOTCH):
            self._wheel -= notches * _NOTCH
            self.stepped.emit(-notches)

    def leaveEvent(self, event: QEvent) -> None:
        self._hover = None
        self.update()

    def _paint_header(self, painter: QPainter) -> None:
        header = QRectF(0, 0, self.width(), self._header)
        painter.fillRect(header, QColor(ACCENT if self.hasFocus() else BORDER))
        painter.fillRect(header.adjusted(0, 0, 0, -1), QColor(PANEL))
        header.adjust(6, 0, -6, 0)
        metrics, middle = self.fontMetrics(), Qt.AlignmentFlag.AlignVCenter
        painter.setPen(QColor(WARNING))
        painter.drawText(header, middle | Qt.AlignmentFlag.AlignRight, self.scene.alert)
        room = int(header.width()) - metrics.horizontalAdvance(self.scene.alert)
        painter.setPen(QColor(TEXT))
        painter.drawText(
            header, middle, metrics.elidedText(self.scene.title, Qt.TextElideMode.ElideRight, room)
        )

    def _area(self) -> QRectF:
        return QRectF(0, 0, self.width(), self.height() - self._header)

    def _point(self, position: QPointF) -> Pair:
        place = self.picture_rect()
        return (position.x() - place.left()) / place.width(), (position.y() - place.top()) / place.height()
