"""The Train tab: the wizard, then the training that it starts."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QStackedWidget

from medtl_gui.base.progress import Event, TimeLeft, spoken_duration
from medtl_gui.ui.widgets import show_error
from medtl_gui.ui.wizard.audit_page import AuditPage
from medtl_gui.ui.wizard.augmentation_page import AugmentationPage
from medtl_gui.ui.wizard.data_page import DataPage
from medtl_gui.ui.wizard.device_page import DevicePage
from medtl_gui.ui.wizard.draft import Draft
from medtl_gui.ui.wizard.jobs import Trained, continue_run, practise, train_offer
from medtl_gui.ui.wizard.method_page import MethodPage
from medtl_gui.ui.wizard.summary_page import SummaryPage
from medtl_gui.ui.wizard.training_view import TrainingView
from medtl_gui.ui.wizard.wizard import Wizard
from medtl_gui.ui.worker import Job, Worker

if TYPE_CHECKING:
    from medtl_gui.experiments.unfinished import UnfinishedRun


class TrainWizard(Wizard):
    """Lives in a tab, so it never closes as a dialog would."""

    start_requested = Signal()

    def __init__(self) -> None:
        draft = Draft()
        data = DataPage()
        audit = AuditPage(data)
        method = MethodPage(draft, audit)
        augmentation, device = AugmentationPage(draft, audit), DevicePage(draft)
        summary = SummaryPage(draft, data, audit, method)
        super().__init__([data, audit, method, augmentation, device, summary], "Start training")
        self.data, self.audit, self.method = data, audit, method
        self.augmentation, self.device, self.summary = augmentation, device, summary
        self.setWindowFlags(Qt.WindowType.Widget)

    def accept(self) -> None:
        self.start_requested.emit()

    def reject(self) -> None:
        pass


class TrainTab(QStackedWidget):
    trained = Signal(object)  # a Trained
    activity = Signal(str)  # for the status bar
    image_requested = Signal(object, int)

    def __init__(self) -> None:
        super().__init__()
        self.wizard, self.view = TrainWizard(), TrainingView()
        self.addWidget(self.wizard)
        self.addWidget(self.view)
        self._last: tuple[str, Job] | None = None
        self.worker = Worker(self)
        self.worker.reported.connect(self._report)
        self.worker.succeeded.connect(self._finish)
        self.worker.failed.connect(self._fail)
        self.worker.cancelled.connect(self._cancelled)
        self.wizard.start_requested.connect(self._start_offer)
        self.wizard.audit.activated_image.connect(self.image_requested)
        self.view.cancel_requested.connect(self._cancel)
        self.view.resume_requested.connect(self._resume)
        self.view.back_requested.connect(lambda: self.setCurrentWidget(self.wizard))

    @property
    def busy(self) -> bool:
        return self.worker.busy

    def practise(self) -> None:
        if not self.busy:
            self.wizard.restart()  # its speed trial must not run beside a training
            self._start("Training a practice model on synthetic images", practise)

    def continue_run(self, run: "UnfinishedRun") -> None:
        """Resume it, or give a finished one its final fit."""
        if self.busy:
            show_error(self, "A model is training now. Try again once it has finished.")
        else:
            self.wizard.summary.stop_estimating()
            self._start(f"Going on with {run.folder.name}", partial(continue_run, run))

    def _start_offer(self) -> None:
        if offer := self.wizard.summary.offer:
            self.wizard.summary.stop_estimating()
            title = f"Training on {offer.plan.cohort.summary}"
            self._start(title, partial(train_offer, offer, self.wizard.summary.folder))

    def _start(self, title: str, job: Job) -> None:
        self._last = (title, job)
        self.view.begin(title)
        self.setCurrentWidget(self.view)
        self.activity.emit("Training")
        self.worker.start(job)

    def _resume(self) -> None:
        if self._last:
            self._start(*self._last)

    def _cancel(self) -> None:
        self.worker.cancel()
        self.view.stopping()

    def _report(self, event: Event) -> None:
        self.view.show_event(event)
        if isinstance(event, TimeLeft):
            self.activity.emit(f"Training: about {spoken_duration(event.seconds)} left")

    def _finish(self, trained: Trained) -> None:
        self._last = None
        self.activity.emit("")
        self.wizard.summary.folder_field.setModified(False)
        self.wizard.restart()
        self.setCurrentWidget(self.wizard)
        self.trained.emit(trained)

    def _fail(self, message: str) -> None:
        self.activity.emit("Training failed: see Train.")
        self.view.stopped("Training could not go on", message, "Try again")

    def _cancelled(self) -> None:
        self.activity.emit("")
        self.view.stopped(
            "Training was cancelled",
            "The work so far is kept. Resume it now, or when MedTL next starts.",
            "Resume",
        )
