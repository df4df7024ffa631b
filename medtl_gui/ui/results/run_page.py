"""The selected run, or comparison: its summary on top, and a tab for each section."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QHBoxLayout, QScrollArea, QTabBar, QVBoxLayout, QWidget

from medtl_gui.reports.items import Chart, Item, Table
from medtl_gui.ui.results.cards import CARD_STYLE, Card
from medtl_gui.ui.results.cell_gallery import CellGallery
from medtl_gui.ui.results.chart_view import Draughtsman
from medtl_gui.ui.results.saving import Saver
from medtl_gui.ui.results.shown import Shown
from medtl_gui.ui.widgets import button, confirm, label
from medtl_gui.ui.worker import Worker

_SUMMARY_SHARE = 0.24  # of the page's height; a longer summary scrolls


class RunPage(QWidget):
    image_requested = Signal(object, int)
    model_requested = Signal(object)
    evaluation_requested = Signal(object)
    final_fit_requested = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.shown: Shown | None = None
        self.cards: list[Card] = []
        self.headline, self.explanation, self.cautions = label(role="title"), label(), label(role="warning")
        self.tabs = QTabBar(drawBase=False, expanding=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.tabs.currentChanged.connect(self._show_section)
        self.saver = Saver()
        self.cell_gallery = CellGallery(self)
        self.cell_gallery.gallery.activated_image.connect(self._open_image)
        self._draughtsman = Draughtsman(self)
        self._builder = Worker(self)
        self._builder.succeeded.connect(self._section_built)
        self._builder.failed.connect(self._say)
        self._unplaced: list[Item] = []
        self._placing = QTimer(self, singleShot=True, interval=0)
        self._placing.timeout.connect(self._place_row)
        self._model_buttons = [
            button("Use this model in Read", lambda: self.model_requested.emit(self._showing.model)),
            button("Test on other data…", lambda: self.evaluation_requested.emit(self._showing.model)),
        ]
        self.final_fit_button = button("Final fit…", self._ask_for_final_fit)
        self.final_fit_button.setToolTip("Train this model again on all patients, test patients included.")
        self._report_button = button("Save report…", self._save_report)
        self._summary, self._body = _scroll_area("Summary"), _scroll_area("Figures and tables")
        self._body.setStyleSheet(CARD_STYLE)
        self._lay_out()

    def _lay_out(self) -> None:
        top = QHBoxLayout()
        top.addWidget(self.headline, 1)
        for each in (*self._model_buttons, self.final_fit_button, self._report_button):
            top.addWidget(each)
        texts = QWidget()
        columns = QHBoxLayout(texts)
        columns.setContentsMargins(0, 0, 0, 0)
        columns.setSpacing(24)
        for text in (self.explanation, self.cautions):
            text.setAlignment(Qt.AlignmentFlag.AlignTop)
            text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            columns.addWidget(text)
        self._summary.setWidget(texts)
        self._texts = columns
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addLayout(top)
        for widget, stretch in ((self._summary, 0), (self.tabs, 0), (self._body, 1), (self.saver, 0)):
            layout.addWidget(widget, stretch)

    @property
    def section_title(self) -> str:
        return self.tabs.tabText(self.tabs.currentIndex())

    @property
    def _showing(self) -> Shown:
        assert self.shown is not None
        return self.shown

    def show_run(self, shown: Shown) -> None:
        self.shown = shown
        self.cell_gallery.hide()
        self.saver.hide()
        self.headline.setText(shown.headline)
        self.explanation.setText(shown.explanation)
        self.cautions.setText("\n".join(f"• {caveat.text}" for caveat in shown.caveats))
        self.cautions.setVisible(bool(shown.caveats))
        for each in self._model_buttons:
            each.setVisible(shown.model is not None)
        self.final_fit_button.setVisible(shown.final_fit is not None)
        self._report_button.setVisible(shown.results is not None)
        self._fit_summary()
        self.tabs.blockSignals(True)
        while self.tabs.count():
            self.tabs.removeTab(0)
        for section in shown.sections:
            index = self.tabs.addTab(section.title)
            if section.title in shown.built:
                self.tabs.setCurrentIndex(index)
        self.tabs.blockSignals(False)
        self._show_section()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_summary()

    def _fit_summary(self) -> None:
        for column, text in enumerate((self.explanation, self.cautions)):  # so that both end about level
            self._texts.setStretch(column, len(text.text()) + 100)
        self._texts.invalidate()
        needed = self._texts.heightForWidth(self.width() - 20)
        self._summary.setFixedHeight(min(needed + 2, round(_SUMMARY_SHARE * self.height())))

    def _show_section(self) -> None:
        self._builder.cancel()
        section = self._showing.sections[self.tabs.currentIndex()]
        if section.title in self._showing.built:
            self._show_items(self._showing.built[section.title])
        else:
            self._say("Working it out…")
            self._builder.start(lambda _progress: section.build())

    def _section_built(self, items: Sequence[Item]) -> None:
        self._showing.built[self.section_title] = items
        self._show_items(items)

    def _say(self, text: str) -> None:
        message = label(text, "muted")
        message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._replace_body(message)

    def _replace_body(self, widget: QWidget) -> None:
        self._draughtsman.hold()
        self.cards, self._unplaced = [], []
        self._body.setWidget(widget)

    def _show_items(self, items: Sequence[Item]) -> None:
        content = QWidget()
        self._grid = QGridLayout(content)
        self._grid.setContentsMargins(0, 0, 0, 0)
        for column in (0, 1):
            self._grid.setColumnStretch(column, 1)
        self._replace_body(content)
        self._unplaced = list(items)
        self._place_row()

    def _place_row(self) -> None:
        """A row at a time, so that a section of many tables does not hold up the window."""
        if not self._unplaced:
            self._draughtsman.resume()
            return
        paired = len(self._unplaced) > 1 and not any(item.wide for item in self._unplaced[:2])
        count = 2 if paired else 1
        items, self._unplaced = self._unplaced[:count], self._unplaced[count:]
        row = self._grid.rowCount()
        for column, item in enumerate(items):
            card = Card(item, self._draughtsman)
            card.export_requested.connect(self._export)
            card.cell_opened.connect(self._open_cell)
            self._grid.addWidget(card, row, column, 1, 2 // count)
            self.cards.append(card)
        self._placing.start()

    def _export(self, chart: Chart | None, table: Table | None) -> None:
        self.saver.export(chart, table, self._showing.caveats)

    def _ask_for_final_fit(self) -> None:
        run = self._showing.final_fit
        question = (
            "Train this model again on all patients, test patients included?\n\nIt takes a little longer "
            "than one of the run’s networks did. The new model learns from more images, but none is left to "
            "test it on: these results stay those of the tested model, which is kept too."
        )
        confirm(self, question, "Train on all patients", lambda: self.final_fit_requested.emit(run))

    def _save_report(self) -> None:
        assert self._showing.results is not None
        self.saver.report(self._showing.results)

    def _open_image(self, path: Path, frame: int) -> None:
        """With this run's model, or Read would explain the image with whichever it last used."""
        if model := self._showing.tested_model:
            self.model_requested.emit(model)
        self.image_requested.emit(path, frame)

    def _open_cell(self, true: int, predicted: int) -> None:
        assert self._showing.results is not None
        self.cell_gallery.open_cell(self._showing.results, true, predicted)


def _scroll_area(name: str) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setAccessibleName(name)
    return area
