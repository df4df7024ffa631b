"""A model's card as a page. Whoever made the model wrote its words, so every one is escaped."""

from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QTextBrowser

from medtl_gui import RESEARCH_USE
from medtl_gui.base.colours import ACCENT, BORDER, MUTED, WARNING

if TYPE_CHECKING:
    from medtl_gui.models.card import Figure


class CardView(QTextBrowser):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Model card")
        self.setOpenLinks(False)
        self.document().setDocumentMargin(18)

    def show_message(self, message: str) -> None:
        self.setHtml(_paragraph(message, f"color: {MUTED}"))


def card_page(path: Path, name: str) -> str:
    """Reads the file, so call it in a worker."""
    from medtl_gui.models.card import read_header
    from medtl_gui.models.card_text import figure_words, sections

    header = read_header(path)
    parts = [
        _paragraph(name, f"color: {MUTED}; font-weight: 600"),
        _paragraph(header.card.question, "font-size: 15pt; font-weight: 600"),
        *(_paragraph(caution, f"color: {WARNING}") for caution in header.card.cautions),
    ]
    for section in sections(header.card, header.identity):
        parts.append(_paragraph(section.title, f"color: {ACCENT}; font-weight: 600; margin-top: 14px"))
        if section.figures:
            rows = "".join(_row(figure, *figure_words(figure)) for figure in section.figures)
            parts.append(f'<table cellspacing="0" cellpadding="3">{rows}</table>')
        if section.listed:
            items = "".join(f"<li>{escape(line)}</li>" for line in section.lines)
            parts.append(f'<ul style="margin: 2px 0 2px 18px; -qt-list-indent: 0">{items}</ul>')
        else:
            parts += [
                _paragraph(line, f"color: {MUTED}" if section.figures else "") for line in section.lines
            ]
    parts.append(f'<hr style="background-color: {BORDER}">{_paragraph(RESEARCH_USE, f"color: {WARNING}")}')
    return "".join(parts)


def _paragraph(text: str, style: str) -> str:
    return f'<p style="margin: 3px 0; white-space: pre-wrap; {style}">{escape(text)}</p>'


def _row(figure: "Figure", value: str, interval: str) -> str:
    return (
        f'<tr><td style="padding-left: 0">{escape(figure.name)}</td>'
        f'<td align="right" style="font-weight: 600; padding: 3px 14px">{value}</td>'
        f'<td style="color: {MUTED}">{interval}</td></tr>'
    )
