"""The wizard's choice of method, with its details one click below."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import (
    QButtonGroup,
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QRadioButton,
    QTabWidget,
    QVBoxLayout,
    QWizardPage,
)

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.ui.widgets import button, label, show_error
from medtl_gui.ui.wizard.audit_page import AuditPage
from medtl_gui.ui.wizard.draft import Draft
from medtl_gui.ui.wizard.method_rows import METHODS, SECTIONS
from medtl_gui.ui.wizard.recipe_form import RecipeForm
from medtl_gui.ui.worker import Worker

_SEARCH_KEYS = ("mean_threshold", "population", "generations", "kurtosis_gate")
_CARD_KEYS = tuple(row.key for row in SECTIONS["Model card"])
_KEPT_ACROSS_METHODS = (*_CARD_KEYS, "positive_class", "final_fit", "device")


class MethodPage(QWizardPage):
    def __init__(self, draft: Draft, audit_page: AuditPage) -> None:
        super().__init__()
        self.setTitle("Method")
        self.setSubTitle("Choose how the model learns. Every method works as it stands.")
        self.draft, self._audit_page = draft, audit_page
        self._worker = Worker(self)
        self._worker.succeeded.connect(self._use)
        self._worker.failed.connect(self._fail)
        self._source = ""
        self._data: Path | None = None
        self.problem = label(role="warning")
        self.methods = {name: QRadioButton(title) for name, (title, _) in METHODS.items()}
        self._own = QRadioButton()
        self._own.hide()
        self._group = QButtonGroup(self)
        self._group.addButton(self._own)
        self._own.clicked.connect(lambda: self.choose(self._own.toolTip()))
        self.forms = {name: RecipeForm(draft, rows) for name, rows in SECTIONS.items()}
        self.controls = {key: each for form in self.forms.values() for key, each in form.controls.items()}
        self._lay_out()

    def initializePage(self) -> None:
        cohort, positive = self._audit_page.audited, self.controls["positive_class"]
        assert cohort is not None and isinstance(positive, QComboBox)
        if cohort.folder != self._data:  # the card's words and the leave to send images were for other data
            self._data, self.draft.scheduler = cohort.folder, ""
            for key in _CARD_KEYS:
                self.draft.change(key, "")
        classes = cohort.classes if len(cohort.classes) == 2 else []
        if self.draft.changes.get("positive_class") not in classes:
            self.draft.change("positive_class", "")
        with QSignalBlocker(positive):
            while positive.count() > 1:
                positive.removeItem(1)
            for name in classes:
                positive.addItem(name, name)
        self.forms["Testing"].form.setRowVisible(positive, bool(classes))
        if self._source:
            self.refresh()
        else:
            self.choose("standard")

    def isComplete(self) -> bool:
        return bool(self._source) and not self._worker.busy and not self.problem.text()

    def choose(self, source: str) -> None:
        self._worker.start(partial(_read, source))
        self.completeChanged.emit()

    def choose_weights(self) -> bool:
        kinds = "Weights (*.safetensors *.pth *.pt *.bin *.onnx *.medtl)"
        if path := QFileDialog.getOpenFileName(self, "Choose a weights file", "", kinds)[0]:
            self.draft.change("weights", path)
            self.refresh()
        return bool(path)

    def refresh(self) -> None:
        value = self.draft.value
        for form in self.forms.values():
            form.refresh()
        for key in _SEARCH_KEYS:
            self.controls[key].setEnabled(value("selection") != "none")
        for key in ("runs", "test_share"):
            self.controls[key].setEnabled(value("protocol") == "hold-out")
        self.controls["folds"].setEnabled(value("protocol") == "k-fold")
        try:
            self.draft.recipe()
            self.problem.clear()
        except MedTLError as error:
            self.problem.setText(str(error))
        self.completeChanged.emit()

    def _lay_out(self) -> None:
        methods = QVBoxLayout()
        methods.setSpacing(4)
        for name, choice in self.methods.items():
            choice.setStyleSheet("font-weight: 600")
            choice.clicked.connect(lambda _=False, name=name: self.choose(name))
            self._group.addButton(choice)
            words = label(METHODS[name][1], "muted")
            words.setIndent(20)
            methods.addWidget(choice)
            methods.addWidget(words)
            methods.addSpacing(16)
        methods.addWidget(self._own)
        opening = QHBoxLayout()
        opening.addWidget(button("Open a recipe file…", self._ask_for_recipe))
        opening.addStretch(1)
        methods.addLayout(opening)
        methods.addStretch(1)
        details = QTabWidget()
        for name, form in self.forms.items():
            form.changed.connect(self._edited)
            details.addTab(form, name)
        choosing = QHBoxLayout()
        choosing.addWidget(button("Choose weights file…", self.choose_weights))
        choosing.addStretch(1)
        self.forms["Model"].form.addRow("", choosing)
        about = "Without a file, the published weights are downloaded once, when you reach the summary."
        self.forms["Model"].form.addRow("", label(about, "muted"))
        about = "The card goes wherever the model goes, so write nothing here that identifies a patient."
        self.forms["Model card"].form.addRow("", label(about, "muted"))
        body = QHBoxLayout()
        body.setSpacing(32)
        body.addLayout(methods, 2)
        body.addWidget(details, 3)
        layout = QVBoxLayout(self)
        layout.addLayout(body, 1)
        layout.addWidget(self.problem)

    def _edited(self) -> None:
        draft = self.draft
        wants_classifier = draft.value("selection") != "none" or draft.value("compare_classifiers")
        if wants_classifier and draft.value("classifier") == "softmax" and "classifier" not in draft.changes:
            draft.change("classifier", "cubic-svm")
        self.refresh()

    def _ask_for_recipe(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Open a recipe", "", "Recipes (*.toml)")[0]:
            self.choose(path)

    def _use(self, read: tuple[str, dict[str, Any]]) -> None:
        draft = self.draft
        network = draft.value("backbone")
        self._source, draft.base = read
        kept = {key: value for key, value in draft.changes.items() if key in _KEPT_ACROSS_METHODS}
        weights, draft.changes = draft.changes.get("weights", ""), kept
        if draft.value("backbone") == network:
            draft.change("weights", weights)
        if self._source not in self.methods:
            self._own.setText(Path(self._source).name.replace("&", "&&"))
            self._own.setToolTip(self._source)
            self._own.show()
        self.methods.get(self._source, self._own).setChecked(True)
        self.refresh()

    def _fail(self, message: str) -> None:
        self.methods.get(self._source, self._own).setChecked(True)
        self.completeChanged.emit()
        show_error(self, message)


def _read(source: str, _progress: Progress) -> tuple[str, dict[str, Any]]:
    from medtl_gui.experiments.recipe_files import read_recipe, recipe_from

    values = read_recipe(source)
    recipe_from(values, {}, has_gpu=False)
    return source, values
