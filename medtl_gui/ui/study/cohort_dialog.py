"""Exports the images that the reader has labelled, for the wizard to train on."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QVBoxLayout,
    QWidget,
)

from medtl_gui.base.paths import user_path
from medtl_gui.base.progress import Progress
from medtl_gui.imaging.scan import Scan
from medtl_gui.studies.decisions import judged_frames
from medtl_gui.studies.review import Review
from medtl_gui.ui.viewer.settings import Settings
from medtl_gui.ui.widgets import StepBar, button, label
from medtl_gui.ui.worker import Worker, stop_workers

if TYPE_CHECKING:
    from medtl_gui.studies.reviewed_cohort import Exported

_FEWEST_PATIENTS = 3  # of a class: one each to train, validate and test on
_UNSEEN = (
    "Without them, the patient goes by a code. MedTL may miss a name that is written in the image itself: "
    "look before you share."
)


class CohortDialog(QDialog):
    train_requested = Signal(object)  # the folder

    def __init__(
        self,
        parent: QWidget,
        settings: Settings,
        stored: Scan,
        scan: Scan,
        key: str,
        review: Review,
        healthy: str,
    ) -> None:
        """`scan` is `stored` in the plane that was read. `healthy` is the one healthy class, if any."""
        super().__init__(parent)
        self.setWindowTitle("Export for retraining")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(560)
        self._settings, self._stored, self._scan, self._key = settings, stored, scan, key
        self._review, self._healthy = review, healthy
        dismissed = len(judged_frames(review.decisions, healthy)) - len(judged_frames(review.decisions))
        self.summary, self.outcome = label(role="heading"), label()
        words = f"The {dismissed:,} dismissed {'image is' if dismissed == 1 else 'images are'} {healthy}"
        self.dismissed = QCheckBox(
            f"{words}: export {'it' if dismissed == 1 else 'them'} too".replace("&", "&&")
        )
        self.folder = QLineEdit(settings.cohort or str(user_path("reviewed images")))
        self.patient = QLineEdit(placeholderText="Optional: the same ID for every study of one patient")
        self.identify = QCheckBox("Include patient details: the name, the ID and the source file")
        self.export = button("Export", self._export, "primary")
        self.train = button("Train on this folder…", self._train)
        self._steps, self._worker = StepBar(), Worker(self)
        self._lay_out()
        self.dismissed.setVisible(dismissed > 0)
        for part in (self._steps, self.train, self.outcome):
            part.hide()
        self.dismissed.toggled.connect(self._summarise)
        self._worker.reported.connect(self._steps.show_event)
        self._worker.succeeded.connect(self._exported)
        self._worker.failed.connect(lambda message: self._say(message, "warning"))
        self._summarise()

    def done(self, result: int) -> None:
        stop_workers(self)
        super().done(result)

    def _labels(self) -> dict[int, str]:
        return judged_frames(self._review.decisions, self._healthy if self.dismissed.isChecked() else "")

    def _summarise(self) -> None:
        counts = Counter(self._labels().values())
        listed = ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items()))
        self.summary.setText(
            f"Your labelled images: {listed}"
            if counts
            else "No image is labelled yet: confirm or correct some first."
        )

    def _browse(self) -> None:
        if name := QFileDialog.getExistingDirectory(
            self, "Folder for the labelled images", self.folder.text()
        ):
            self.folder.setText(name)

    def _export(self) -> None:
        folder = Path(self.folder.text().strip().strip('"')).expanduser()
        if not folder.is_absolute():
            self._say("Choose the folder with Browse, or type its whole path.", "warning")
            return
        stored, scan, key, labels = self._stored, self._scan, self._key, self._labels()
        typed, identify = self.patient.text(), self.identify.isChecked()

        def job(progress: Progress) -> tuple[Path, "Exported"]:
            from medtl_gui.studies.reviewed_cohort import export_cohort, patient_of

            patient = patient_of(stored, typed, progress)
            return folder, export_cohort(scan, key, labels, patient, folder, progress, identify)

        self.export.setEnabled(False)
        self.outcome.hide()
        self._steps.show()
        self._worker.start(job)

    def _exported(self, result: tuple[Path, "Exported"]) -> None:
        folder, done = result
        self._settings.cohort = str(folder)
        lines = [f"Exported from this study: {done.written:,}."]
        if done.withdrawn:
            lines.append(f"Removed, as you no longer label them: {done.withdrawn:,}.")
        if done.unreadable:
            lines.append(f"Left out, as they can no longer be read: {done.unreadable:,}.")
        if done.patients:
            counts = ", ".join(f"{name} {count:,}" for name, count in done.patients.items())
            lines.append(f"Patients in the folder: {counts}.")
        ready = len(done.patients) > 1 and min(done.patients.values()) >= _FEWEST_PATIENTS
        if not ready:
            lines.append(
                f"Training needs two classes or more, each with {_FEWEST_PATIENTS} patients: "
                "export more studies to this folder."
            )
        self.train.setVisible(ready)
        self._say("\n".join(lines))

    def _say(self, words: str, role: str = "") -> None:
        self._steps.hide()
        self.export.setEnabled(True)
        self.outcome.setText(words)
        self.outcome.setProperty("role", role)
        self.outcome.style().polish(self.outcome)
        self.outcome.show()
        self.resize(self.width(), self.heightForWidth(self.width()))

    def _train(self) -> None:
        self.train_requested.emit(Path(self._settings.cohort))
        self.accept()

    def _lay_out(self) -> None:
        place, form, actions = QHBoxLayout(), QFormLayout(), QHBoxLayout()
        place.addWidget(self.folder)
        place.addWidget(button("Browse…", self._browse))
        form.addRow("Folder", place)
        form.addRow("Patient ID", self.patient)
        self.folder.setAccessibleName("Folder")
        actions.addWidget(self.train)
        actions.addStretch()
        actions.addWidget(button("Close", self.reject))
        actions.addWidget(self.export)
        layout = QVBoxLayout(self)
        layout.setSpacing(10)
        layout.addWidget(self.summary)
        layout.addWidget(
            label(
                "A decision labels the one image that you made it on, not the rest of its finding. "
                "Export many studies to one folder, then train on that folder.",
                "muted",
            )
        )
        layout.addWidget(self.dismissed)
        layout.addLayout(form)
        layout.addWidget(self.identify)
        layout.addWidget(label(_UNSEEN, "muted"))
        layout.addWidget(self._steps)
        layout.addWidget(self.outcome)
        layout.addStretch()
        layout.addLayout(actions)
        self.export.setDefault(True)
