"""Fonts for users' words, and the width of text."""

import logging
import unicodedata
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font, LoadFlags
from matplotlib.text import Text

FAMILY = "DejaVu Sans"  # ships with matplotlib, so a figure looks the same everywhere
_BOLDER = 1.13

# A fallback font often has no bold, which matplotlib would report for every label.
logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)


def add_fallbacks(figure: Figure) -> None:
    """Give each text the system's fonts for whichever of its characters the usual font lacks."""
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            others = sorted({_family_with(character) for character in text.get_text()} - {FAMILY})
            text.set_fontfamily([FAMILY, *others])


def text_width(text: str, size: float, bold: bool = False) -> float:
    """In inches, for a size in points."""
    return sum(map(_advance, text)) * size / 72 * (_BOLDER if bold else 1)


def wrapped(text: str, width: float, size: float, bold: bool = False) -> list[str]:
    lines = []
    for paragraph in text.split("\n"):
        line = ""
        for word in paragraph.split():
            if line and text_width(f"{line} {word}", size, bold) > width:
                lines.append(line)
                line = ""
            line += " " if line else ""
            for character in word:  # some scripts have no spaces to break at
                if len(word) > 12 and line and text_width(line + character, size, bold) > width:
                    lines.append(line)
                    line = ""
                line += character
        lines.append(line)
    return lines


@cache
def _usual_font() -> FT2Font:
    font = FT2Font(font_manager.findfont(FAMILY))
    font.set_size(72, 72)
    return font


@cache
def _advance(character: str) -> float:
    if not _usual_font().get_char_index(ord(character)):
        return 1.0
    return _usual_font().load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance / 65536 / 72


@cache
def _family_with(character: str) -> str:
    if unicodedata.category(character) == "Cc" or _usual_font().get_char_index(ord(character)):
        return FAMILY
    return next((name for name, font in _system_fonts() if font.get_char_index(ord(character))), FAMILY)


@cache
def _system_fonts() -> list[tuple[str, FT2Font]]:
    """One upright face for each family, sans-serif first. The last-resort font draws only boxes."""
    listed = {entry.fname for entry in font_manager.fontManager.ttflist}
    for path in sorted(set(font_manager.findSystemFonts()) - listed):  # installed since matplotlib first ran
        with suppress(OSError, RuntimeError):  # matplotlib cannot draw with every kind of font
            font_manager.fontManager.addfont(path)
    entries = sorted(
        (entry for entry in font_manager.fontManager.ttflist if entry.style == "normal"),
        key=lambda entry: ("Sans" not in entry.name, entry.name, entry.weight != 400),
    )
    fonts: dict[str, FT2Font] = {}
    for entry in entries:
        if entry.name not in fonts and "lastresort" not in entry.name.replace(" ", "").lower():
            with suppress(OSError, RuntimeError):  # removed since matplotlib listed it
                fonts[entry.name] = FT2Font(entry.fname)
    return list(fonts.items())
