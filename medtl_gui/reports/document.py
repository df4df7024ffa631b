"""A run's results as one PDF."""

from pathlib import Path

from medtl_gui.base.progress import Progress
from medtl_gui.experiments.result_data import Results
from medtl_gui.reports.caveats import caveats, tags
from medtl_gui.reports.contents import sections
from medtl_gui.reports.drawing import styled
from medtl_gui.reports.items import PRINT, Item
from medtl_gui.reports.methods import method_name
from medtl_gui.reports.pages import CAUTION, item_blocks, write_pages
from medtl_gui.reports.privacy import publishable
from medtl_gui.reports.summary import explanation, headline
from medtl_gui.reports.targets import kind_named
from medtl_gui.reports.typesetting import WIDE, Block, space, text_blocks


def write_report(results: Results, target: Path, progress: Progress) -> None:
    kind_named(target, ("pdf",))
    *figures, methods = sections(results)
    items: list[Item] = []
    for done, section in enumerate([methods, *figures]):
        progress.step("Working out the tables", done, len(figures) + 1)
        items += section.build()
    with styled(PRINT):
        blocks = [*_opening(results), *(block for item in items for block in item_blocks(item))]
    cautions = tags(caveats(results))
    write_pages(
        blocks, target, "MedTL results", cautions and f"See the notes on page 1: {cautions}.", progress
    )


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
        blocks += [space(0.05), *text_blocks(f"Note: {caveat.text}", WIDE, 9, CAUTION)]
    return [*blocks, space(0.22)]
