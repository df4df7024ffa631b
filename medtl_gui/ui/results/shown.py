"""What the Results tab shows for the selected runs. Made in a worker, where heavy imports belong."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from medtl_gui.base.errors import MedTLError
from medtl_gui.experiments.result_format import EVALUATED_MODEL, MODEL
from medtl_gui.experiments.unfinished import UnfinishedRun
from medtl_gui.reports.items import Item, Section

if TYPE_CHECKING:
    from medtl_gui.experiments.result_data import Results
    from medtl_gui.reports.caveats import Caveat


@dataclass(frozen=True)
class Shown:
    headline: str
    explanation: str
    caveats: Sequence["Caveat"]
    sections: Sequence[Section]
    built: dict[str, Sequence[Item]]  # by section title, as each is first needed
    results: "Results | None" = None  # None for a comparison
    model: Path | None = None
    tested_model: Path | None = None  # another, after a final fit

    @property
    def final_fit(self) -> UnfinishedRun | None:
        """The run to go on with, if its model has yet to be trained on all patients."""
        run = self.results
        if run and self.model and run.kind == "training" and not run.fitted_on_all:
            return UnfinishedRun(run.folder, run.images.folder, final_fit=True)
        return None


def prepare(folders: Sequence[Path], section_title: str) -> Shown:
    """The named section is built at once, or the first if these runs have none of that name."""
    from medtl_gui.experiments.results import load_results
    from medtl_gui.reports import caveats, contents, drawing, side_by_side, summary  # noqa: F401

    if len(folders) > side_by_side.MOST_RUNS:
        raise MedTLError(f"Up to {side_by_side.MOST_RUNS} runs can be compared. Select fewer.")
    runs = [load_results(folder) for folder in folders]
    if len(runs) == 1:
        run = runs[0]
        texts = summary.headline(run), summary.explanation(run)
        paths = (run.folder / name for name in (MODEL, EVALUATED_MODEL if run.fitted_on_all else MODEL))
        model, tested = (path if path.is_file() else None for path in paths)
        shown = Shown(*texts, caveats.caveats(run), contents.sections(run), {}, run, model, tested)
    else:
        comparison = side_by_side.Comparison(runs)
        key = "  ·  ".join(
            f"{letter}: {f.name}" for letter, f in zip(side_by_side.LETTERS, folders, strict=False)
        )
        explanation = "\n".join([key, *comparison.verdicts()])
        shown = Shown(
            f"{len(runs)} runs compared", explanation, comparison.caveats(), comparison.sections(), {}
        )
    section = next((each for each in shown.sections if each.title == section_title), shown.sections[0])
    shown.built[section.title] = section.build()
    return shown
