"""Tests a model on a cohort from elsewhere."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QVBoxLayout, QWidget, QWizardPage

from medtl_gui.models.names import model_name
from medtl_gui.ui.widgets import StepBar, label
from medtl_gui.ui.wizard.audit_page import AuditPage
from medtl_gui.ui.wizard.data_page import DataPage
from medtl_gui.ui.wizard.jobs import evaluate_model
from medtl_gui.ui.wizard.wizard import Wizard
from medtl_gui.ui.worker import Worker


class _TestPage(QWizardPage):
    def __init__(self, model: Path, data: DataPage, audit: AuditPage) -> None:
        super().__init__()
        self.setTitle("Test")
        self.setSubTitle("Images that the model was trained on are left out, together with their patients.")
        self._model, self._data, self._audit = model, data, audit
        self._bar, self.problem = StepBar(), label(role="warning")
        layout = QVBoxLayout(self)
        layout.addWidget(self._bar)
        layout.addWidget(self.problem)
        layout.addStretch(1)
        self.worker = Worker(self)
        self.worker.reported.connect(self._bar.show_event)
        self.worker.failed.connect(self.problem.setText)
        self.worker.failed.connect(self._bar.hide)

    def initializePage(self) -> None:
        assert self._audit.audited is not None
        self.problem.clear()
        self._bar.show()
        self.worker.start(partial(evaluate_model, self._model, self._audit.audited, self._data.options))

    def cleanupPage(self) -> None:
        self.worker.cancel()

    def isComplete(self) -> bool:
        return False  # the wizard closes by itself


class OutsideWizard(Wizard):
    tested = Signal(object)  # the run's folder

    def __init__(self, model: Path, parent: QWidget) -> None:
        data = DataPage(for_training=False)
        audit = AuditPage(data)
        test = _TestPage(model, data, audit)
        super().__init__([data, audit, test], "Show results", parent)
        self.data, self.audit, self.test = data, audit, test
        self.setWindowTitle(f"Test {model_name(model)} on other data")
        self.resize(parent.size() * 0.92)
        test.worker.succeeded.connect(self._finish)
        self.finished.connect(self._cancel_jobs)

    def _finish(self, folder: Path) -> None:
        self.close()
        self.tested.emit(folder)

    def _cancel_jobs(self) -> None:
        for worker in self.findChildren(Worker):
            worker.cancel()
