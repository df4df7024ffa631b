"""The worklist's rows as Qt sees them. It sorts and filters by itself, as a proxy is slow in Python."""

import html
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor

from medtl_gui.base.colours import ACCENT, MUTED, WARNING
from medtl_gui.imaging.kinds import natural_key
from medtl_gui.studies.wording import OUTSIDE_EXPERIENCE, percentage
from medtl_gui.studies.worklist_rows import Row, Status

if TYPE_CHECKING:
    from medtl_gui.models.card import Card

Index = QModelIndex | QPersistentModelIndex
_TOP = QModelIndex()
_Role = Qt.ItemDataRole
_URGENCY = {status: at for at, status in enumerate(Status)}
_COLOURS = dict.fromkeys(Status, QColor(WARNING)) | {
    Status.FLAGGED: QColor(ACCENT),
    Status.CLASSIFIED: None,
    Status.CLEAR: QColor(MUTED),
}
PATIENT, STATUS = 1, 3  # among the columns
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


@dataclass(frozen=True)
class Column:
    title: str
    width: int  # in digits
    text: Callable[[Row], str]
    order: Callable[[Row], Any] | None = None  # if not by its text. None sorts last both ways.
    about: str = ""
    figures: bool = False


def _columns(card: "Card") -> list[Column]:
    def extreme(at: int, row: Row) -> float | None:
        return row.extremes[at] if row.extremes else None

    def chance(at: int, row: Row) -> str:
        return percentage(row.extremes[at]) if row.extremes else ""

    def details(row: Row) -> str:
        counts = [*zip(card.classes, row.counts, strict=True), ("declined", row.declined)]
        counts.append(("unreadable", row.unreadable))
        parts = ", ".join(f"{count:,} {name}" for name, count in counts if count)
        if row.declined == row.images:
            return f"{OUTSIDE_EXPERIENCE}. {row.note}".strip()
        return f"{parts}. {row.note}".strip() if row.images > 1 else row.note

    def about(name: str) -> str:
        end = "lowest" if name in card.healthy_classes else "highest"
        return f"The {end} probability of {name} in any image"

    widths = [min(max(len(name) + 5, 9), 20) for name in card.classes]
    return [
        Column("Case", 14, lambda row: row.case.code, about="Stands for the patient in exported tables"),
        Column("Patient", 17, lambda row: row.case.patient),
        Column("File or folder", 22, lambda row: row.case.place),
        Column("Status", 15, lambda row: row.status.capitalize(), _urgency, "Sorts the most pressing first"),
        Column("Most like", max(*widths, 12), lambda row: "" if row.probability is None else row.prediction),
        *(
            Column(
                name,
                widths[at],
                partial(chance, at),
                partial(extreme, at),
                about(name),
                True,
            )
            for at, name in enumerate(card.classes)
        ),
        Column("Kind", 8, lambda row: row.kind),
        Column("Images", 9, lambda row: f"{row.images:,}", lambda row: row.images, figures=True),
        Column("Details", 16, details),
    ]


def _tip(text: str) -> str:
    """A tip is read as markup."""
    return f"<span>{html.escape(text)}</span>"


def _urgency(row: Row) -> tuple[int, float]:
    chance = row.probability or 0
    return _URGENCY[row.status], chance if row.status == Status.CLEAR else -chance


class TableModel(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.columns: list[Column] = []
        self.shown: list[Row] = []
        self._rows: list[Row] = []
        self._words: list[str] = []
        self._wanted: Status | int | None = None
        self._sorting = (-1, False)
        self._keys: dict[Row, Any] = {}

    def start(self, card: "Card") -> None:
        self.beginResetModel()
        self.columns, self.shown, self._rows = _columns(card), [], []
        self._wanted, self._sorting, self._keys = None, (-1, False), {}
        self.endResetModel()

    def add(self, rows: Sequence[Row]) -> None:
        self._rows += rows
        if new := list(filter(self._passes, rows)):
            self.beginInsertRows(_TOP, len(self.shown), len(self.shown) + len(new) - 1)
            self.shown += new
            self.endInsertRows()
            if self._sorting[0] >= 0:
                self._reorder()

    def narrow(self, text: str, wanted: Status | int | None) -> None:
        """To the rows with all these words, and with that status or with any image of that class."""
        self.beginResetModel()
        self._words, self._wanted = text.casefold().split(), wanted
        self.shown = self._ordered(list(filter(self._passes, self._rows)))
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if column != self._sorting[0]:
            self._keys = {}
        self._sorting = (column, order == Qt.SortOrder.DescendingOrder)
        self._reorder()

    def rowCount(self, parent: Index = _TOP) -> int:
        return 0 if parent.isValid() else len(self.shown)

    def columnCount(self, parent: Index = _TOP) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        if role not in _ROLES:
            return None
        row, column = self.shown[index.row()], self.columns[index.column()]
        if role == _DISPLAY:
            return column.text(row)
        if role == _Role.ForegroundRole:
            return _COLOURS[row.status] if column.order is _urgency else None
        if role == _Role.TextAlignmentRole:
            return _RIGHT if column.figures else None
        return _tip(text) if len(text := column.text(row)) > column.width - 2 else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal or not 0 <= section < len(self.columns):
            return None
        column = self.columns[section]
        if role == _Role.TextAlignmentRole:
            return _RIGHT if column.figures else None
        if role == _Role.ToolTipRole:
            return _tip(column.about) if column.about else None
        return column.title if role == _DISPLAY else None

    def _passes(self, row: Row) -> bool:
        wanted, case = self._wanted, row.case
        if wanted is not None and not (
            row.status == wanted if isinstance(wanted, Status) else row.counts[wanted]
        ):
            return False
        if not self._words:
            return True
        text = f"{case.code} {case.patient} {case.place} {row.prediction} {row.kind} {row.note}".casefold()
        return all(word in text for word in self._words)

    def _ordered(self, rows: list[Row]) -> list[Row]:
        at, descending = self._sorting
        if not 0 <= at < len(self.columns):
            return rows
        column, keys = self.columns[at], self._keys
        order = column.order or (lambda row: natural_key(text) if (text := column.text(row)) else None)
        keys |= {row: order(row) for row in rows if row not in keys}
        ranked = sorted(
            (row for row in rows if keys[row] is not None), key=keys.__getitem__, reverse=descending
        )
        return ranked + [row for row in rows if keys[row] is None]

    def _reorder(self) -> None:
        """The selection stays on its patient."""
        self.layoutAboutToBeChanged.emit()
        held = self.persistentIndexList()
        rows = [self.shown[index.row()] for index in held]
        self.shown = self._ordered(self.shown)
        places = {row: self.shown.index(row) for row in set(rows)}
        moved = [self.index(places[row], index.column()) for row, index in zip(rows, held, strict=True)]
        self.changePersistentIndexList(held, moved)
        self.layoutChanged.emit()


_DISPLAY = int(_Role.DisplayRole)
_ROLES = {_DISPLAY, *map(int, (_Role.ForegroundRole, _Role.TextAlignmentRole, _Role.ToolTipRole))}
