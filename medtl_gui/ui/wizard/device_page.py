"""The wizard's choice of processor."""

from PySide6.QtWidgets import QHBoxLayout, QLineEdit, QRadioButton, QVBoxLayout, QWizardPage

from medtl_gui.base.progress import Step
from medtl_gui.ui.widgets import StepBar, label
from medtl_gui.ui.wizard.draft import Draft
from medtl_gui.ui.wizard.jobs import find_devices
from medtl_gui.ui.worker import Worker

_INDENT = 20


class DevicePage(QWizardPage):
    def __init__(self, draft: Draft) -> None:
        super().__init__()
        self.setTitle("Device")
        self.setSubTitle("No image leaves this computer unless you name a cluster here.")
        self._draft = draft
        self.choices: dict[str, QRadioButton] = {}
        self._bar, self._remark = StepBar(), label(role="muted")
        self.cluster = QRadioButton("A Dask cluster")
        self.cluster.toggled.connect(self._name_cluster)
        self.address = QLineEdit(placeholderText="tcp://HOST:8786", maxLength=300)
        self.address.setAccessibleName("The address of the cluster’s scheduler")
        self.address.setFixedWidth(380)
        self.address.textChanged.connect(self._name_cluster)
        self._devices = QVBoxLayout()
        self._lay_out()
        self._name_cluster()
        self._worker = Worker(self)
        self._worker.succeeded.connect(self._show)
        self._worker.failed.connect(self._remark.setText)

    def initializePage(self) -> None:
        if self.choices and not self._draft.scheduler:
            chosen = self.choices.get(self._draft.value("device"), next(iter(self.choices.values())))
            chosen.click()
        elif not (self.choices or self._worker.busy):
            self._bar.show_event(Step("Looking for a graphics card…"))
            self._worker.start(find_devices)

    def isComplete(self) -> bool:
        return bool(self.choices) and (not self.cluster.isChecked() or bool(self._draft.scheduler))

    def _lay_out(self) -> None:
        sending = label(
            "For repeated runs or folds, which its workers train side by side. They are sent the images and "
            "their classes, without file names or patient ids. Text that is burned into an image goes with "
            "it, so name only a cluster that may hold your patients’ data.",
            "muted",
        )
        sending.setMaximumWidth(720)
        naming = QHBoxLayout()
        naming.addSpacing(_INDENT)
        naming.addWidget(label("Scheduler"))
        naming.addWidget(self.address)
        naming.addStretch(1)
        for words in (self._remark, sending):
            words.setIndent(_INDENT)
        layout = QVBoxLayout(self)
        layout.setSpacing(8)
        layout.addWidget(self._bar)
        layout.addLayout(self._devices)
        layout.addWidget(self._remark)
        layout.addSpacing(16)
        layout.addWidget(self.cluster)
        layout.addWidget(sending)
        layout.addLayout(naming)
        layout.addStretch(1)

    def _name_cluster(self) -> None:
        chosen = self.cluster.isChecked()
        self.address.setEnabled(chosen)
        self._draft.scheduler = self.address.text().strip() if chosen else ""
        if chosen:
            self._draft.change("device", "auto")  # each worker's best
        self.completeChanged.emit()

    def _show(self, devices: dict[str, str]) -> None:
        self._bar.hide()
        self._draft.has_gpu = len(devices) > 1
        best = next(iter(devices.values()))
        if (alike := list(devices.values()).count(best)) > 1:
            devices = {"auto": f"{alike} × {best}, sharing repeated runs or folds"} | {
                device: name if device == "cpu" else f"{name} ({device})" for device, name in devices.items()
            }
        for device, description in devices.items():
            choice = self.choices[device] = QRadioButton(f"This computer: {description}")
            choice.clicked.connect(lambda _=False, device=device: self._draft.change("device", device))
            self._devices.addWidget(choice)
        self._remark.setText(
            "A graphics card is much the faster."
            if self._draft.has_gpu
            else "No usable graphics card was found. The processor does the same work more slowly; "
            "the next page says how long it will take."
        )
        self.initializePage()
        self.completeChanged.emit()
