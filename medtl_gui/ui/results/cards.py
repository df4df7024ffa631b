"""A chart, a table or a passage, with its title, caption and buttons."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import (
    QAbstractItemView,
    QButtonGroup,
    QFrame,
    QHBoxLayout,
    QHeaderView,
    QPushButton,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from medtl_gui.base.colours import ACCENT, BACKGROUND, BORDER, MUTED
from medtl_gui.reports.items import Chart, Item, Matrix, Passage, Table, cell_text
from medtl_gui.ui.results.chart_view import ChartView, Draughtsman, MatrixView
from medtl_gui.ui.widgets import button, label

CARD_STYLE = f"""
Card {{ background: {BACKGROUND}; border-radius: 6px; }}
Card QPushButton {{ padding: 2px 10px; }}
Card QPushButton:checked {{ color: {ACCENT}; border-color: {MUTED}; }}
Card QHeaderView {{ background: {BACKGROUND}; }}
Card QHeaderView::section {{
    background: {BACKGROUND}; color: {MUTED}; border: 0; border-bottom: 1px solid {BORDER}; padding: 3px 4px;
}}
"""


class Card(QFrame):
    export_requested = Signal(object, object)  # a chart and a table, either of which may be None
    cell_opened = Signal(int, int)

    def __init__(self, item: Item, draughtsman: Draughtsman) -> None:
        super().__init__()
        self.item = item
        self._top = QHBoxLayout()
        self._top.addWidget(label(item.title, "heading"), 1)
        self._caption = label("" if isinstance(item, Passage) else item.caption, "muted")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(12, 8, 12, 8)
        layout.addLayout(self._top)
        self.view = self._view_of(item, draughtsman)
        layout.addWidget(self.view, 100)
        layout.addWidget(self._caption)
        layout.addStretch(1)
        if isinstance(item, Passage):
            action = button("Copy", lambda: QGuiApplication.clipboard().setText(item.text))
        else:
            action = button("Export…", self._export)
        action.setAccessibleName(f"{action.text().rstrip('…')} {item.title}")
        self._top.addWidget(action)

    def _view_of(self, item: Item, draughtsman: Draughtsman) -> QWidget:
        if isinstance(item, Matrix):
            view = MatrixView(item, draughtsman)
            view.cell_opened.connect(self.cell_opened)
            choices = QButtonGroup(self)
            for index, name in enumerate(("Counts", "Rates")):
                choice = QPushButton(name)
                choice.setCheckable(True)
                choice.setChecked(index == 0)
                choices.addButton(choice, index)
                self._top.addWidget(choice)
            choices.idClicked.connect(self._show_rates)
            self._top.addSpacing(12)
            self._caption.setText(_inviting(item))
            return view
        if isinstance(item, Chart):
            return ChartView(item, draughtsman)
        if isinstance(item, Table):
            return _table_view(item)
        text = label(item.text)
        text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        text.setAlignment(Qt.AlignmentFlag.AlignTop)
        return text

    def _show_rates(self, rates: int) -> None:
        assert isinstance(self.view, ChartView) and isinstance(self.item, Matrix)
        self.view.chart = self.item.as_rates if rates else self.item
        self._caption.setText(_inviting(self.view.chart))
        self.view.update()

    def _export(self) -> None:
        chart = self.view.chart if isinstance(self.view, ChartView) else None
        table = self.item.as_table if isinstance(self.item, Matrix) else None if chart else self.item
        self.export_requested.emit(chart, table)


def _inviting(chart: Chart) -> str:
    return f"Click a cell to see its images. {chart.caption}"


def _table_view(table: Table) -> QTableWidget:
    """As tall as its rows, so that the page scrolls and the table need not."""
    view = QTableWidget(len(table.rows), len(table.header))
    bold = view.font()
    bold.setBold(True)
    for column, name in enumerate(table.header):
        side = Qt.AlignmentFlag.AlignLeft if table.is_text(column) else Qt.AlignmentFlag.AlignRight
        cells = [QTableWidgetItem(text) for text in (name, *(cell_text(row[column]) for row in table.rows))]
        for row, cell in enumerate(cells, -1):
            cell.setTextAlignment(side | Qt.AlignmentFlag.AlignVCenter)
            if row == table.emphasised:
                cell.setFont(bold)
            view.setItem(row, column, cell) if row >= 0 else view.setHorizontalHeaderItem(column, cell)
    view.setAccessibleName(table.title)
    view.setFrameShape(QFrame.Shape.NoFrame)
    view.setShowGrid(False)
    view.setAlternatingRowColors(True)
    view.setTabKeyNavigation(False)
    view.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
    view.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
    view.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    view.horizontalHeader().setHighlightSections(False)
    view.verticalHeader().hide()
    view.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    row_height = view.fontMetrics().height() + 10
    view.verticalHeader().setDefaultSectionSize(row_height)
    view.resizeColumnsToContents()
    gap = 20 if len(table.header) <= 8 else 6
    for column in range(len(table.header)):
        view.setColumnWidth(column, min(view.columnWidth(column) + gap, 420))
    view.horizontalHeader().setFixedHeight(row_height)
    view.setFixedHeight(row_height * (len(table.rows) + 1) + view.horizontalScrollBar().sizeHint().height())
    return view
