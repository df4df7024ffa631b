import re

import pytest
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QTextDocument

from medtl_gui.base.paths import manual
from medtl_gui.ui.help_style import anchor_of
from medtl_gui.ui.main_window import MainWindow


@pytest.mark.parametrize("page", sorted(manual().glob("*.md")), ids=lambda page: page.name)
def test_every_link_and_picture_is_within_the_manual(page):
    for link in re.findall(r"\]\((?!https://)([^)]+)\)", page.read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = manual(name or page.name)
        assert ".." not in name and target.is_file(), link
        if anchor:
            assert anchor in map(anchor_of, re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.M)), link


def test_the_manual_shows_its_pictures_follows_links_and_finds_words(keep, qtbot):
    book = keep(MainWindow()).show_manual("radiologists.md")
    qtbot.waitUntil(lambda: book.text.toPlainText().startswith("For radiologists"))
    picture = book.text.document().resource(
        QTextDocument.ResourceType.ImageResource, QUrl("pictures/read.png")
    )
    assert 500 < picture.width() <= book.text.viewport().width()

    book.text.anchorClicked.emit(QUrl("models.md#the-error-log"))
    assert book.contents.currentItem().text() == "Models" and book.text.verticalScrollBar().value() > 0
    book.back.click()
    assert book.page == "radiologists.md" and not book.back.isEnabled()

    qtbot.keyClicks(book.search, "ALCOHOLISM model from")
    qtbot.keyClick(book.search, Qt.Key.Key_Return)
    assert (book.page, book.text.textCursor().selectedText()) == ("researchers.md", "alcoholism model from")
