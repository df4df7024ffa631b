"""Joins the scan, its timeline and findings, and the reader's decisions to the image on show."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from medtl_gui.studies.decisions import Decision, Entry
from medtl_gui.studies.findings import Finding
from medtl_gui.ui.study.decision_panel import DecisionPanel, Target
from medtl_gui.ui.study.findings_panel import FindingsPanel
from medtl_gui.ui.study.session import StudySession
from medtl_gui.ui.study.timeline import Timeline
from medtl_gui.ui.viewer.controls import FrameBar
from medtl_gui.ui.viewer.model_chooser import ModelChooser
from medtl_gui.ui.viewer.reader import Reader
from medtl_gui.ui.viewer.rendering import Shown
from medtl_gui.ui.viewer.settings import Settings
from medtl_gui.ui.viewer.study import Study
from medtl_gui.ui.widgets import confirm, show_error

if TYPE_CHECKING:
    from medtl_gui.models.card import Card

_CHOOSE_FIRST = "Choose a model first: the scan lists what that model finds."
_NOT_FOR_SWEEPING = (
    "This model has no healthy class. It is meant for a slice that you point at, and names one of its "
    "classes ({classes}) for any slice that it does not decline, healthy ones too.\n\n"
    "A scan of every slice will therefore list findings that are not there, and cannot show that a study "
    "is normal."
)


class StudyTools(QObject):
    train_requested = Signal(object)  # a cohort's folder

    def __init__(
        self, view: QWidget, settings: Settings, reader: Reader, models: ModelChooser, bar: FrameBar
    ) -> None:
        super().__init__(view)
        self.session = session = StudySession(self)
        self.timeline, self.findings = Timeline(), FindingsPanel(session)
        self.decisions = DecisionPanel(session)
        self._view, self._settings, self._bar = view, settings, bar
        self._reader, self._models = reader, models
        self._study: Study | None = None
        session.changed.connect(self._refresh)
        session.failed.connect(lambda message: show_error(view, message))
        session.reverted.connect(lambda decision: self._go_to(decision.frame))
        reader.changed.connect(self._follow)
        models.switched.connect(self._take_model)
        models.changed.connect(self._refresh)
        self.timeline.chosen.connect(reader.go_to)
        self.findings.chosen.connect(self._point_at)
        self.findings.export.clicked.connect(self._export)
        self.decisions.alone.toggled.connect(self._follow)
        self.decisions.finished.connect(view.setFocus)
        bar.scan.clicked.connect(self._scan_or_stop)
        bar.flagged_only.toggled.connect(self._choose_playlist)
        self._take_model()

    def keys(self) -> dict[str, Callable[[], object]]:
        def on_show(action: Callable[[], object]) -> Callable[[], object]:
            return lambda: self.decisions.isVisible() and action()

        panel = self.decisions
        deciding = {
            "Y": panel.confirm.click,
            "K": panel.correct.click,
            "X": panel.dismiss.click,
            "O": panel.alone.click,
            "T": panel.note.setFocus,
            "Ctrl+Z": panel.undo.click,
            "Ctrl+Shift+Z": panel.redo.click,
            "Ctrl+Y": panel.redo.click,
        }
        return {key: on_show(action) for key, action in deciding.items()} | {
            "S": self._bar.scan.click,
            "N": self.findings.next.click,
            "B": self.findings.previous.click,
            "J": self._bar.flagged_only.click,
        }

    def show_study(self, study: Study) -> None:
        self._study, scan = study, study.frames.scan
        self.timeline.gaps = tuple(gap.after for gap in scan.gaps)
        self._models.awaited = None
        self.findings.show_scan(scan)
        self.session.show_scan(scan)

    def finding_at(self, frame: int) -> Finding | None:
        """The one that the reader chose, as long as they stay within it; else the one flagged here."""
        if not (overview := self.session.overview):
            return None
        if isinstance(chosen := self.findings.selected, Entry):
            if chosen.finding and chosen.finding.first <= frame <= chosen.finding.last:
                return chosen.finding
            if not chosen.finding and chosen.frame == frame:
                return None
        ranks = overview.findings.overlapping(overview.findings.flag(frame), frame, frame)
        return overview.findings[ranks[0]] if ranks else None

    def hand_on(self, picture: Callable[[bool], QImage]) -> None:
        self._reader.play(False)
        self.decisions.save_note()
        self._models.when_loaded(partial(self._show_handing_on, picture))

    def _show_handing_on(self, picture: Callable[[bool], QImage]) -> None:
        from medtl_gui.ui.study.handing_on import HandOnDialog

        if not (request := self._reader.request):
            return
        model = self._models.predictor.model if self._models.predictor else None
        scores = self.session.overview.scores if self.session.overview else None
        HandOnDialog(
            self._view,
            scan=request.frames.scan,
            model=model,
            scores=scores if scores and model and scores.model == model.identity else None,
            review=self.session.stored.review,
            frame=request.index,
            # The request has no model while the prediction pane is closed.
            asked=not replace(request, predictor=self._models.predictor).awaits_asking,
            window=request.window,
            picture=picture,
        ).open()

    def _card(self) -> "Card | None":
        if self._models.predictor:
            return self._models.predictor.model.card
        return self.session.overview.card if self.session.overview else None

    def _take_model(self) -> None:
        self.session.use_model(self._models.path)

    def _refresh(self) -> None:
        session, bar = self.session, self._bar
        overview, several = session.overview, bool(session.scan and session.scan.frame_count > 1)
        self.timeline.show_overview(overview if several else None)
        self.findings.refresh()
        bar.show_scanned(overview is not None)
        # A scan with unreadable frames can be tried again.
        bar.scan.setVisible(session.scanning or not (overview and overview.scores.scored.all()))
        bar.scan.setText(self._scan_action())
        bar.scan.setEnabled(several and not self._models.awaited)
        self._reader.scores = overview.scores if overview else None
        self._choose_playlist()
        self._follow()

    def _scan_action(self) -> str:
        if self._models.awaited:
            return "Loading…"
        if self.session.scanning:
            return "Stop scan"
        if overview := self.session.overview:
            return "Scan again" if overview.scores.complete else "Resume scan"
        return "Scan study"

    def _choose_playlist(self) -> None:
        overview, skipping = self.session.overview, self._bar.flagged_only.isChecked()
        self._reader.playlist = (
            overview.worth_playing(self.session.entries) if overview and skipping else None
        )

    def _follow(self) -> None:
        reader, shown = self._reader, self._reader.shown
        if not (reader.request and shown and shown.request.frames.scan is self.session.scan):
            self.decisions.show_target(None, False)
            return
        self.session.look_up()
        self.timeline.show_position(reader.request.index)
        if reader.playing or not shown.frame:
            self.decisions.show_target(None, False)
        elif shown.request.index != reader.request.index:
            self.decisions.show_target(None, False, waiting=True)
        else:
            finding = self.finding_at(shown.request.index)
            self.decisions.show_target(self._target(shown, finding), bool(finding and finding.flagged > 1))

    def _target(self, shown: Shown, finding: Finding | None) -> Target | None:
        review, overview, card = self.session.stored.review, self.session.overview, self._card()
        if not (review and shown.frame):
            return None
        frame, seconds, model = shown.request.index, shown.frame.seconds, self._models.name
        classes = card.classes if card else ()
        if finding and overview and not (self.decisions.alone.isChecked() and finding.flagged > 1):
            if overview.findings.flag(frame) != finding.label:  # in a gap: the lesion may be out of view
                frame, seconds = finding.key, finding.seconds
            return Target(review, Decision.of_finding(finding, model), frame, seconds, classes, False)
        answer = shown.answer or (overview.scores.answer(frame) if overview else None)
        suggested = answer.label if answer and not answer.unfamiliar else ""
        subject = Decision.of_frame(frame, suggested, model if suggested else "", seconds)
        return Target(
            review, subject, frame, seconds, classes, bool(card and suggested in card.healthy_classes)
        )

    def _go_to(self, frame: int) -> None:
        self._reader.play(False)
        self._reader.go_to(frame)
        self._follow()

    def _point_at(self, frame: int) -> None:
        self.decisions.alone.setChecked(False)
        self._go_to(frame)
        self._reader.point_at(frame)

    def _scan_or_stop(self) -> None:
        if self.session.scanning:
            self.session.stop_scan()
        else:
            self._models.when_loaded(self._start_scan)

    def _start_scan(self) -> None:
        if not self._models.predictor:
            show_error(self._view, self._models.status if self._models.path else _CHOOSE_FIRST)
            return
        model = self._models.predictor.model
        start = partial(self.session.start_scan, model)
        if model.card.chosen_slices_only:
            confirm(
                self._view, _NOT_FOR_SWEEPING.format(classes=", ".join(model.classes)), "Scan anyway", start
            )
        else:
            start()

    def _export(self) -> None:
        from medtl_gui.ui.study.cohort_dialog import CohortDialog

        study, stored, card = self._study, self.session.stored, self._card()
        if study and stored.review:
            healthy = card.healthy_classes[0] if card and len(card.healthy_classes) == 1 else ""
            dialog = CohortDialog(
                self._view, self._settings, study.scan, study.frames.scan, stored.key, stored.review, healthy
            )
            dialog.train_requested.connect(self.train_requested)
            dialog.open()
