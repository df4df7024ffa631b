"""An open study: joins the controls to the reader, and the reader to the panes."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QImage, QKeyEvent, QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QVBoxLayout, QWidget

from medtl_gui.imaging.catalogue import Series
from medtl_gui.imaging.scan import Scan
from medtl_gui.imaging.windowing import Window, presets
from medtl_gui.ui.study.study_tools import StudyTools
from medtl_gui.ui.viewer import captions
from medtl_gui.ui.viewer.answer_panel import AnswerPanel
from medtl_gui.ui.viewer.controls import STYLE, FrameBar, ToolBar
from medtl_gui.ui.viewer.notices import Notices
from medtl_gui.ui.viewer.pane import Pane
from medtl_gui.ui.viewer.panes import Panes
from medtl_gui.ui.viewer.reader import Reader
from medtl_gui.ui.viewer.rendering import Request
from medtl_gui.ui.viewer.series_list import SeriesList
from medtl_gui.ui.viewer.settings import Settings
from medtl_gui.ui.viewer.shortcuts import show_shortcuts
from medtl_gui.ui.viewer.study import Study, open_series, point_of_interest, turn_to

_ARROWS = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, -1),
    Qt.Key.Key_Down: (0, 1),
}
_NUDGE = 0.05
_ZOOM_STEP = 1.25


class ReadingView(QWidget):
    study_requested = Signal(object)  # a job that returns the Study to show next

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.setStyleSheet(STYLE)
        self.study: Study | None = None
        self.reader = Reader(self)
        self.tools, self.notices = ToolBar(settings), Notices()
        self.series_list, self.panes = SeriesList(settings), Panes(settings)
        self.frame_bar, self.panel = FrameBar(), AnswerPanel(settings)
        self._load_anyway = QTimer(self, singleShot=True, interval=400)
        self._load_anyway.timeout.connect(self.panel.models.load)
        self.study_tools = tools = StudyTools(self, settings, self.reader, self.panel.models, self.frame_bar)
        self.panel.add_column(tools.decisions)
        self._settings = settings
        self._had_findings = False
        self._suggested_for: Scan | None = None
        self._presets: list[Window] = []

        column, row, layout = QVBoxLayout(), QHBoxLayout(), QVBoxLayout(self)
        for part in (self.notices, self.panes, self.frame_bar, tools.timeline, self.panel):
            column.addWidget(part, part is self.panes)
        row.addWidget(self.series_list)
        row.addLayout(column, 1)
        row.addWidget(tools.findings)
        tools.findings.hide()
        layout.setContentsMargins(6, 6, 6, 0)
        layout.addWidget(self.tools)
        layout.addLayout(row)
        self.setFocusProxy(self.panes)
        self._connect()
        self._bind_keys()
        self._maximise(None)

    def show_study(self, study: Study) -> None:
        before, self.study = self.study, study
        request = Request(study.frames, study.first)
        if before and before.scan is study.scan and (old := self.reader.request):  # only the plane changed
            request = Request(study.frames, study.first, old.window, old.invert)
        else:
            self._presets = []
        if not before or before.catalogue is not study.catalogue:
            self.series_list.show_series(study.catalogue.series, study.series)
        self.reader.start(request, **self._extras())
        self.study_tools.show_study(study)
        self.panes.start_afresh()
        self.frame_bar.show_scan(study.frames.scan)
        self.tools.invert.setChecked(request.invert)
        self.show_choices()

    def show_choices(self) -> None:
        """Makes the series list, the plane and the notices say what is on show."""
        if study := self.study:
            scan = study.frames.scan
            self.series_list.mark(study.series)
            self.series_list.write_names()
            self.tools.plane.setEnabled(bool(scan.plane))
            self.tools.plane.setCurrentIndex(self.tools.plane.findText(scan.plane.capitalize()))
            problems = [
                captions.problem(each, self._settings.hide_patient) for each in study.catalogue.problems
            ]
            self.notices.show_lines([*map(str, scan.gaps), *scan.warnings, *problems])

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """The keys that a list, a slider or a menu with the focus keeps for itself."""
        count = self.reader.scan.frame_count if self.reader.scan else 0
        page = max(1, count // 10)
        jumps = {
            Qt.Key.Key_Home: -count,
            Qt.Key.Key_End: count,
            Qt.Key.Key_PageUp: -page,
            Qt.Key.Key_PageDown: page,
        }
        key = Qt.Key(event.key())
        if key in jumps:
            self.reader.step(jumps[key])
        elif key not in _ARROWS:
            super().keyPressEvent(event)
        elif event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._drag_window(*(_NUDGE * each for each in _ARROWS[key]))
        elif event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.panes.camera.pan(*(_NUDGE * each / self.panes.camera.zoom for each in _ARROWS[key]))
            self.panes.redraw()
        else:
            self.reader.step(sum(_ARROWS[key]))

    def showEvent(self, event: QShowEvent) -> None:
        self.panel.models.refresh()
        self.reader.follow_up()
        self._draw()

    def hideEvent(self, event: QHideEvent) -> None:
        self._load_anyway.stop()
        self.reader.stop()

    def _connect(self) -> None:
        tools, reader, panel = self.tools, self.reader, self.panel
        reader.changed.connect(self._draw)
        reader.failed.connect(lambda message: self.notices.show_lines([message, *self.notices.lines]))
        reader.prediction_failed.connect(panel.models.give_up)
        for pane in self.panes.all:
            pane.windowed.connect(self._drag_window)
            pane.stepped.connect(reader.step)
            pane.maximised.connect(partial(self._maximise, pane))
        for toggle in tools.panes.values():
            toggle.clicked.connect(self._choose_panes)
        tools.series.clicked.connect(self._show_series_list)
        tools.plane.activated.connect(self._choose_plane)
        tools.presets.activated.connect(self._choose_preset)
        tools.invert.toggled.connect(lambda on: reader.ask(invert=on))
        tools.ruler.toggled.connect(self.panes.set_measuring)
        tools.fit.clicked.connect(self._fit)
        tools.reset.clicked.connect(self._reset)
        tools.hide_patient.toggled.connect(self._hide_patient)
        tools.keys.clicked.connect(lambda: show_shortcuts(self))
        tools.findings.toggled.connect(self.study_tools.findings.setVisible)
        tools.hand_on.clicked.connect(lambda: self.study_tools.hand_on(self._picture))
        self.study_tools.session.changed.connect(self._make_room_for_findings)
        panel.ask.clicked.connect(self._ask)
        self.series_list.chosen.connect(self._choose_series)
        self.frame_bar.slider.valueChanged.connect(reader.go_to)
        self.frame_bar.play.clicked.connect(reader.play)
        panel.changed.connect(self._update_extras)
        panel.models.changed.connect(panel.show_model)
        panel.models.changed.connect(self._update_extras)
        panel.models.chosen.connect(self._show_prediction_pane)

    def _bind_keys(self) -> None:
        tools = self.tools
        actions: dict[str, Callable[[], object]] = {
            "=": self._fit,
            "+": partial(self._zoom, _ZOOM_STEP),
            "-": partial(self._zoom, 1 / _ZOOM_STEP),
            "Esc": self._reset,
            "Delete": self.panes.clear_rulers,
            "[": partial(self.series_list.step, -1),
            "]": partial(self.series_list.step, 1),
            "?": tools.keys.click,
            "A": self._ask,
            "C": self.frame_bar.play.click,
            "E": partial(_choose_next, self.panel.enhancement),
            "F": tools.findings.click,
            "G": self.panel.heat.click,
            "H": tools.hide_patient.click,
            "I": tools.invert.click,
            "L": tools.series.click,
            "M": lambda: self._maximise(max(self.panes.showing(), key=Pane.hasFocus)),
            "P": partial(_choose_next, tools.plane),
            "R": tools.ruler.click,
        }
        actions |= {str(digit): partial(self._choose_preset, digit) for digit in range(10)}
        for key, action in (actions | self.study_tools.keys()).items():
            QShortcut(QKeySequence(key), self).activated.connect(action)

    def _draw(self) -> None:
        shown, panel = self.reader.shown, self.panel
        answer = shown.answer if shown else None
        finding = self.study_tools.finding_at(shown.request.index) if shown else None
        self.panes.show_frame(shown, panel.shown_class(answer, finding), panel.models.status)
        panel.show_answer(answer, bool(shown and shown.frame and shown.request.awaits_asking))
        if self.reader.request:
            self.frame_bar.show_position(self.reader.request.index, self.reader.playing)
        if not (self.study and shown and self.isVisible()):
            return
        if shown.frame and not self._presets:
            self._presets = presets(shown.frame)[:9]
            self.tools.presets.clear()
            self.tools.presets.addItem("0  Default window")
            self.tools.presets.addItems([f"{key}  {each.name}" for key, each in enumerate(self._presets, 1)])
            self.tools.presets.setCurrentIndex(0)
        if shown.frame and self._suggested_for is not self.study.scan:
            self._suggested_for = self.study.scan
            panel.models.suggest_for(shown.frame)
        self.series_list.draw_thumbnails_after(self.study.series, shown.frame)
        if self.panes.prediction in self.panes.showing():
            # A first enhancement beside the linking of torch would wait for it, and hold up the window.
            if not self.reader.lacks_enhancement:
                panel.models.load()
            elif not self._load_anyway.isActive():  # while scrolling, no enhancement comes
                self._load_anyway.start()

    def _extras(self) -> dict[str, object]:
        """Nothing is computed for a pane that is not on show."""
        showing, settings = self.panes.showing(), self._settings
        return {
            "enhancement": (settings.enhancement, settings.strength / 100)
            if self.panes.enhanced in showing
            else None,
            "predictor": self.panel.models.predictor if self.panes.prediction in showing else None,
            "heat": self.panel.heat.isChecked(),
        }

    def _update_extras(self) -> None:
        self.reader.ask(**self._extras())
        self._draw()

    def _choose_series(self, series: Series) -> None:
        if self.study:
            self.study_requested.emit(partial(open_series, self.study.catalogue, series))

    def _choose_plane(self) -> None:
        if self.study:
            plane, shown = self.tools.plane.currentText().lower(), self.reader.shown
            point = point_of_interest(self.study, shown.frame if shown else None, self.panes.camera)
            self.study_requested.emit(partial(turn_to, self.study, plane, point))

    def _choose_panes(self) -> None:
        chosen = [name for name, toggle in self.tools.panes.items() if toggle.isChecked()]
        self._settings.panes = chosen or self._settings.panes
        self.tools.panes[self._settings.panes[0]].setChecked(True)  # the last pane stays
        self._maximise(None)

    def _show_prediction_pane(self) -> None:
        if self.panes.prediction not in self.panes.showing():
            self.tools.panes["Prediction"].setChecked(True)
            self._choose_panes()

    def _maximise(self, pane: Pane | None) -> None:
        self.panes.maximised = None if self.panes.maximised else pane
        self.panes.arrange()
        self._show_panel()
        self._update_extras()

    def _show_panel(self) -> None:
        self.panel.setVisible(self.panes.showing() != [self.panes.original] or self._had_findings)

    def _make_room_for_findings(self) -> None:
        """As they come and go. A list of one series says nothing, and gives way to them."""
        session = self.study_tools.session
        several = bool(session.scan and session.scan.frame_count > 1)
        has_findings = several and bool(session.scanning or session.overview or session.entries)
        if has_findings != self._had_findings:
            self._had_findings = has_findings
            self.tools.findings.setChecked(has_findings)
            listed = self._settings.series_list and not (has_findings and len(self.series_list.series) == 1)
            self.tools.series.setChecked(listed)
            self.series_list.setVisible(listed)
            self._show_panel()

    def _ask(self) -> None:
        if self.reader.request and not self.reader.playing:
            self.reader.point_at(self.reader.request.index)

    def _picture(self, hide_patient: bool) -> QImage:
        """The panes as they are on show."""
        before, self._settings.hide_patient = self._settings.hide_patient, hide_patient
        self._draw()
        picture = self.panes.grab().toImage()
        self._settings.hide_patient = before
        self._draw()
        return picture

    def _choose_preset(self, key: int) -> None:
        if key <= len(self._presets):
            self.tools.presets.setCurrentIndex(key)
            self.reader.ask(window=self._presets[key - 1] if key else None)

    def _drag_window(self, across: float, down: float) -> None:
        request, shown = self.reader.request, self.reader.shown
        if request and shown and (window := request.window or shown.window):
            self.tools.presets.setCurrentIndex(-1)
            self.reader.ask(window=window.dragged(across, down))

    def _zoom(self, factor: float) -> None:
        self.panes.camera.zoom_by(factor)
        self.panes.redraw()

    def _fit(self) -> None:
        self.panes.camera.fit()
        self.panes.redraw()

    def _reset(self) -> None:
        self.tools.invert.setChecked(False)
        self.tools.ruler.setChecked(False)
        self._choose_preset(0)
        self._maximise(None)
        self._fit()

    def _show_series_list(self, on: bool) -> None:
        self._settings.series_list = on
        self.series_list.setVisible(on)

    def _hide_patient(self, on: bool) -> None:
        self._settings.hide_patient = on
        self.show_choices()
        self._draw()


def _choose_next(box: QComboBox) -> None:
    if box.isEnabled():
        box.setCurrentIndex((box.currentIndex() + 1) % box.count())
        box.activated.emit(box.currentIndex())
