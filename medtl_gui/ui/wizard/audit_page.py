"""The wizard's audit: what is wrong with the data, with the images concerned and what will be done."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QListWidget, QVBoxLayout, QWidget, QWizardPage

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.base.wording import counted
from medtl_gui.cohorts.cohort import AuditedCohort, Cohort, Finding
from medtl_gui.ui.gallery import Gallery, GalleryItem
from medtl_gui.ui.widgets import StepBar, label
from medtl_gui.ui.wizard.data_page import DataPage
from medtl_gui.ui.worker import Worker

_TITLES = {
    "already-seen": "Already trained on",
    "ambiguous": "Rows that fit several files",
    "blank": "Blank images",
    "common-picture": "A picture in many patients",
    "conflicting-labels": "Conflicting labels",
    "dominant-patient": "One patient dominates a class",
    "duplicates": "Exact duplicates",
    "empty-folder": "Empty folders",
    "few-patients": "Too few patients",
    "folder-disagrees": "Sheet and folder disagree",
    "imbalance": "Imbalanced classes",
    "linked-patients": "Ids that may be one patient",
    "lost-class": "A class with no usable image",
    "masks": "Masks",
    "near-duplicate-labels": "Near duplicates, different labels",
    "near-duplicates": "Near duplicates",
    "one-class": "Only one class",
    "other-series": "Series not used",
    "repeated-rows": "Repeated rows",
    "several-labels": "Patients in several classes",
    "shortcut": "Shortcut",
    "slices": "Slices used",
    "split-leak": "On both sides of the split",
    "too-alike": "Very many near duplicates",
    "too-short": "Volumes that are too short",
    "unknown-patients": "Unknown patients",
    "unlabelled": "Images without a label",
    "unlisted": "Files not in the sheet",
    "unmatched": "Rows without an image",
    "unreadable": "Unreadable files",
    "unused-sheet": "Sheet not used",
    "volume-as-patient": "Volumes without a patient id",
}


class AuditPage(QWizardPage):
    activated_image = Signal(object, int)  # path, frame

    def __init__(self, data_page: DataPage) -> None:
        super().__init__()
        self.setTitle("Audit")
        self.setSubTitle("What could make the results wrong, and what will be done about it.")
        self._data_page = data_page
        self._source: Cohort | None = None  # the cohort that is, or is being, audited
        self._audited: AuditedCohort | None = None
        self.summary = label(role="heading")
        self.problem = label(role="warning")
        self.findings = QListWidget()
        self.message = label()
        self.action = label(role="heading")
        self.gallery = Gallery(empty_text="This finding has no images to show.")
        self._bar = StepBar()
        self._details = QWidget()
        self._lay_out()

        self.worker = Worker(self)
        self.worker.reported.connect(self._bar.show_event)
        self.worker.succeeded.connect(self._show)
        self.worker.failed.connect(self._fail)
        self.findings.currentRowChanged.connect(self._show_finding)
        self.gallery.activated_image.connect(self.activated_image)

    @property
    def audited(self) -> AuditedCohort | None:
        return self._audited if self._source is self._data_page.cohort else None

    def initializePage(self) -> None:
        cohort = self._data_page.cohort
        if cohort is None or self.audited:
            return
        self._source, self._audited = cohort, None
        self.summary.setText(f"Checking {cohort.summary}…")
        self.problem.clear()
        self.problem.hide()
        self._details.hide()
        self._bar.show()
        self.completeChanged.emit()
        self.worker.start(partial(_audit, cohort))

    def cleanupPage(self) -> None:
        self.worker.cancel()

    def isComplete(self) -> bool:
        return self.audited is not None and not self.problem.text()

    def _lay_out(self) -> None:
        self.findings.setAccessibleName("Findings")
        self.findings.setSpacing(3)
        self.findings.setFixedWidth(300)
        self.findings.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        finding = QVBoxLayout()
        finding.addWidget(self.message)
        finding.addWidget(self.action)
        finding.addWidget(self.gallery, 1)
        details = QHBoxLayout(self._details)
        details.setContentsMargins(0, 0, 0, 0)
        details.addWidget(self.findings)
        details.addSpacing(8)
        details.addLayout(finding, 1)
        layout = QVBoxLayout(self)
        for widget in (self.summary, self.problem, self._bar):
            layout.addWidget(widget)
        layout.addWidget(self._details, 1000)
        layout.addStretch(1)

    def _show(self, audited: AuditedCohort) -> None:
        assert self._source is not None
        self._audited = audited
        self._bar.hide()
        left_out = len(self._source.samples) - len(audited.samples)
        self.summary.setText(
            f"{audited.summary} will be used"
            + (f"; the audit leaves out {counted(left_out, 'image')}. " if left_out else ". ")
            + (f"{counted(len(audited.findings), 'finding')}:" if audited.findings else "No findings.")
        )
        self.findings.clear()
        for finding in audited.findings:
            title = _TITLES.get(finding.kind, finding.message)
            if finding.kind == "shortcut":
                title += f": {finding.message.partition(' alone')[0].removeprefix('The ')}"
            self.findings.addItem(title)
        self.findings.setCurrentRow(0)
        self._details.setVisible(bool(audited.findings))
        try:
            if self._data_page.for_training:
                audited.require_two_classes()
        except MedTLError as error:
            self._fail(str(error))
        self.completeChanged.emit()

    def _fail(self, message: str) -> None:
        self._bar.hide()
        if not self._audited:
            self.summary.setText("The audit could not finish. Go back and check the data.")
        self.problem.setText(message)
        self.problem.show()
        self.completeChanged.emit()

    def _show_finding(self, row: int) -> None:
        if row < 0 or not self._audited:
            return
        finding = self._audited.findings[row]
        self.message.setText(finding.message)
        self.action.setText(finding.action)
        self.gallery.show_images(_Images(self._audited.folder, finding))


class _Images(Sequence[GalleryItem]):
    """Made on demand, because a finding can be about tens of thousands of images."""

    def __init__(self, folder: Path, finding: Finding) -> None:
        self._folder, self._finding = folder, finding

    def __len__(self) -> int:
        return len(self._finding.files)

    def __getitem__(self, row: Any) -> Any:
        finding = self._finding
        file = finding.files[row]
        frame = finding.frames[row] if finding.frames else 0
        name = file.rpartition("/")[2] + (f", frame {frame + 1}" if frame else "")
        return GalleryItem(self._folder / file, frame, "\n".join([name, *finding.captions[row : row + 1]]))


def _audit(cohort: Cohort, progress: Progress) -> AuditedCohort:
    from medtl_gui.cohorts.audit import audit_cohort

    return audit_cohort(cohort, progress)
