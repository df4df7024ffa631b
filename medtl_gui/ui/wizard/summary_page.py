"""The wizard's last page: the checked plan, its time on this computer, and where the results go."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import (
    QCheckBox,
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

# A recipe with two scales offers those, and one that adapts its training offers the efforts.
_CHOICES = {
    "scale": {"full": "Full scale, as published", "reduced": "Reduced scale, with fewer runs and images"},
    "effort": {"low": "Low effort, for a first look", "normal": "Normal effort", "high": "High effort"},
}


class SummaryPage(QWizardPage):
    """The chosen plan is checked and timed first, and then the other choices."""

    def __init__(self, draft: Draft, data: DataPage, audit: AuditPage, method: MethodPage) -> None:
        super().__init__()
        self.setTitle("Summary")
        self.setSubTitle("Nothing is trained until you start. You can read scans while it runs.")
        self._draft, self._data, self._audit, self._method = draft, data, audit, method
        self._key, self._chosen, self._estimating = "effort", "", ""
        self._shown: list[str] = []
        self._proposals: dict[str, Proposal] = {}  # by choice
        self._timed: dict[str, Offer] = {}  # these outlast a change that leaves the speed as it is
        self.problem, self._notes = label(role="warning"), label(role="muted")
        self.choices = {name: QRadioButton() for names in _CHOICES.values() for name in names}
        self.final_fit = QCheckBox("Once it is tested, train the model again on all patients (final fit)")
        self.final_fit.setToolTip("It learns from more images. The figures stay those of the tested model.")
        self.final_fit.clicked.connect(self._ask_for_final_fit)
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
        self.worker.succeeded.connect(self._take)
        self.worker.failed.connect(lambda message: self._take(Proposal(problem=message)))
        self.folder_field.textChanged.connect(self.completeChanged)

    @property
    def offer(self) -> Offer | None:
        return self._proposal.offer

    @property
    def folder(self) -> Path:
        return Path(self.folder_field.text().strip().strip('"')).expanduser()

    @property
    def _proposal(self) -> Proposal:
        return self._proposals.get(self._chosen, Proposal())

    def initializePage(self) -> None:
        recipe = self._draft.recipe()
        self._key = "scale" if self._draft.has_scales else "effort"
        self._chosen = getattr(recipe, self._key)
        offered = self._chosen in _CHOICES[self._key] and (self._draft.has_scales or recipe.epochs)
        self._shown = list(_CHOICES[self._key]) if offered else []
        if offered:
            self.choices[self._chosen].setChecked(True)
        self.final_fit.setChecked(recipe.final_fit)
        self._proposals, self._timed = {}, {}
        self._estimate_next()

    def cleanupPage(self) -> None:
        self.stop_estimating()
        self._method.refresh()

    def stop_estimating(self) -> None:
        self.worker.cancel()

    def isComplete(self) -> bool:
        return self.offer is not None and bool(self.folder_field.text().strip())

    def _estimate_next(self) -> None:
        wanted = [self._chosen, *(self._shown if self.offer else [])]
        self._estimating = next((name for name in wanted if name not in self._proposals), "")
        if self._estimating:
            recipe = self._draft.recipe(**self._data.options.model_dump(), **{self._key: self._estimating})
            like = next((offer.plan for offer in self._timed.values()), None)
            timing = self._timed[self._estimating].timing if self._estimating in self._timed else None
            assert self._audit.audited is not None
            job = partial(propose, self._audit.audited, recipe, scheduler=self._draft.scheduler)
            self._bar.show_event(Step("Checking the plan…"))
            self.worker.start(partial(job, like=like, timing=timing))
        self._show()

    def _take(self, proposal: Proposal) -> None:
        self._proposals[self._estimating] = proposal
        if proposal.offer:
            self._timed[self._estimating] = proposal.offer
        self._estimate_next()

    def _choose(self, name: str) -> None:
        self._chosen = name
        self._draft.change(self._key, name)
        if self.worker.busy and (name == self._estimating or name in self._proposals):
            self._show()
        else:
            self._estimate_next()

    def _ask_for_final_fit(self, wanted: bool) -> None:
        self._draft.change("final_fit", wanted)
        self._proposals = {}
        self._estimate_next()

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
        for name, choice in self.choices.items():
            choice.clicked.connect(lambda _=False, name=name: self._choose(name))
            layout.addWidget(choice)
        layout.addSpacing(8)
        layout.addWidget(self.final_fit)
        layout.addSpacing(12)
        layout.addWidget(self._bar)
        layout.addWidget(self.problem)
        layout.addLayout(ways_on)
        layout.addLayout(self._lines)
        layout.addWidget(self._notes)
        layout.addStretch(1)
        layout.addLayout(saving)

    def _report(self, event: Event) -> None:
        self._bar.show_event(event)
        if isinstance(event, Note) and not self.offer:
            self._notes.setText(event.text)

    def _show(self) -> None:
        proposal = self._proposal
        self._bar.setVisible(self._chosen not in self._proposals)
        self.problem.setText(proposal.problem)
        for each in (self.problem, *self._ways_on):
            each.setVisible(bool(proposal.problem))
        setting = proposal.usable_setting
        self.other_setting.setText(f"Use setting{'s' * (len(setting) > 1)} {', '.join(setting)}")
        self.other_setting.setVisible(bool(setting))
        for name, choice in self.choices.items():
            choice.setVisible(name in self._shown)
            offer = self._proposals.get(name, Proposal()).offer
            time = f": {offer.lines['Estimated time']}" if offer else ""
            choice.setText(_CHOICES[self._key].get(name, "") + time)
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
