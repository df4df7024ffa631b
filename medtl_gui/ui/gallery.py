"""Thumbnails of any number of images, read only as they scroll into view."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import (
    QAbstractListModel,
    QModelIndex,
    QObject,
    QPersistentModelIndex,
    QPoint,
    QRect,
    QSize,
    Qt,
    QTimer,
    Signal,
)
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractItemView, QListView

from medtl_gui.base.colours import MUTED, PANEL
from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.ui.widgets import to_image
from medtl_gui.ui.worker import Worker

if TYPE_CHECKING:
    from medtl_gui.imaging.scan import Frame

_CACHED = 600  # thumbnails; more than a screen shows
_BATCH = 12

Index = QModelIndex | QPersistentModelIndex
Reading = Callable[[Any], "Frame"]  # from a thumbnail's key; runs off the GUI thread


@dataclass(frozen=True)
class GalleryItem:
    path: Path
    frame: int = 0
    caption: str = ""  # up to two lines show; the tooltip has all of it


class Gallery(QListView):
    activated_image = Signal(object, int)  # path, frame: by double-click or Enter

    def __init__(self, side: int = 112, empty_text: str = "") -> None:
        super().__init__()
        self.empty_text = empty_text
        self._thumbnails = _Items(self, side)
        self.setModel(self._thumbnails)
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setUniformItemSizes(True)
        self.setLayoutMode(QListView.LayoutMode.Batched)
        self.setBatchSize(5000)
        self.setIconSize(QSize(side, side))
        self.setAccessibleName("Images")
        self.activated.connect(self._activate)

    @property
    def items(self) -> Sequence[GalleryItem]:
        return self._thumbnails.items

    def show_images(self, items: Sequence[GalleryItem]) -> None:
        lines = min(
            2, max((item.caption.count("\n") + 1 for item in islice(items, 100) if item.caption), default=0)
        )
        cell = self.iconSize() + QSize(20 if lines else 6, lines * self.fontMetrics().height() + 8)
        self.setGridSize(cell + QSize(2, 2))
        self._thumbnails.reset(items, cell)
        self.scrollToTop()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.items:
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(MUTED))
                painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, self.empty_text)

    def _activate(self, index: QModelIndex) -> None:
        item = self.items[index.row()]
        self.activated_image.emit(item.path, item.frame)


class _Items(QAbstractListModel):
    def __init__(self, view: QListView, side: int) -> None:
        super().__init__(view)
        self.items: Sequence[GalleryItem] = ()
        self._cell, self._thumbnails = QSize(), Thumbnails(view, side)

    def reset(self, items: Sequence[GalleryItem], cell: QSize) -> None:
        self.beginResetModel()
        self.items, self._cell = items, cell
        self._thumbnails.read_with(_read_file)
        self.endResetModel()

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.items)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        item = self.items[index.row()]
        if role == Qt.ItemDataRole.DisplayRole:
            return item.caption or None
        if role == Qt.ItemDataRole.SizeHintRole:
            return self._cell
        if role == Qt.ItemDataRole.ToolTipRole:
            return f"<p style='white-space: pre-wrap'>{escape(item.caption)}\n{escape(str(item.path))}</p>"
        if role == Qt.ItemDataRole.DecorationRole:
            return self._thumbnails.image((item.path, item.frame))
        return None


class Thumbnails(QObject):
    """A view asks only for what it paints, so each request is also the sign that an image is wanted."""

    def __init__(self, view: QAbstractItemView, side: int) -> None:
        super().__init__(view)
        self._view, self._side = view, side
        self._read: Reading = _read_file
        self._images: OrderedDict[object, QImage] = OrderedDict()
        self._wanted: dict[object, None] = {}
        self._waiting = _tile(side, 1)
        self._worker = Worker(self)
        self._worker.succeeded.connect(self._store)
        self._worker.cancelled.connect(self._load)
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._load)

    def read_with(self, read: Reading) -> None:
        """Forgets all that was read before."""
        self._read = read
        self._worker.cancel()
        self._wanted.clear()
        self._images.clear()

    def image(self, key: object) -> QImage:
        if key in self._images:
            self._images.move_to_end(key)
            return self._images[key]
        self._wanted[key] = None
        self._soon.start()
        return self._waiting

    def _load(self) -> None:
        if self._worker.busy or not self._wanted or not self._view.isVisible():
            return
        keys = list(self._wanted)[:_BATCH]
        self._wanted.clear()  # the repaint after this batch asks again for whatever is still in view
        read, side, ratio = self._read, self._side, self._view.devicePixelRatioF()
        self._worker.start(
            lambda progress: {key: _thumbnail(read, key, side, ratio, progress) for key in keys}
        )

    def _store(self, images: dict[object, QImage]) -> None:
        self._images.update(images)
        while len(self._images) > _CACHED:
            self._images.popitem(last=False)
        self._wanted.clear()
        self._view.viewport().update()


def _read_file(key: tuple[Path, int]) -> "Frame":
    from medtl_gui.imaging.opening import open_scan

    with open_scan(key[0]) as scan:
        return scan.frame(key[1])


def _tile(side: int, ratio: float) -> QImage:
    tile = QImage(round(side * ratio), round(side * ratio), QImage.Format.Format_RGB32)
    tile.fill(QColor(PANEL))
    tile.setDevicePixelRatio(ratio)
    return tile


def _thumbnail(read: Reading, key: object, side: int, ratio: float, progress: Progress) -> QImage:
    from medtl_gui.imaging.preprocessing import normalised_picture

    progress.check()
    tile = _tile(side, ratio)
    with QPainter(tile) as painter:
        try:
            frame = read(key)
        except MedTLError:
            painter.setPen(QColor(MUTED))
            painter.drawText(0, 0, side, side, Qt.AlignmentFlag.AlignCenter, "No picture")
        else:
            rows, columns = frame.pixels.shape[:2]
            size = QSize(columns, rows).scaled(side, side, Qt.AspectRatioMode.KeepAspectRatio)
            place = QRect(QPoint((side - size.width()) // 2, (side - size.height()) // 2), size)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(place, to_image(normalised_picture(frame, tile.width())))
    return tile
