"""Findings as a column of pictures. It stays quick with tens of thousands, and as they change."""

from collections.abc import Sequence

from PySide6.QtCore import QAbstractListModel, QModelIndex, QRect, Qt, Signal
from PySide6.QtGui import QColor, QFont, QPainter, QPaintEvent
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from medtl_gui.base.colours import MUTED, TEXT, WARNING
from medtl_gui.imaging.scan import Frame, Scan
from medtl_gui.studies.decisions import Entry, Verdict
from medtl_gui.studies.findings import DECLINED, Stretch
from medtl_gui.studies.wording import clock, percentage, place
from medtl_gui.ui.gallery import Index, Thumbnails
from medtl_gui.ui.study.listing import Row, frame_of
from medtl_gui.ui.viewer.controls import named

_SIDE = 72
_MARGIN = 3
_DECIDED = "#7fd6b5"


def lines(row: Row) -> list[tuple[str, str]]:
    """What is said beside a picture, with each line's colour."""
    if isinstance(row, Stretch):
        name = "Outside experience" if row.kind == DECLINED else "Unreadable"
        return [(name, WARNING), *_whereabouts(row.first, row.last, row.start)]
    finding, decision = row.finding, row.decision
    if finding:
        doubt = "Uncertain: " if finding.uncertain else ""
        said = [(f"{doubt}{finding.label}  {percentage(finding.score)}", WARNING if doubt else TEXT)]
        said += _whereabouts(finding.first, finding.last, finding.seconds)
    else:
        assert decision is not None
        said = [(decision.label or decision.suggested or "Your note", TEXT)]
        said += _whereabouts(decision.frame, decision.frame, decision.seconds)
    if decision and row.decided:
        colour = MUTED if decision.verdict == Verdict.DISMISSED else _DECIDED
        said.append((decision.words + (", note" if decision.note else ""), colour))
    elif decision:
        said.append((f"“{decision.note}”", MUTED))
    return said


def _whereabouts(first: int, last: int, seconds: float | None) -> list[tuple[str, str]]:
    return [(words, MUTED) for words in ([] if seconds is None else [clock(seconds)]) + [place(first, last)]]


class FindingsList(QTableView):
    """A table, as a list view lays out every row whenever one is added."""

    chosen = Signal(object)  # a Row

    def __init__(self) -> None:
        super().__init__()
        named(self, "Findings").setToolTip("")
        self.colours: dict[str, str] = {}  # of the classes
        self.empty_text = ""
        self.thumbnails = Thumbnails(self, _SIDE)
        self._rows = _Rows(self)
        self._following = False
        self.setModel(self._rows)
        self.setItemDelegate(_Card(self))
        self.horizontalHeader().hide()
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().hide()
        height = max(_SIDE, 4 * self.fontMetrics().height()) + 2 * _MARGIN
        self.verticalHeader().setDefaultSectionSize(height)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.selectionModel().selectionChanged.connect(self._choose)
        self.pressed.connect(self._choose)

    @property
    def rows(self) -> Sequence[Row]:
        return self._rows.rows

    @property
    def position(self) -> int | None:
        return next((index.row() for index in self.selectedIndexes()), None)

    def show_scan(self, scan: Scan) -> None:
        def read(index: int) -> Frame:
            with scan.own_reader() as reader:
                return reader.frame(index)

        self.thumbnails.read_with(read)
        self.show_rows([], None)
        self.scrollToTop()

    def show_rows(self, rows: Sequence[Row], current: int | None) -> None:
        """The reader's place in the list holds still, and nothing is chosen for them."""
        self._following = True
        self.setAutoScroll(False)
        self._rows.replace(rows)
        self.selectionModel().clear()
        if current is not None:
            self.setCurrentIndex(self._rows.index(current))
        self.setAutoScroll(True)
        self._following = False
        self.viewport().update()

    def choose(self, at: int) -> None:
        self.show_rows(self.rows, at)
        self.scrollTo(self.currentIndex())
        self.chosen.emit(self.rows[at])

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.rows:
            with QPainter(self.viewport()) as painter:
                painter.setPen(QColor(MUTED))
                area = self.viewport().rect().adjusted(12, 0, -12, 0)
                painter.drawText(
                    area, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, self.empty_text
                )

    def _choose(self) -> None:
        if not self._following and self.position is not None:
            self.chosen.emit(self.rows[self.position])


class _Rows(QAbstractListModel):
    rows: Sequence[Row] = ()

    def replace(self, rows: Sequence[Row]) -> None:
        before, after = len(self.rows), len(rows)
        if after > before:
            self.beginInsertRows(QModelIndex(), before, after - 1)
        elif after < before:
            self.beginRemoveRows(QModelIndex(), after, before - 1)
        self.rows = rows
        if after > before:
            self.endInsertRows()
        elif after < before:
            self.endRemoveRows()

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.rows)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        if role == Qt.ItemDataRole.AccessibleTextRole:
            return ", ".join(words for words, _ in lines(self.rows[index.row()]))
        return None


class _Card(QStyledItemDelegate):
    def __init__(self, view: FindingsList) -> None:
        super().__init__(view)
        self._view = view

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        view, row = self._view, self._view.rows[index.row()]
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, option.palette.highlight().color().darker(130))
        area = option.rect.adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN)
        if isinstance(row, Entry) and row.finding:
            painter.fillRect(area.x(), area.y(), 3, _SIDE, QColor(view.colours[row.finding.label]))
        painter.drawImage(QRect(area.x() + 4, area.y(), _SIDE, _SIDE), view.thumbnails.image(frame_of(row)))
        area.setLeft(area.x() + _SIDE + 10)
        for at, (words, colour) in enumerate(lines(row)):
            font = QFont(option.font)
            font.setBold(at == 0)
            painter.setFont(font)
            painter.setPen(QColor(colour))
            metrics = painter.fontMetrics()
            words = metrics.elidedText(words, Qt.TextElideMode.ElideRight, area.width())
            painter.drawText(area.x(), area.y() + at * metrics.height() + metrics.ascent(), words)
        painter.restore()
