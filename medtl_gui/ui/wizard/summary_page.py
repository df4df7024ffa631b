"""The wizard's last page: the checked plan, its time on this computer, and where the results go."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import (
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QRadioButton,
    QVBoxLayout,
    QWizardPage,
)

from medtl_gui.base.progress import Event, Note, Step
from medtl_gui.ui.widgets import StepBar, button, label
from medtl_gui.ui.wizard.audit_page import AuditPage
from medtl_gui.ui.wizard.data_page import DataPage
from medtl_gui.ui.wizard.draft import Draft
from medtl_gui.ui.wizard.jobs import Offer, Proposal, propose
from medtl_gui.ui.wizard.method_page import MethodPage
from medtl_gui.ui.worker import Worker

_SCALES = {"full": "Full scale, as published", "reduced": "Reduced scale, with fewer runs and images"}


class SummaryPage(QWizardPage):
    def __init__(self, draft: Draft, data: DataPage, audit: AuditPage, method: MethodPage) -> None:
        super().__init__()
        self.setTitle("Summary")
        self.setSubTitle("Nothing is trained until you start. You can read scans while it runs.")
        self._draft, self._data, self._audit, self._method = draft, data, audit, method
        self._proposal = Proposal()
        self.problem, self._notes = label(role="warning"), label(role="muted")
        self.scales = {scale: QRadioButton() for scale in _SCALES}
        self.other_setting = button("", self._use_other_setting, "primary")
        self._ways_on = [
            button("Choose weights file…", self._choose_weights),
            button("Try again", self.initializePage),
        ]
        self.folder_field = QLineEdit()
        self.folder_field.setAccessibleName("Save the run in")
        self._lines, self._bar = QFormLayout(), StepBar()
        self._lay_out()
        self.worker = Worker(self)
        self.worker.reported.connect(self._report)
        self.worker.succeeded.connect(self._show)
        self.worker.failed.connect(lambda message: self._show(Proposal(problem=message)))
        self.folder_field.textChanged.connect(self.completeChanged)

    @property
    def offer(self) -> Offer | None:
        offers = self._proposal.offers
        chosen = (offer for scale, offer in offers.items() if self.scales[scale].isChecked())
        return next(chosen, None)

    @property
    def folder(self) -> Path:
        return Path(self.folder_field.text().strip().strip('"')).expanduser()

    def initializePage(self) -> None:
        self._show(Proposal())
        self._bar.show_event(Step("Checking the plan…"))
        self._bar.show()
        options = self._data.options.model_dump()
        scales = list(_SCALES) if self._draft.has_scales else []
        usual = self._draft.recipe(**options)
        recipes = {scale: self._draft.recipe(**options, scale=scale) for scale in scales}
        self.scales[usual.scale].setChecked(True)
        assert self._audit.audited is not None
        self.worker.start(partial(propose, self._audit.audited, recipes or {usual.scale: usual}))

    def cleanupPage(self) -> None:
        self.worker.cancel()
        self._method.refresh()

    def isComplete(self) -> bool:
        return self.offer is not None and bool(self.folder_field.text().strip())

    def _lay_out(self) -> None:
        self._lines.setHorizontalSpacing(24)
        self._lines.setVerticalSpacing(9)
        ways_on = QHBoxLayout()
        for each in (self.other_setting, *self._ways_on):
            ways_on.addWidget(each)
        ways_on.addStretch(1)
        saving = QHBoxLayout()
        saving.addWidget(label("Save the run in"))
        saving.addWidget(self.folder_field, 1)
        saving.addWidget(button("Choose folder…", self._choose_folder))
        layout = QVBoxLayout(self)
        layout.setSpacing(10)
        layout.addWidget(self._bar)
        layout.addWidget(self.problem)
        layout.addLayout(ways_on)
        for choice in self.scales.values():
            choice.toggled.connect(self._show_offer)
            layout.addWidget(choice)
        layout.addLayout(self._lines)
        layout.addWidget(self._notes)
        layout.addStretch(1)
        layout.addLayout(saving)

    def _report(self, event: Event) -> None:
        self._bar.show_event(event)
        if isinstance(event, Note):
            self._notes.setText(event.text)

    def _show(self, proposal: Proposal) -> None:
        self._proposal = proposal
        self._bar.hide()
        self.problem.setText(proposal.problem)
        for each in (self.problem, *self._ways_on):
            each.setVisible(bool(proposal.problem))
        setting = proposal.usable_setting
        self.other_setting.setText(f"Use setting{'s' * (len(setting) > 1)} {', '.join(setting)}")
        self.other_setting.setVisible(bool(setting))
        for scale, choice in self.scales.items():
            choice.setVisible(len(proposal.offers) > 1)
            if offer := proposal.offers.get(scale):
                choice.setText(f"{_SCALES[scale]}: {offer.lines['Estimated time']}")
        if proposal.folder and not self.folder_field.isModified():
            self.folder_field.setText(str(proposal.folder))
        self._show_offer()

    def _show_offer(self) -> None:
        while self._lines.rowCount():
            self._lines.removeRow(0)
        offer = self.offer
        for name, text in offer.lines.items() if offer else ():
            self._lines.addRow(
                label(name, "muted"), label(text, "heading" if name == "Estimated time" else "")
            )
        self._notes.setText("\n".join(offer.plan.notes) if offer else "")
        self.completeChanged.emit()

    def _use_other_setting(self) -> None:
        self._draft.change("setting", self._proposal.usable_setting)
        self.initializePage()

    def _choose_weights(self) -> None:
        if self._method.choose_weights():
            self.initializePage()

    def _choose_folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(self, "Choose a folder for the run"):
            self.folder_field.setText(path)
            self.folder_field.setModified(True)
