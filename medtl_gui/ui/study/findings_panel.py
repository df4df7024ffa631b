"""Beside the panes: how the scan is going, and its findings in order."""

from collections import Counter

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QVBoxLayout, QWidget

from medtl_gui.base.progress import Event, Step, TimeLeft, spoken_duration
from medtl_gui.imaging.scan import Scan
from medtl_gui.studies.decisions import Verdict
from medtl_gui.studies.findings import DECLINED, UNREADABLE, UNSCANNED
from medtl_gui.ui.study.findings_list import FindingsList
from medtl_gui.ui.study.listing import (
    ALL,
    KINDS,
    NO_ANSWER,
    Listing,
    Row,
    frame_of,
    list_entries,
    list_stretches,
)
from medtl_gui.ui.study.overview import Overview
from medtl_gui.ui.study.session import StudySession
from medtl_gui.ui.viewer.controls import choice, tool
from medtl_gui.ui.widgets import label

_LETTERS = 36  # the panel's width
_LACKING = {DECLINED: "outside this model's experience", UNREADABLE: "unreadable", UNSCANNED: "not scanned"}
_NO_HEALTHY_CLASS = "This model has no healthy class: it flags every image that it answers for."


class FindingsPanel(QWidget):
    chosen = Signal(int)  # a frame

    def __init__(self, session: StudySession) -> None:
        super().__init__()
        self.selected: Row | None = None
        self._session = session
        self._stage = self._time_left = ""
        self._classes: tuple[str, ...] = ()
        self.status, self.question = label(role="heading"), label(role="muted")
        self.caution = label(role="warning")
        self._bar = QProgressBar(textVisible=False)
        self.filter = choice("Which findings to list", letters=8)
        self.filter.addItems(KINDS)
        self.order = choice("Order of the findings", letters=8)
        self.order.addItems(["Likeliest first", "In order"])
        self.list = FindingsList()
        self.previous, self.next = tool("Previous", "Previous finding (B)"), tool("Next", "Next finding (N)")
        self.export = tool("Retrain…", "Export the images that you have labelled, to train on")

        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 4)
        layout.setSpacing(4)
        choices, actions = QHBoxLayout(), QHBoxLayout()
        for part in (self.status, self._bar, self.caution, self.question):
            layout.addWidget(part)
        layout.addLayout(choices)
        layout.addWidget(self.list, 1)
        layout.addLayout(actions)
        for box in (self.filter, self.order):
            choices.addWidget(box)
            box.activated.connect(self._list_anew)
        actions.addWidget(self.previous)
        actions.addWidget(self.next)
        actions.addStretch()
        actions.addWidget(self.export)
        self.setFixedWidth(max(244, _LETTERS * self.fontMetrics().averageCharWidth()))
        self.previous.clicked.connect(lambda: self.step(-1))
        self.next.clicked.connect(lambda: self.step(1))
        self.list.chosen.connect(self._choose)
        session.reported.connect(self._report)

    def show_scan(self, scan: Scan) -> None:
        self.selected = None
        self.filter.setCurrentIndex(0)
        self.list.show_scan(scan)

    def refresh(self) -> None:
        session, overview = self._session, self._session.overview
        if not session.scanning:
            self._stage = self._time_left = ""
        self._list_classes(overview)
        self.list.colours = overview.tracks.colours if overview else {}
        self.list.empty_text = self._why_empty()
        rows = self._rows()
        at = rows.current
        if at is not None or not overview:
            self.selected = None if at is None else rows[at]
        self.list.show_rows(rows, at)
        for button in (self.previous, self.next):
            button.setEnabled(bool(rows))
        self.export.setEnabled(bool(session.stored.review))
        self._bar.setVisible(session.scanning)
        self._show_status()
        for words, text in (
            (self.question, overview.card.question if overview else ""),
            (self.caution, _caution(overview, session.scanning) if overview else ""),
        ):
            words.setText(text)
            words.setVisible(bool(text))

    def step(self, by: int) -> None:
        """Round and round: findings that a running scan ranked higher come up after the last."""
        if count := len(self.list.rows):
            at = self.list.position
            self.list.choose((0 if by > 0 else count - 1) if at is None else (at + by) % count)

    def _choose(self, row: Row) -> None:
        self.selected = row
        self.chosen.emit(frame_of(row))

    def _list_anew(self) -> None:
        self.selected = None
        self.refresh()
        self.list.scrollToTop()

    def _list_classes(self, overview: Overview | None) -> None:
        card = overview.card if overview else None
        classes = tuple(name for name in card.classes if name not in card.healthy_classes) if card else ()
        if classes != self._classes:
            self._classes = classes
            self.filter.clear()
            self.filter.addItems([*KINDS, *classes])

    def _rows(self) -> Listing:
        session, at, in_order = self._session, self.filter.currentIndex(), self.order.currentIndex() > 0
        kind, label = (KINDS[at], "") if at < len(KINDS) else (ALL, self._classes[at - len(KINDS)])
        if kind == NO_ANSWER:
            return list_stretches(session.overview, in_order, self.selected)
        return list_entries(session.entries, session.overview, kind, label, in_order, self.selected)

    def _why_empty(self) -> str:
        if self.filter.currentIndex():
            return "Nothing of this kind."
        if self._session.scanning:
            return "Findings appear here as the scan goes on."
        if not (overview := self._session.overview):
            return "Scan study lists a model's findings here, with the images that you label or note."
        if not overview.scores.answered.any():
            return (
                "The model has answered for none of these images. Read them yourself, or try another model."
            )
        return "Nothing was flagged. That does not make the study normal: read it as usual."

    def _report(self, event: Event) -> None:
        if isinstance(event, Step):
            self._stage = event.stage
            self._bar.setMaximum(event.total)
            self._bar.setValue(event.done)
        elif isinstance(event, TimeLeft):
            self._time_left = f", {spoken_duration(event.seconds)} left"
        self._show_status()

    def _show_status(self) -> None:
        session, overview = self._session, self._session.overview
        lines = [f"{self._stage or 'Starting'}{self._time_left or '…'}"] if session.scanning else []
        if overview:
            count = len(overview.findings)
            decided = sum(each.verdict != Verdict.OPEN for each in session.entries.words.values())
            lines.append(f"{count:,} finding{'' if count == 1 else 's'}, {decided:,} decided")
        self.status.setText("\n".join(lines) or "Findings")


def _caution(overview: Overview, scanning: bool) -> str:
    counts = Counter({kind: int(mask.sum()) for kind, mask in overview.unanswered.items()})
    if scanning:
        del counts[UNSCANNED]
    lacking = ", ".join(f"{count:,} {_LACKING[kind]}" for kind, count in counts.items() if count)
    lines = [f"Of {len(overview.scores):,} images: {lacking}."] if lacking else []
    return "\n".join(lines + ([] if overview.card.healthy_classes else [_NO_HEALTHY_CLASS]))
