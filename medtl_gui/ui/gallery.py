"""Thumbnails of any number of images, read only as they scroll into view."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from itertools import islice
from pathlib import Path

from PySide6.QtCore import (
    QAbstractListModel,
    QModelIndex,
    QPersistentModelIndex,
    QPoint,
    QRect,
    QSize,
    Qt,
    QTimer,
    Signal,
)
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QListView

from medtl_gui.base.colours import MUTED, PANEL
from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.ui.widgets import to_image
from medtl_gui.ui.worker import Worker

_CACHED = 600  # thumbnails; more than a screen shows
_BATCH = 12

Index = QModelIndex | QPersistentModelIndex
Key = tuple[Path, int]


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
        self._thumbnails = _Thumbnails(self, side)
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


class _Thumbnails(QAbstractListModel):
    """A view asks only for what it paints, so each request is also the sign that an image is wanted."""

    def __init__(self, view: QListView, side: int) -> None:
        super().__init__(view)
        self.items: Sequence[GalleryItem] = ()
        self._view, self._side, self._cell = view, side, QSize()
        self._images: OrderedDict[Key, QImage] = OrderedDict()
        self._wanted: dict[Key, None] = {}
        self._waiting = _tile(side, 1)
        self._worker = Worker(self)
        self._worker.succeeded.connect(self._store)
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._load)

    def reset(self, items: Sequence[GalleryItem], cell: QSize) -> None:
        self.beginResetModel()
        self.items, self._cell = items, cell
        self._wanted.clear()
        self._images.clear()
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
            key = (item.path, item.frame)
            if key in self._images:
                self._images.move_to_end(key)
                return self._images[key]
            self._wanted[key] = None
            self._soon.start()
            return self._waiting
        return None

    def _load(self) -> None:
        if self._worker.busy or not self._wanted or not self._view.isVisible():
            return
        keys = list(self._wanted)[:_BATCH]
        self._wanted.clear()  # the repaint after this batch asks again for whatever is still in view
        side, ratio = self._side, self._view.devicePixelRatioF()
        self._worker.start(lambda progress: {key: _thumbnail(*key, side, ratio, progress) for key in keys})

    def _store(self, images: dict[Key, QImage]) -> None:
        self._images.update(images)
        while len(self._images) > _CACHED:
            self._images.popitem(last=False)
        self._wanted.clear()
        self._view.viewport().update()


def _tile(side: int, ratio: float) -> QImage:
    tile = QImage(round(side * ratio), round(side * ratio), QImage.Format.Format_RGB32)
    tile.fill(QColor(PANEL))
    tile.setDevicePixelRatio(ratio)
    return tile


def _thumbnail(path: Path, index: int, side: int, ratio: float, progress: Progress) -> QImage:
    from medtl_gui.imaging.opening import open_scan
    from medtl_gui.imaging.preprocessing import normalised_picture

    progress.check()
    tile = _tile(side, ratio)
    with QPainter(tile) as painter:
        try:
            with open_scan(path) as scan:
                frame = scan.frame(index)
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
