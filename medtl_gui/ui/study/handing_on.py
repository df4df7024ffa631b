"""The dialog that hands a reading on: as a PDF, as DICOM objects, or as a picture."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QCheckBox, QDialog, QGridLayout, QHBoxLayout, QVBoxLayout, QWidget

from medtl_gui.base.progress import Event, Note, Progress
from medtl_gui.base.wording import counted
from medtl_gui.imaging.kinds import is_dicom
from medtl_gui.imaging.scan import Scan
from medtl_gui.imaging.windowing import Window
from medtl_gui.studies.codes import case_code
from medtl_gui.studies.patient_details import names_in_pixels
from medtl_gui.studies.still_writing import still_writing
from medtl_gui.ui.save_dialogs import PDF_KIND, PNG_KIND, ask_where
from medtl_gui.ui.widgets import StepBar, button, label
from medtl_gui.ui.worker import Worker

if TYPE_CHECKING:
    from medtl_gui.models.model import Model
    from medtl_gui.reports.reading.handover import Handover
    from medtl_gui.studies.review import Review
    from medtl_gui.studies.scores import Scores

_PDF = "Findings, your decisions and notes, key images, and the model’s identity."
_DICOM = (
    "The overlays and a structured report, to send to a PACS. They join the patient’s own study, so they "
    "always carry the patient’s name and id."
)
_PNG = "The viewer’s picture as it is now."
_NO_MODEL = "Choose a model in the viewer first."
_IN_PIXELS = (
    "This file may have the patient’s details written in its pixels. Its images go into a report or a "
    "picture only if you include patient details."
)
_WRITING = (
    "The recorder has written on these images. A report covers the writing, and a picture is saved only "
    "if you include patient details."
)
_UNSEEN = "MedTL may miss a name that is written in the image itself: look before you share."


@dataclass(frozen=True)
class _Facts:
    code: str
    dicom: bool
    caution: str  # where the images themselves may name the patient


class HandOnDialog(QDialog):
    """`picture` gives the viewer's panes, with the patient's details hidden if it is passed True.

    `asked` is false while a model for chosen slices has not been asked about `frame`.
    """

    saved = Signal(object)  # the paths

    def __init__(
        self,
        parent: QWidget,
        *,
        scan: Scan,
        model: "Model | None",
        scores: "Scores | None",
        review: "Review | None",
        frame: int,
        window: Window | None,
        picture: Callable[[bool], QImage],
        asked: bool = True,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Hand on")
        self._scan, self._model, self._picture = scan, model, picture
        self._reading = (scores, review, frame, window, asked)
        self._facts: _Facts | None = None
        self._notes: list[str] = []
        self._closing = False
        self.pdf = button("PDF &report…", partial(self._ask, "report", PDF_KIND, self.save_pdf), "primary")
        self.dicom = button("&DICOM…", partial(self._ask, "DICOM objects", {}, self.save_dicom))
        self.png = button("&Picture…", partial(self._ask, "picture", PNG_KIND, self.save_png))
        self.identify = QCheckBox("&Include patient details in the report and the picture")
        self.privacy, self.outcome, self._about_dicom = label(role="muted"), label(), label(_DICOM, "muted")
        self.partial, self._steps = (
            label(_partial(scan, scores, asked) if model else "", "warning"),
            StepBar(),
        )
        self._close = button("Close", self.reject)
        self._lay_out()

        self._looker, self._writer = Worker(self), Worker(self)
        self._looker.succeeded.connect(self._know)
        self._looker.failed.connect(self._settle)
        self._writer.reported.connect(self._report)
        self._writer.succeeded.connect(self._written)
        self._writer.failed.connect(lambda message: self._settle(f"Nothing was saved. {message}"))
        for worker in (self._looker, self._writer):
            worker.cancelled.connect(lambda: self._settle("Stopped. Nothing was saved."))
        self.identify.toggled.connect(lambda: self._settle(self.outcome.text()))
        self._looker.start(lambda _: _look(scan))
        self._settle()

    def save_pdf(self, target: Path) -> None:
        identify = self.identify.isChecked()

        def job(progress: Progress) -> list[Path]:
            from medtl_gui.reports.reading.study_report import write_study_report

            write_study_report(self._gather(), target, progress, identify)
            return [target]

        self._write(job)

    def save_dicom(self, folder: Path) -> None:
        def job(progress: Progress) -> list[Path]:
            from medtl_gui.reports.reading.dicom_export import write_dicom

            return write_dicom(self._gather(), folder, progress)

        self._write(job)

    def save_png(self, target: Path) -> None:
        identify = self.identify.isChecked()
        image = self._picture(not identify).convertToFormat(QImage.Format.Format_RGB888)

        def job(_: Progress) -> list[Path]:
            from medtl_gui.reports.reading.screen_picture import write_picture

            rows = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1)
            pixels = rows[:, : 3 * image.width()].reshape(image.height(), -1, 3)
            write_picture(pixels, self._scan, self._model, target, identify)
            return [target]

        self._write(job)

    def reject(self) -> None:
        """Stops a save that is under way; else closes, once no job is left that would outlive the dialog."""
        if self._writer.busy:
            self._writer.cancel()
            return
        self._closing = True
        self._looker.cancel()
        super().reject()
        self._settle()

    def _lay_out(self) -> None:
        choices = QGridLayout()
        choices.setVerticalSpacing(14)
        choices.setHorizontalSpacing(14)
        choices.setColumnStretch(1, 1)
        about = (label(_PDF if self._model else _NO_MODEL, "muted"), self._about_dicom, label(_PNG, "muted"))
        for row, (action, words) in enumerate(zip((self.pdf, self.dicom, self.png), about, strict=True)):
            choices.addWidget(action, row, 0)
            choices.addWidget(words, row, 1)
        foot = QHBoxLayout()
        foot.addWidget(self._steps, 1)
        foot.addWidget(self.outcome, 1)
        foot.addWidget(self._close, 0, Qt.AlignmentFlag.AlignBottom)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(18, 16, 18, 14)
        layout.setSpacing(12)
        layout.addWidget(label("Hand this study on", "title"))
        layout.addWidget(self.partial)
        self.partial.setVisible(bool(self.partial.text()))
        layout.addLayout(choices)
        layout.addWidget(self.identify)
        layout.addWidget(self.privacy)
        layout.addStretch()
        layout.addLayout(foot)
        self.resize(640, 360)

    def _gather(self) -> "Handover":
        from medtl_gui.reports.reading.handover import gather

        assert self._model is not None
        return gather(self._scan, self._model, *self._reading)

    def _ask(self, what: str, kinds: dict[str, str], save: Callable[[Path], None]) -> None:
        assert self._facts is not None
        ask_where(self, f"Save the {what}", f"{self._facts.code}-{what}", kinds, save)

    def _know(self, facts: _Facts) -> None:
        self._facts = facts
        if not facts.dicom:
            self._about_dicom.setText("Only for a study that was opened from DICOM files.")
        elif not self._model:
            self._about_dicom.setText(_NO_MODEL)
        named = f"Without them, the study goes by its case code, {facts.code}."
        self.privacy.setText(f"{named} {facts.caution or _UNSEEN}")
        self._settle()
        (self.pdf if self._model else self.png).setFocus()

    def _write(self, job: Callable[[Progress], list[Path]]) -> None:
        self._notes = []
        self._steps.stage.setText("Saving…")
        self._writer.start(job)
        self._settle()

    def _report(self, event: Event) -> None:
        self._steps.show_event(event)
        if isinstance(event, Note):
            self._notes.append(event.text)

    def _written(self, paths: list[Path]) -> None:
        what = str(paths[0]) if len(paths) == 1 else f"{counted(len(paths), 'file')} in {paths[0].parent}"
        self._settle(" ".join([f"Saved {what}.", *self._notes]))
        self.saved.emit(paths)

    def _settle(self, outcome: str = "") -> None:
        facts, writing = self._facts, self._writer.busy
        if self._closing and not self._looker.busy:
            self.deleteLater()
        ready = facts if not writing else None
        self.pdf.setEnabled(bool(ready and self._model))
        self.dicom.setEnabled(bool(ready and ready.dicom and self._model))
        self.png.setEnabled(bool(ready and (self.identify.isChecked() or not ready.caution)))
        self._close.setText("Stop" if writing else "Close")
        self._steps.setVisible(writing)
        self.outcome.setVisible(not writing)
        self.outcome.setText(outcome)


def _look(scan: Scan) -> _Facts:
    first = scan.files()[0]
    caution = _IN_PIXELS if names_in_pixels(scan) else "" if still_writing(scan) is None else _WRITING
    return _Facts(case_code(first), is_dicom(first), caution)


def _partial(scan: Scan, scores: "Scores | None", asked: bool) -> str:
    if scan.frame_count == 1 or (scores and scores.complete):
        return ""
    if scores and scores.done:
        return f"Only {scores.done:,} of {len(scores):,} images have been scanned. The report will say so."
    covered = "the image on show and your decisions" if asked else "your decisions"
    return f"This study has not been scanned, so the report covers only {covered}."
