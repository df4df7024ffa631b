"""The reader's last word on the finding or image on show."""

from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QHBoxLayout, QInputDialog, QLineEdit, QMenu, QSizePolicy, QVBoxLayout, QWidget

from medtl_gui.studies.decisions import Decision, decision_on
from medtl_gui.studies.review import Review
from medtl_gui.studies.wording import place
from medtl_gui.ui.study.session import StudySession
from medtl_gui.ui.viewer.controls import named, tool
from medtl_gui.ui.widgets import label

_LONGEST_NOTE = 4000
_LONGEST_LABEL = 100


@dataclass(frozen=True)
class Target:
    """What a decision made now would be about."""

    review: Review
    subject: Decision
    seen: int  # the frame that it would label
    seconds: float | None
    classes: tuple[str, ...]  # the model's
    healthy: bool  # the model sees nothing here, so there is nothing to dismiss


class DecisionPanel(QWidget):
    finished = Signal()  # with the keyboard, which goes back to the picture

    def __init__(self, session: StudySession) -> None:
        super().__init__()
        self._session = session
        self._target: Target | None = None
        self._noting: Target | None = None  # what the note that is being typed is about
        self._written: object = None
        self.subject, self.state = label(role="muted"), label(role="heading")
        self.confirm = tool("Confirm", "The model is right (Y)")
        self.correct = tool("Correct…", "Say what it is (K)")
        self.dismiss = tool("Dismiss", "It is not this finding (X)")
        self.alone = tool("This image only", "Decide on this image alone, not on its finding (O)", False)
        self.note = named(QLineEdit(placeholderText="Note (T)", maxLength=_LONGEST_NOTE), "Note")
        self.note.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.undo, self.redo = tool("Undo", "Undo (Ctrl+Z)"), tool("Redo", "Redo (Ctrl+Shift+Z)")
        self.afresh = tool("Set them aside and start afresh", "The file is kept under another name")
        self.menu = QMenu(self)
        self._lay_out()
        self.confirm.clicked.connect(lambda: self._decide("confirm"))
        self.dismiss.clicked.connect(lambda: self._decide("dismiss"))
        self.correct.clicked.connect(self._offer_labels)
        self.undo.clicked.connect(lambda: self._revert("undo"))
        self.redo.clicked.connect(lambda: self._revert("redo"))
        self.afresh.clicked.connect(session.start_afresh)
        self.note.textEdited.connect(self._start_note)
        self.note.editingFinished.connect(self.save_note)
        self.note.returnPressed.connect(self.finished)
        self.show_target(None, False)

    def show_target(self, target: Target | None, in_finding: bool, waiting: bool = False) -> None:
        """`waiting`: another image is on its way, so the controls hold still and do nothing."""
        self._target = target
        if self._noting and (
            not target or (target.review, target.seen) != (self._noting.review, self._noting.seen)
        ):
            self.save_note()
        if waiting:
            return
        stored = self._session.stored
        decision = decision_on(target.subject, self._session.decisions) if target else None
        suggested = bool(target and target.subject.suggested)
        for control, on in (
            (self.confirm, suggested),
            (self.dismiss, bool(target and suggested and not target.healthy)),
            (self.correct, bool(target)),
            (self.note, bool(target)),
            (self.alone, in_finding),
            (self.undo, bool(stored.review and stored.review.can_undo)),
            (self.redo, bool(stored.review and stored.review.can_redo)),
        ):
            control.setEnabled(on)
        self.afresh.setVisible(bool(stored.problem))
        self._controls.setVisible(not stored.problem)
        if stored.problem:
            self.subject.setText(f"The earlier decisions on this study cannot be read. {stored.problem}")
        else:
            self.subject.setText(_describe(target.subject) if target else "Your reading")
        self.state.setText(decision.words if decision else "Not decided" if target else "")
        note = decision.note if decision else ""
        # Only on a change, or the old note would return while the new one is being saved.
        if not self._noting and (written := (target and (target.review, target.seen), note)) != self._written:
            self._written = written
            self.note.setText(note)
            self.note.setCursorPosition(0)

    def save_note(self) -> None:
        if target := self._noting:
            self._noting = None
            self._session.save(partial(target.review.note, target.subject, self.note.text()))

    def hideEvent(self, event: QHideEvent) -> None:
        self.save_note()

    def _start_note(self) -> None:
        self._noting = self._noting or self._target

    def _decide(self, action: str) -> None:
        if target := self._target:
            self.save_note()
            self._session.save(
                partial(getattr(target.review, action), target.subject, target.seen, target.seconds)
            )

    def _revert(self, action: str) -> None:
        if review := self._session.stored.review:
            self.save_note()
            self._session.save(getattr(review, action))

    def _offer_labels(self) -> None:
        if not (target := self._target):
            return
        self.menu.clear()
        own = sorted({each.label for each in self._session.decisions} - {"", *target.classes})
        for number, name in enumerate([*target.classes, *own], 1):
            text = f"{f'&{number}' if number < 10 else ' '}  {name.replace('&', '&&')}"
            self.menu.addAction(text, partial(self._label, target, name))
        self.menu.addAction("&Something else…", partial(self._ask_for_label, target))
        self.menu.popup(self.correct.mapToGlobal(self.correct.rect().bottomLeft()))

    def _ask_for_label(self, target: Target) -> None:
        dialog = QInputDialog(self)
        dialog.setWindowTitle("Your label")
        dialog.setLabelText("What does this image show?")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.textValueSelected.connect(partial(self._label, target))
        dialog.open()

    def _label(self, target: Target, name: str) -> None:
        if name := name.strip()[:_LONGEST_LABEL]:
            name = next((each for each in target.classes if each.casefold() == name.casefold()), name)
            self.save_note()
            self._session.save(
                partial(target.review.correct, target.subject, name, target.seen, target.seconds)
            )

    def _lay_out(self) -> None:
        self._controls = QWidget()
        rows = QVBoxLayout(self._controls)
        rows.setContentsMargins(0, 0, 0, 0)
        rows.setSpacing(5)
        rows.addWidget(self.state)
        for controls in (
            (self.confirm, self.correct, self.dismiss, None, self.alone),
            (self.note, self.undo, self.redo),
        ):
            row = QHBoxLayout()
            row.setSpacing(4)
            for control in controls:
                row.addWidget(control) if control else row.addStretch()
            rows.addLayout(row)
        self.state.setWordWrap(False)
        for words in (self.subject, self.state):  # long class names must not widen the window
            words.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        for part in (self.subject, self._controls, self.afresh):
            layout.addWidget(part)
        layout.addStretch()


def _describe(subject: Decision) -> str:
    if subject.on_finding:
        return f"Your reading of {place(subject.first, subject.last)} (model: {subject.suggested})"
    return "Your reading of this image" + (f" (model: {subject.suggested})" if subject.suggested else "")
