"""Each class of a cohort as a line of counts above a strip of thumbnails."""

from collections import defaultdict

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QVBoxLayout, QWidget

from medtl_gui.base.wording import listed
from medtl_gui.cohorts.cohort import Cohort, Sample, images_and_patients
from medtl_gui.ui.gallery import Gallery, GalleryItem
from medtl_gui.ui.widgets import label

_SIDE = 68
_STRIPS = 30
_THUMBNAILS = 24
_STRIDE = 0.618  # steps of the golden ratio sample a class evenly, however few of them fit on the screen


class ClassStrips(QScrollArea):
    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setAccessibleName("Classes")
        self._strips: list[_Strip] = []  # reused, because a gallery must outlive the job that fills it
        self._more = label(role="muted")
        content = QWidget()
        self._column = QVBoxLayout(content)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.addWidget(self._more)
        self._column.addStretch(1)
        self.setWidget(content)

    def show_cohort(self, cohort: Cohort) -> None:
        by_class = defaultdict(list)
        for sample in cohort.samples:
            by_class[sample.label].append(sample)
        names = sorted(by_class)
        while len(self._strips) < min(len(names), _STRIPS):
            self._strips.append(_Strip())
            self._column.insertWidget(len(self._strips) - 1, self._strips[-1])
        for index, strip in enumerate(self._strips):
            strip.setVisible(index < len(names))
            if index < len(names):
                strip.show_class(names[index], by_class[names[index]])
        rest = [f"{name} ({len(by_class[name]):,})" for name in names[_STRIPS:]]
        self._more.setText(f"Also {listed(rest, 40)}." if rest else "")


class _Strip(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._heading = label()
        self._gallery = Gallery(_SIDE)
        self._gallery.setFixedHeight(_SIDE + 10)
        self._gallery.setFrameShape(QFrame.Shape.NoFrame)
        self._gallery.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._gallery.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._gallery.setSelectionMode(Gallery.SelectionMode.NoSelection)
        self._gallery.setWrapping(False)
        self._gallery.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addWidget(self._heading)
        layout.addWidget(self._gallery)

    def show_class(self, name: str, samples: list[Sample]) -> None:
        self._heading.setText(f"{name}: {images_and_patients(samples)}")
        spread = dict.fromkeys(int(step * _STRIDE % 1 * len(samples)) for step in range(2 * _THUMBNAILS))
        items = [GalleryItem(samples[row].path, samples[row].frame) for row in list(spread)[:_THUMBNAILS]]
        if items != self._gallery.items:
            self._gallery.show_images(items)
