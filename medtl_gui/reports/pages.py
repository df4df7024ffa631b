"""Blocks as the numbered A4 pages of a PDF."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.backends.backend_pdf import PdfPages

from medtl_gui import RESEARCH_USE, __version__
from medtl_gui.base.files import atomic_path
from medtl_gui.base.progress import Progress
from medtl_gui.reports.drawing import dispose, styled
from medtl_gui.reports.items import PRINT, Chart, Item, Table
from medtl_gui.reports.typesetting import (
    NARROW,
    WIDE,
    Block,
    chart_blocks,
    page_figure,
    paginate,
    space,
    table_blocks,
    text_blocks,
    total_height,
)

CAUTION = "#9c4200"
_PAGE = (8.27, 11.69)  # in inches
_MARGIN = (_PAGE[0] - WIDE) / 2


def write_pages(blocks: Sequence[Block], target: Path, title: str, caution: str, progress: Progress) -> None:
    """Every page ends with `caution` and the research-use statement."""
    room = _PAGE[1] - 2 * _MARGIN
    pages = paginate(blocks, room - 0.15)
    with atomic_path(target) as scratch, scratch.open("wb") as file:
        document = PdfPages(file, metadata={"Title": title, "Creator": f"MedTL {__version__}"})
        for number, page in enumerate(pages, 1):
            progress.step("Drawing the pages", number - 1, len(pages))
            with styled(PRINT):  # page by page, so that the window's charts need not wait for them all
                foot = text_blocks(caution, WIDE, 7, CAUTION)
                foot += text_blocks(f"{RESEARCH_USE}  Page {number} of {len(pages)}.", WIDE, 7, PRINT.muted)
                figure = page_figure([*page, space(room - total_height(page)), *foot], _PAGE, _MARGIN, NARROW)
                document.savefig(figure)
                dispose(figure)
        with styled(PRINT):
            document.close()


def item_blocks(item: Item) -> list[Block]:
    if isinstance(item, Chart):
        return [*chart_blocks(item, WIDE), space(0), space(0.22)]
    if isinstance(item, Table):
        body = [
            *table_blocks(item, WIDE),
            space(0.04, True),
            *text_blocks(item.caption, WIDE, 7, PRINT.muted, keep=True),
            space(0),
        ]
    else:
        body = text_blocks(item.text, WIDE, 8.5)
    return [*text_blocks(item.title, WIDE, 9.5, bold=True), *body, space(0.22)]
