"""Qt lays Markdown out tightly and ignores style sheets for it, so a page is dressed afterwards."""

import re
from collections.abc import Iterator

from PySide6.QtGui import QColor, QTextBlock, QTextCursor, QTextDocument, QTextFormat, QTextTable

from medtl_gui.base.colours import BORDER, PANEL


def style_page(document: QTextDocument) -> None:
    document.setDocumentMargin(22)
    editor = QTextCursor(document)
    editor.beginEditBlock()
    for block in _blocks(document):
        cursor, style = QTextCursor(block), block.blockFormat()
        if style.headingLevel():
            style.setTopMargin(20 if style.headingLevel() > 1 else 0)
            style.setBottomMargin(8)
        elif style.hasProperty(QTextFormat.Property.BlockCodeFence):
            style.setBackground(QColor(PANEL))
            style.setNonBreakableLines(False)
        elif not cursor.currentTable():
            style.setTopMargin(3 if block.textList() else 9)
            style.setBottomMargin(3 if block.textList() else 9)
        cursor.setBlockFormat(style)
    for table in document.rootFrame().childFrames():
        if isinstance(table, QTextTable):
            grid = table.format()
            grid.setCellPadding(5)
            grid.setTopMargin(9)
            grid.setBorder(1)
            grid.setBorderCollapse(True)
            grid.setBorderBrush(QColor(BORDER))
            table.setFormat(grid)
    editor.endEditBlock()


def heading_position(document: QTextDocument, anchor: str) -> int:
    """How far down the heading is that a link's `#anchor` means."""
    for block in _blocks(document):
        if block.blockFormat().headingLevel() and anchor_of(block.text()) == anchor:
            return int(document.documentLayout().blockBoundingRect(block).top())
    return 0


def anchor_of(heading: str) -> str:
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


def _blocks(document: QTextDocument) -> Iterator[QTextBlock]:
    return map(document.findBlockByNumber, range(document.blockCount()))
