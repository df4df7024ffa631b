"""The studies and series that were opened, with thumbnails."""

from collections import Counter
from functools import partial

import cv2
import numpy as np
from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QPaintEvent, QPixmap, QShowEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QStyledItemDelegate, QStyleOptionViewItem

from medtl_gui.base.colours import ACCENT
from medtl_gui.base.progress import Progress
from medtl_gui.imaging.catalogue import Series
from medtl_gui.imaging.scan import Details, Frame
from medtl_gui.imaging.windowing import display_picture
from medtl_gui.ui.viewer.captions import extent
from medtl_gui.ui.viewer.controls import named
from medtl_gui.ui.viewer.settings import Settings
from medtl_gui.ui.widgets import to_image
from medtl_gui.ui.worker import Worker

_THUMBNAIL = 96
_WIDTH = 156
_NUMBER = Qt.ItemDataRole.UserRole  # of an item's series; a heading has none


class _PictureAbove(QStyledItemDelegate):
    def initStyleOption(self, option: QStyleOptionViewItem, index: object) -> None:
        super().initStyleOption(option, index)  # type: ignore[arg-type]
        option.decorationPosition = QStyleOptionViewItem.Position.Top
        option.decorationAlignment = option.displayAlignment = Qt.AlignmentFlag.AlignCenter


class SeriesList(QListWidget):
    chosen = Signal(object)  # a Series

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        named(self, "Studies and series").setToolTip("")
        self.setFixedWidth(_WIDTH)
        self.setIconSize(QSize(_THUMBNAIL, _THUMBNAIL))
        self.setItemDelegate(_PictureAbove(self))
        self.setSpacing(2)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        if not settings.series_list:
            self.hide()
        self.series: list[Series] = []
        self._settings = settings
        self._items: list[QListWidgetItem] = []
        self._headings: list[tuple[QListWidgetItem, Series]] = []
        self._undrawn: set[int] = set()
        self._drawing = False
        self._drawer = Worker(self)
        self._drawer.succeeded.connect(self._take_thumbnail)
        self._drawer.failed.connect(self._draw_next)  # the series says why when it is opened
        self._drawer.cancelled.connect(self.viewport().update)
        self.currentItemChanged.connect(self._choose)

    def show_series(self, series: list[Series], current: Series) -> None:
        self._drawer.cancel()
        self.blockSignals(True)
        self.clear()
        self.series, self._items, self._headings = series, [], []
        blank = QPixmap(_THUMBNAIL, _THUMBNAIL)
        blank.fill(Qt.GlobalColor.black)
        study = None
        for at, each in enumerate(series):
            before, study = study, (each.details.patient, each.details.study)
            if study != before and (any(study) or self._headings):
                heading = QListWidgetItem(self)
                heading.setFlags(Qt.ItemFlag.NoItemFlags)
                heading.setForeground(QColor(ACCENT))
                self._headings.append((heading, each))
            self._items.append(QListWidgetItem(QIcon(blank), "", self))
            self._items[-1].setData(_NUMBER, at)
        self._undrawn, self._drawing = set(range(len(series))), False
        self.write_names()
        self.mark(current)

    def mark(self, current: Series) -> None:
        self.blockSignals(True)
        self.setCurrentItem(self._items[self.series.index(current)])
        self.blockSignals(False)

    def step(self, by: int) -> None:
        at = self.currentItem().data(_NUMBER) + by
        self.setCurrentItem(self._items[min(max(at, 0), len(self._items) - 1)])

    def write_names(self) -> None:
        hidden = self._settings.hide_patient
        for number, (heading, each) in enumerate(self._headings, 1):
            lines = [*each.details.patient[:1], *each.details.study[:2]]
            heading.setText(f"Study {number}" if hidden else "\n".join(lines) or "Other files")
        # The echoes or time points of one series share its name.
        parts = Counter(each.details for each in self.series if each.details.number)
        seen: Counter[Details] = Counter()
        for number, (item, each) in enumerate(zip(self._items, self.series, strict=True), 1):
            numbered = hidden or (each.kind == "DICOM" and each.frames > 1)
            name = each.details.series or (
                f"Series {each.details.number or number}" if numbered else each.path.name
            )
            count = f"{each.frames:,} image{'' if each.frames == 1 else 's'}" if each.frames else each.kind
            seen[each.details] += 1
            if parts[each.details] > 1:
                name += f"\nPart {seen[each.details]} of {parts[each.details]}"
            item.setText(f"{name}\n{' · '.join(filter(None, (each.details.modality, count)))}")

    def draw_thumbnails_after(self, current: Series, frame: Frame | None) -> None:
        """Called once a picture is up. Its frame is borrowed, to spare opening a long video twice."""
        if not self._drawing:
            self._drawing = True
            if frame:
                self._undrawn.remove(at := self.series.index(current))
                self._drawer.start(lambda _: (at, _thumbnail(frame)))
            self.viewport().update()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.scrollTo(self.currentIndex())

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        self._draw_next()

    def _draw_next(self) -> None:
        """Only what is in sight: a folder can hold thousands of series."""
        if not (self._drawing and self.isVisible()) or self._drawer.busy:
            return
        for top in range(0, self.viewport().height(), self.fontMetrics().height()):
            item = self.itemAt(self.viewport().width() // 2, top)
            if item and (at := item.data(_NUMBER)) in self._undrawn:
                self._undrawn.remove(at)
                self._drawer.start(partial(_series_thumbnail, at, self.series[at]))
                return

    def _take_thumbnail(self, result: tuple[int, np.ndarray]) -> None:
        pixmap = QPixmap.fromImage(to_image(result[1]))
        icon = QIcon(pixmap)
        icon.addPixmap(pixmap, QIcon.Mode.Selected)  # untinted
        self._items[result[0]].setIcon(icon)
        self._draw_next()

    def _choose(self, item: QListWidgetItem | None) -> None:
        if item and (at := item.data(_NUMBER)) is not None:
            self.chosen.emit(self.series[at])


def _series_thumbnail(at: int, series: Series, progress: Progress) -> tuple[int, np.ndarray]:
    with series.open(progress) as scan:
        return at, _thumbnail(scan.frame(scan.frame_count // 2))


def _thumbnail(frame: Frame) -> np.ndarray:
    """Square, and twice the size shown for high-DPI screens."""
    side, sides = 2 * _THUMBNAIL, extent(frame)
    width, height = (max(1, round(side * each / max(sides))) for each in sides)
    small = cv2.resize(display_picture(frame), (width, height), interpolation=cv2.INTER_AREA)
    top, left = (side - height) // 2, (side - width) // 2
    return cv2.copyMakeBorder(small, top, side - height - top, left, side - width - left, cv2.BORDER_CONSTANT)
