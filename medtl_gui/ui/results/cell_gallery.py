"""The images behind one cell of a confusion matrix."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QDialog, QVBoxLayout, QWidget

from medtl_gui.base.wording import counted
from medtl_gui.ui.gallery import Gallery, GalleryItem
from medtl_gui.ui.widgets import label
from medtl_gui.ui.worker import Worker

if TYPE_CHECKING:
    from medtl_gui.experiments.result_data import Results


class CellGallery(QDialog):
    """Not modal, so that one image after another can be opened in Read."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Test images")
        self.resize(720, 520)
        self.gallery = Gallery(empty_text="No test image fell in this cell.")
        self.heading, self.remark = label(role="heading"), label(role="muted")
        layout = QVBoxLayout(self)
        for widget in (self.heading, self.remark, self.gallery):
            layout.addWidget(widget)
        self._worker = Worker(self)
        self._worker.succeeded.connect(self._show_images)
        self._worker.failed.connect(self.remark.setText)

    def open_cell(self, results: "Results", true: int, predicted: int) -> None:
        self._worker.start(lambda _progress: _cell(results, true, predicted))

    def _show_images(self, cell: tuple[str, str, list[GalleryItem]]) -> None:
        heading, remark, items = cell
        self.heading.setText(heading)
        self.remark.setText(remark)
        self.gallery.show_images(items)
        self.show()
        self.raise_()
        self.activateWindow()


def _cell(results: "Results", true: int, predicted: int) -> tuple[str, str, list[GalleryItem]]:
    part, images = results.shown_test, results.images
    (rows,) = ((part.answers.truth == true) & (part.answers.predicted[0] == predicted)).nonzero()
    sureness = part.answers.probabilities[0, rows, predicted]
    sliced = images.frames.any()  # frames are then numbered as in Read
    items = [
        GalleryItem(
            images.path(sample),
            int(images.frames[sample]),
            " · ".join(filter(None, [f"{sure:.0%}", images.patients[sample]]))
            + f"\n{images.path(sample).name}"
            + (f" · {images.frames[sample] + 1}" if sliced else ""),
        )
        for sure, sample in sorted(
            zip(sureness.tolist(), part.samples[rows].tolist(), strict=True), reverse=True
        )
    ]
    verdict = "rightly classified" if true == predicted else f"taken for {results.classes[predicted]}"
    patients = images.patients_among(part.samples[rows])
    heading = f"{results.classes[true]}, {verdict}: {counted(len(items), 'image')}"
    heading += f" of {counted(patients, 'patient')}" if patients else ""
    remark = "The model’s surest first. Double-click an image, or press Enter, to open it in Read."
    if items and not items[0].path.exists():
        remark = f"The images are no longer in {images.folder}. Put them back there to see them."
    return heading, remark, items
