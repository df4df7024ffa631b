"""The wizard's choice of processor."""

from PySide6.QtWidgets import QRadioButton, QVBoxLayout, QWizardPage

from medtl_gui.base.progress import Step
from medtl_gui.ui.widgets import StepBar, label
from medtl_gui.ui.wizard.draft import Draft
from medtl_gui.ui.wizard.jobs import find_devices
from medtl_gui.ui.worker import Worker


class DevicePage(QWizardPage):
    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self.setTitle("Device")
        self.setSubTitle("Training runs on this computer. No image leaves it.")
        self._draft = draft
        self.choices: dict[str, QRadioButton] = {}
        self._bar, self._remark = StepBar(), label(role="muted")
        self._layout = QVBoxLayout(self)
        self._layout.setSpacing(12)
        self._layout.addWidget(self._bar)
        self._layout.addWidget(self._remark)
        self._layout.addStretch(1)
        self._worker = Worker(self)
        self._worker.succeeded.connect(self._show)
        self._worker.failed.connect(self._remark.setText)

    def initializePage(self) -> None:
        if self.choices:
            chosen = self.choices.get(self._draft.value("device"), next(iter(self.choices.values())))
            chosen.click()
        elif not self._worker.busy:
            self._bar.show_event(Step("Looking for a graphics card…"))
            self._worker.start(find_devices)

    def isComplete(self) -> bool:
        return bool(self.choices)

    def _show(self, devices: dict[str, str]) -> None:
        self._bar.hide()
        self._draft.has_gpu = len(devices) > 1
        for place, (device, description) in enumerate(devices.items()):
            choice = self.choices[device] = QRadioButton(description)
            choice.clicked.connect(lambda _=False, device=device: self._draft.change("device", device))
            self._layout.insertWidget(place, choice)
        self._remark.setText(
            "A graphics card is much the faster."
            if self._draft.has_gpu
            else "No usable graphics card was found. The processor does the same work more slowly; "
            "the next page says how long it will take."
        )
        self.initializePage()
        self.completeChanged.emit()
