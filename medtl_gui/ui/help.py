"""The manual, read offline from the same pages as `docs/`."""

from dataclasses import dataclass

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QImage, QKeySequence, QShortcut, QTextCursor, QTextDocument
from PySide6.QtWidgets import (
    QDialog,
    QHBoxLayout,
    QLineEdit,
    QListWidget,
    QTextBrowser,
    QToolTip,
    QVBoxLayout,
    QWidget,
)

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.paths import manual
from medtl_gui.ui.help_style import heading_position, style_page
from medtl_gui.ui.widgets import button
from medtl_gui.ui.worker import Worker

_FIRST = (  # for readers, then for those who train; the rest follow by name
    *(
        "radiologists",
        "researchers",
        "reading",
        "studies",
        "handing-on",
        "worklist",
        "models",
        "scan-formats",
    ),
    *("training", "cohorts", "recipes", "results", "methods", "selection", "cluster"),
)
_PICTURE_WIDTH = 860


@dataclass(frozen=True)
class Manual:
    pages: dict[str, str]  # Markdown by file name, in the order of the contents
    pictures: dict[str, QImage]


def read_manual(pixel_ratio: float) -> Manual:
    folder = manual()
    texts = {path.name: path.read_text(encoding="utf-8") for path in folder.glob("*.md")}
    if not texts:
        raise MedTLError(f"The manual is missing from {folder}. Install MedTL again.")
    order = [name for stem in _FIRST if (name := f"{stem}.md") in texts] + sorted(texts)
    pictures = {}
    for path in folder.glob("pictures/*.png"):
        picture = QImage(str(path))
        width = round(min(picture.width(), _PICTURE_WIDTH) * pixel_ratio)
        picture = picture.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        picture.setDevicePixelRatio(pixel_ratio)
        pictures[f"pictures/{path.name}"] = picture
    return Manual({name: texts[name] for name in order}, pictures)


class HelpWindow(QDialog):
    """Not modal, so that its steps can be followed in the window beside it."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("MedTL manual")
        self.resize(1160, 700)
        self._manual = Manual({}, {})
        self._visited: list[tuple[str, int]] = []  # each page, and how far it was scrolled
        self.page = ""
        self.contents, self.text = QListWidget(), QTextBrowser(openLinks=False)
        self.contents.setAccessibleName("Contents")
        self.contents.setFixedWidth(200)
        self.contents.setWordWrap(True)
        self.contents.setStyleSheet("QListWidget::item { padding: 4px; }")
        self.text.setAccessibleName("Page")
        self.search = QLineEdit(placeholderText="Find in the manual", clearButtonEnabled=True)
        self.back = button("Back", self._go_back)
        self.back.setShortcut(QKeySequence.StandardKey.Back)
        self.back.setAutoDefault(False)
        self.back.setEnabled(False)
        QShortcut(QKeySequence.StandardKey.Find, self, self.search.setFocus)
        side, layout = QVBoxLayout(), QHBoxLayout(self)
        for widget in (self.search, self.contents, self.back):
            side.addWidget(widget)
        self.search.setFixedWidth(200)
        layout.addLayout(side)
        layout.addWidget(self.text, 1)

        self.contents.currentRowChanged.connect(lambda row: self.show_page(list(self._manual.pages)[row]))
        self.text.anchorClicked.connect(self._follow)
        self.search.returnPressed.connect(self._find)
        self.worker = Worker(self)
        self.worker.succeeded.connect(self._take)
        self.worker.failed.connect(self.text.setPlainText)
        ratio = self.devicePixelRatioF()
        self.worker.start(lambda _: read_manual(ratio))

    def show_page(self, name: str) -> None:
        if not self._manual.pages:
            self.page = name
        elif name != self.page:
            self._visited.append((self.page, self.text.verticalScrollBar().value()))
            self._draw(name)

    def _take(self, book: Manual) -> None:
        self._manual = book
        self.contents.addItems([_title(text) for text in book.pages.values()])
        self._draw(self.page if self.page in book.pages else next(iter(book.pages)))
        self.text.setFocus()

    def _draw(self, name: str) -> None:
        self.page = name
        self.contents.setCurrentRow(list(self._manual.pages).index(name))
        self.back.setEnabled(bool(self._visited))
        self.text.setMarkdown(self._manual.pages[name])
        document = self.text.document()
        for address, picture in self._manual.pictures.items():
            document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(address), picture)
        style_page(document)

    def _go_back(self) -> None:
        name, scrolled = self._visited.pop()
        self._draw(name)
        self.text.verticalScrollBar().setValue(scrolled)

    def _follow(self, link: QUrl) -> None:
        name = link.path() or self.page
        if link.scheme() == "https":
            QDesktopServices.openUrl(link)
        elif name in self._manual.pages:
            self.show_page(name)
            self.text.verticalScrollBar().setValue(heading_position(self.text.document(), link.fragment()))

    def _find(self) -> None:
        """The next place on this page, or else on the next page that has one."""
        words, names = self.search.text().strip(), list(self._manual.pages)
        if not words or not names or self.text.find(words):
            return
        after = names.index(self.page) + 1
        for name in names[after:] + names[:after]:
            if words.casefold() in self._manual.pages[name].casefold():
                self.show_page(name)
                self.text.moveCursor(QTextCursor.MoveOperation.Start)
                self.text.find(words)
                return
        QToolTip.showText(self.search.mapToGlobal(self.search.rect().bottomLeft()), "Not in the manual")


def _title(markdown: str) -> str:
    return markdown.partition("\n")[0].lstrip("# ")
