"""A run's results as one PDF."""

from pathlib import Path

from matplotlib.backends.backend_pdf import PdfPages

from medtl_gui import RESEARCH_USE, __version__
from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import atomic_path
from medtl_gui.base.progress import Progress
from medtl_gui.experiments.result_data import Results
from medtl_gui.reports.caveats import caveats, tags
from medtl_gui.reports.contents import sections
from medtl_gui.reports.drawing import dispose, styled
from medtl_gui.reports.export import NARROW, WIDE, chart_blocks
from medtl_gui.reports.items import PRINT, Chart, Item, Table
from medtl_gui.reports.methods import method_name
from medtl_gui.reports.privacy import publishable
from medtl_gui.reports.summary import explanation, headline
from medtl_gui.reports.typesetting import (
    Block,
    page_figure,
    paginate,
    space,
    table_blocks,
    text_blocks,
    total_height,
)

_PAGE = (8.27, 11.69)  # A4, in inches
_MARGIN = (_PAGE[0] - WIDE) / 2
_CAUTION = "#9c4200"


def write_report(results: Results, target: Path, progress: Progress) -> None:
    if target.suffix.lower() != ".pdf":
        raise MedTLError(f"{target.name} must end in .pdf.")
    *figures, methods = sections(results)
    items: list[Item] = []
    for done, section in enumerate([methods, *figures]):
        progress.step("Working out the tables", done, len(figures) + 1)
        items += section.build()
    room = _PAGE[1] - 2 * _MARGIN
    with styled(PRINT):
        blocks = [*_opening(results), *(block for item in items for block in _item_blocks(item))]
        pages = paginate(blocks, room - 0.15)
    cautions = tags(caveats(results))
    about = {"Title": "MedTL results", "Creator": f"MedTL {__version__}"}
    with atomic_path(target) as scratch, scratch.open("wb") as file:
        document = PdfPages(file, metadata=about)
        for number, page in enumerate(pages, 1):
            progress.step("Drawing the pages", number - 1, len(pages))
            with styled(
                PRINT
            ):  # page by page, so that the window's charts need not wait for the whole report
                foot = text_blocks(
                    f"See the notes on page 1: {cautions}." if cautions else "", WIDE, 7, _CAUTION
                )
                foot += text_blocks(f"{RESEARCH_USE}  Page {number} of {len(pages)}.", WIDE, 7, PRINT.muted)
                blocks = [*page, space(room - total_height(page)), *foot]
                figure = page_figure(blocks, _PAGE, _MARGIN, NARROW)
                document.savefig(figure)
                dispose(figure)
        with styled(PRINT):
            document.close()


def _opening(results: Results) -> list[Block]:
    title = publishable(results.recipe.get("question", ""), results) or "Results"
    about = f"{results.kind.capitalize()} · {method_name(results)} · {results.finished.astimezone():%Y-%m-%d}"
    blocks = [
        *text_blocks(title, WIDE, 15, bold=True),
        *text_blocks(about, WIDE, 8, PRINT.muted),
        space(0.15),
        *text_blocks(headline(results), WIDE, 11, bold=True),
        *text_blocks(explanation(results), WIDE, 9),
    ]
    for caveat in caveats(results):
        blocks += [space(0.05), *text_blocks(f"Note: {caveat.text}", WIDE, 9, _CAUTION)]
    return [*blocks, space(0.22)]


def _item_blocks(item: Item) -> list[Block]:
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
