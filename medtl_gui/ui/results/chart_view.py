"""Charts on screen. They are drawn off the GUI thread, and only once they come into view."""

from html import escape

from PySide6.QtCore import QEvent, QObject, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from medtl_gui.base.colours import BACKGROUND, MUTED, TEXT
from medtl_gui.base.progress import Progress
from medtl_gui.reports.items import PIXELS_PER_INCH, Chart, Matrix
from medtl_gui.ui.widgets import to_image
from medtl_gui.ui.worker import Worker

Request = tuple[Chart, int, int, float]  # width, height, and the screen's pixels to each of those
_SETTLING = 15  # milliseconds for Qt to finish a layout, which may bring a scroll bar
_STEPS = {Qt.Key.Key_Left: (0, -1), Qt.Key.Key_Right: (0, 1), Qt.Key.Key_Up: (-1, 0), Qt.Key.Key_Down: (1, 0)}


class Draughtsman(QObject):
    """Draws for one view after another. It outlives the views, so none has to wait for a thread to close."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._waiting: dict[ChartView, None] = {}
        self._current: tuple[ChartView, Request] | None = None
        self._held = False
        self._settling = QTimer(self, singleShot=True, interval=_SETTLING)
        self._settling.timeout.connect(self._next)
        self._worker = Worker(self)
        self._worker.succeeded.connect(self._deliver)
        self._worker.failed.connect(self._deliver)

    def ask(self, view: "ChartView") -> None:
        self._waiting[view] = None
        self._next()

    def hold(self) -> None:
        """Forget the views so far, and wait: a chart drawn before the page is laid out has the wrong size."""
        self._held = True
        self._waiting.clear()
        self._current = None
        self._worker.cancel()

    def resume(self) -> None:
        self._held = False
        self._settling.start()

    def _next(self) -> None:
        while self._waiting and not self._current and not self._held and not self._settling.isActive():
            view = next(iter(self._waiting))
            del self._waiting[view]
            if view.isVisible() and not view.up_to_date:
                self._start(view, view.request)

    def _start(self, view: "ChartView", request: Request) -> None:
        def draw(progress: Progress) -> tuple[QImage, QRectF]:
            from medtl_gui.reports.drawing import picture

            drawn = picture(*request, progress)
            return to_image(drawn.pixels), QRectF(*drawn.plot_area)

        self._current = view, request
        self._worker.start(draw)

    def _deliver(self, result: tuple[QImage, QRectF] | str) -> None:
        assert self._current is not None
        (view, request), self._current = self._current, None
        view.receive(request, result)
        self._next()


class ChartView(QWidget):
    drawn = Signal()

    def __init__(self, chart: Chart, draughtsman: Draughtsman) -> None:
        super().__init__()
        self.chart, self.image, self.problem = chart, QImage(), ""
        self._draughtsman = draughtsman
        self._shown: Request | None = None
        self._plot_area = QRectF()
        height = round(chart.height * PIXELS_PER_INCH)
        self.setMinimumSize(300, height)
        self.setMaximumHeight(2 * height)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAccessibleName(chart.title)
        self.setAccessibleDescription(chart.caption)

    @property
    def request(self) -> Request:
        return self.chart, self.width(), self.height(), self.devicePixelRatioF()

    @property
    def up_to_date(self) -> bool:
        return self._shown == self.request

    def receive(self, request: Request, result: tuple[QImage, QRectF] | str) -> None:
        self._shown = request
        if isinstance(result, str):
            self.image, self.problem = QImage(), result
        else:
            (self.image, self._plot_area), self.problem = result, ""
            self.image.setDevicePixelRatio(request[3])
        self.update()
        self.drawn.emit()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(BACKGROUND))
            if self.image.isNull():
                painter.setPen(QColor(MUTED))
                middle = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect(), middle, self.problem or "Drawing…")
            elif self.up_to_date:
                painter.drawImage(0, 0, self.image)
            else:
                painter.drawImage(self.rect(), self.image)
        if not self.up_to_date:
            self._draughtsman.ask(self)


class MatrixView(ChartView):
    """A confusion matrix whose cells open by a click, or by the arrow keys and Enter."""

    cell_opened = Signal(int, int)  # true class, predicted class

    def __init__(self, matrix: Matrix, draughtsman: Draughtsman) -> None:
        super().__init__(matrix, draughtsman)
        self._rows, self._size = matrix.as_table.rows, len(matrix.as_table.rows)
        self._cell: tuple[int, int] | None = None
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)

    def cell_rect(self, row: int, column: int) -> QRectF:
        area = self._plot_area
        width, height = area.width() * self.width() / self._size, area.height() * self.height() / self._size
        left, top = area.left() * self.width(), area.top() * self.height()
        return QRectF(left + column * width, top + row * height, width, height)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if cell := self._cell or ((0, 0) if self.hasFocus() else None):
            with QPainter(self) as painter:
                painter.setPen(QPen(QColor(TEXT), 2))
                painter.drawRect(self.cell_rect(*cell))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        corner = self.cell_rect(0, 0)
        if corner.isEmpty():
            return
        offset = event.position() - corner.topLeft()
        cell = int(offset.y() // corner.height()), int(offset.x() // corner.width())
        self._cell = cell if all(0 <= index < self._size for index in cell) else None
        self.setToolTip(self._about(*self._cell) if self._cell else "")
        self.setCursor(Qt.CursorShape.PointingHandCursor if self._cell else Qt.CursorShape.ArrowCursor)
        self.update()

    def _about(self, row: int, column: int) -> str:
        """With many classes, the names of the columns may be scrolled out of sight."""
        true, predicted, count = self._rows[row][0], self._rows[column][0], self._rows[row][column + 1]
        return f"<p style='white-space: pre'>{escape(f'{true}, predicted as {predicted}: {count}')}</p>"

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)
        if self._cell and event.button() == Qt.MouseButton.LeftButton:
            self.cell_opened.emit(*self._cell)

    def leaveEvent(self, event: QEvent) -> None:
        if not self.hasFocus():
            self._cell = None
            self.update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        row, column = self._cell or (0, 0)
        if event.key() in _STEPS:
            down, right = _STEPS[Qt.Key(event.key())]
            self._cell = (row + down) % self._size, (column + right) % self._size
            self.update()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self.cell_opened.emit(row, column)
        else:
            super().keyPressEvent(event)
