"""The worklist on show: the question, the table with its filters, and the failures by cause."""

from collections import Counter
from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QHBoxLayout,
    QLineEdit,
    QSplitter,
    QTableView,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from medtl_gui.base.wording import counted
from medtl_gui.studies.worklist import Worklist
from medtl_gui.studies.worklist_cases import Failure
from medtl_gui.studies.worklist_rows import Row, Status
from medtl_gui.ui.widgets import label
from medtl_gui.ui.worklist.table_model import PATIENT, STATUS, TableModel

_MOST_LISTED = 500  # failures of one cause; the export has them all
_HINT = "Double-click a row or press Enter to read it. The list orders your reading: it does not replace it."


class TableView(QWidget):
    chosen = Signal(object)  # a Row

    def __init__(self) -> None:
        super().__init__()
        self.model = TableModel(self)
        self.question, self.cautions = label(role="heading"), label(role="warning")
        self.counts = label(role="muted")
        self.search = QLineEdit(placeholderText="Find a name, id, file or case code", clearButtonEnabled=True)
        self.search.setAccessibleName("Find")
        self.search.setFixedWidth(300)
        self.only, self.order = QComboBox(), QComboBox()
        self.only.setAccessibleName("Show only")
        self.order.setAccessibleName("Sort by")
        for box in (self.only, self.order):
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            box.setMinimumContentsLength(20)
        self._choices: list[Status | int | None] = [None]
        self._statuses: Counter[Status] = Counter()
        self._causes: dict[str, tuple[QTreeWidgetItem, int]] = {}
        self.table = self._table()
        self.failures = QTreeWidget()
        self.failures.setUniformRowHeights(True)
        self.failures.hide()
        self.failures.setAccessibleName("Not scored")
        self.failures.setHeaderLabels(["Not scored, by cause"])

        filters = QHBoxLayout()
        for widget in (self.search, self.only, self.order):
            filters.addWidget(widget)
        filters.addWidget(self.counts, 1)
        self._splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self._splitter.addWidget(self.table)
        self._splitter.addWidget(self.failures)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.question)
        layout.addWidget(self.cautions)
        layout.addLayout(filters)
        layout.addWidget(self._splitter, 1)
        layout.addWidget(label(_HINT, "muted"))
        self.search.textChanged.connect(self._narrow)
        self.only.activated.connect(self._narrow)
        self.order.activated.connect(self._sort)
        QShortcut(QKeySequence.StandardKey.Find, self, self.search.setFocus)

    def start(self, worklist: Worklist) -> None:
        card = worklist.card
        self.model.start(card)
        self.question.setText(f"{card.question}  ({worklist.model_name})".strip())
        self.cautions.setText(" ".join(card.cautions))
        self.cautions.setVisible(bool(self.cautions.text()))
        absent = (Status.MIXED, Status.CLASSIFIED) if card.healthy_classes else (Status.FLAGGED, Status.CLEAR)
        statuses = [status for status in Status if status not in absent]
        self._choices = [None, *statuses, *range(len(card.classes))]
        self.only.clear()
        self.only.addItems(
            ["Show all", *map(str.capitalize, statuses), *(f"Any image of {c}" for c in card.classes)]
        )
        self.order.clear()
        self.order.addItems([f"Sort by {column.title}" for column in self.model.columns])
        self._sort(STATUS)
        self.order.setCurrentIndex(STATUS)
        self.table.hideColumn(PATIENT)  # until a file names one
        digit = self.fontMetrics().horizontalAdvance("0")
        for at, column in enumerate(self.model.columns):
            self.table.setColumnWidth(at, digit * column.width)
        self._statuses.clear()
        self.search.clear()
        self.list_failures(worklist.failures)
        self._count()

    def add(self, outcomes: Sequence[Row | Failure]) -> None:
        rows = [each for each in outcomes if isinstance(each, Row)]
        self.model.add(rows)
        if any(row.case.patient for row in rows):
            self.table.showColumn(PATIENT)
        self._statuses.update(row.status for row in rows)
        self._add_failures([each for each in outcomes if isinstance(each, Failure)])
        self._count()

    def list_failures(self, failures: Sequence[Failure]) -> None:
        self._causes.clear()
        self.failures.clear()
        self.failures.hide()
        self._add_failures(failures)

    def _add_failures(self, failures: Sequence[Failure]) -> None:
        for failure in failures:
            heading = failure.heading
            group, count = self._causes.get(heading) or (QTreeWidgetItem(self.failures), 0)
            self._causes[heading] = (group, count + 1)
            group.setText(0, f"{heading} ({count + 1:,})")
            if count < _MOST_LISTED:
                QTreeWidgetItem(group, [f"{failure.case.code}   {failure.case.place} {failure.cause}"])
            elif count == _MOST_LISTED:
                QTreeWidgetItem(group, ["The exported table lists the rest."])
        if failures and self.failures.isHidden():
            self.failures.show()
            self._splitter.setSizes([800, 200])

    def _table(self) -> QTableView:
        table = QTableView(showGrid=False, wordWrap=False)
        table.setAlternatingRowColors(True)
        table.setTabKeyNavigation(False)
        table.setAccessibleName("Worklist")
        table.setModel(self.model)
        table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        table.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(table.fontMetrics().height() + 8)
        header = table.horizontalHeader()
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        table.setStyleSheet(
            "QTableView::item, QHeaderView::section { padding-left: 8px; padding-right: 8px; }"
        )
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        table.setSortingEnabled(True)
        header.sortIndicatorChanged.connect(lambda column, _: self.order.setCurrentIndex(column))
        # `activated` is a single click on some desktops, and not Enter on macOS.
        table.doubleClicked.connect(self._choose)
        for key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            enter = QShortcut(key, table, lambda: self._choose(table.currentIndex()))
            enter.setContext(Qt.ShortcutContext.WidgetShortcut)
        return table

    def _choose(self, index: QModelIndex) -> None:
        if index.isValid():
            self.chosen.emit(self.model.shown[index.row()])

    def _sort(self, column: int) -> None:
        highest_first = self.model.columns[column].figures
        self.table.sortByColumn(
            column, Qt.SortOrder.DescendingOrder if highest_first else Qt.SortOrder.AscendingOrder
        )

    def _narrow(self) -> None:
        self.model.narrow(self.search.text(), self._choices[self.only.currentIndex()])
        self._count()

    def _count(self) -> None:
        total, shown = self._statuses.total(), len(self.model.shown)
        parts = [f"{self._statuses[status]:,} {status}" for status in Status if self._statuses[status]]
        if failed := sum(count for _, count in self._causes.values()):
            parts.append(f"{failed:,} not scored")
        showing = f"Showing {shown:,} of " if shown < total else ""
        self.counts.setText(
            f"{showing}{counted(total + failed, 'case')}{': ' * bool(parts)}{', '.join(parts)}"
        )
