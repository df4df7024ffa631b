"""The wizard's augmentation, shown on the user's own images."""

from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QImage, QPixmap
from PySide6.QtWidgets import QHBoxLayout, QListWidget, QListWidgetItem, QVBoxLayout, QWizardPage

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Step
from medtl_gui.ui.widgets import StepBar, button, label
from medtl_gui.ui.wizard.audit_page import AuditPage
from medtl_gui.ui.wizard.draft import Draft
from medtl_gui.ui.wizard.jobs import preview_augmentation
from medtl_gui.ui.wizard.recipe_form import RecipeForm, Row
from medtl_gui.ui.worker import Worker

_KINDS = {
    "": "Automatic",
    "standard": "Flips, rotation, zoom, shift and brightness",
    "strong": "Stronger: any rotation, and changes of colour too",
    "flips": "Flips and rotation only",
    "302-fold": "302 variants of each image (Wang 2019)",
    "none": "None",
}
_SIDE = 180


class AugmentationPage(QWizardPage):
    def __init__(self, draft: Draft, audit_page: AuditPage) -> None:
        super().__init__()
        self.setTitle("Augmentation")
        self.setSubTitle(
            "Training images are varied, so that the model learns the finding and not the picture."
        )
        self._draft, self._audit_page, self._draws = draft, audit_page, 0
        self.form = RecipeForm(
            draft,
            [
                Row("augmentation", "Variations", _KINDS),
                Row("augmentation_share", "Share of the 302 per epoch"),
                Row("compare_augmentation", "Also train with no variations, to compare", switch=True),
                Row("mixup", "Blend image pairs (mixup)", unset="Automatic. 0: never; 0.4 is usual"),
            ],
        )
        self.problem = label(role="warning")
        self.preview = QListWidget()
        self.preview.setAccessibleName("Preview")
        self.preview.setViewMode(QListWidget.ViewMode.IconMode)
        self.preview.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.preview.setMovement(QListWidget.Movement.Static)
        self.preview.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.preview.setIconSize(QSize(_SIDE, _SIDE))
        self.preview.setSpacing(7)
        self._bar = StepBar()
        top = QHBoxLayout()
        top.addWidget(self.form, 1)
        top.addStretch(1)
        top.addWidget(button("Show another image", self._draw_again), 0, Qt.AlignmentFlag.AlignBottom)
        layout = QVBoxLayout(self)
        layout.addLayout(top)
        layout.addWidget(self.problem)
        layout.addWidget(self.preview, 1)
        layout.addWidget(self._bar)

        self.worker = Worker(self)
        self.worker.succeeded.connect(self._show)
        self.worker.failed.connect(self._fail)
        self.form.changed.connect(self.initializePage)

    def initializePage(self) -> None:
        assert self._audit_page.audited is not None
        self.form.refresh()
        paper = self._draft.value("augmentation") == "302-fold"
        self.form.form.setRowVisible(self.form.controls["augmentation_share"], paper)
        try:
            recipe = self._draft.recipe()
            self.problem.clear()
            self._bar.show_event(Step("Drawing the preview…"))
            self._bar.setVisible(self.preview.count() == 0)
            self.worker.start(partial(preview_augmentation, self._audit_page.audited, recipe, self._draws))
        except MedTLError as error:
            self.problem.setText(str(error))
        self.problem.setVisible(bool(self.problem.text()))
        self.completeChanged.emit()

    def isComplete(self) -> bool:
        return not self.problem.text()

    def _draw_again(self) -> None:
        self._draws += 1
        self.initializePage()

    def _show(self, pictures: list[tuple[str, QImage]]) -> None:
        self._bar.hide()
        self.preview.clear()
        for caption, image in pictures:
            self.preview.addItem(QListWidgetItem(QIcon(QPixmap.fromImage(image)), caption))

    def _fail(self, message: str) -> None:
        self._bar.show_event(Step(message, 0, 1))
        self._bar.show()
