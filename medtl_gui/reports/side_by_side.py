"""Several runs compared, with a paired test wherever they were tested on the same images."""

import math
import string
from collections.abc import Sequence
from typing import TYPE_CHECKING

from medtl_gui.base.wording import counted, listed
from medtl_gui.evaluation.measures import MEASURES
from medtl_gui.evaluation.paired import Difference, holm
from medtl_gui.experiments.result_data import Results
from medtl_gui.experiments.result_pairs import Pairing, pair_runs
from medtl_gui.reports import cells, plots
from medtl_gui.reports.caveats import Caveat, caveats, tags
from medtl_gui.reports.items import Cell, Chart, Item, Measured, Section, Style, Table
from medtl_gui.reports.methods import method_name
from medtl_gui.reports.tables import PAPER_MEASURES
from medtl_gui.reports.wording import MEASURE_NAMES, UNDEFINED, is_share, number

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase

MOST_RUNS = 8
LETTERS = string.ascii_uppercase[:MOST_RUNS]  # exports name runs by letter, as a folder's name may be private
_BAR_MEASURES = ("balanced_accuracy", *PAPER_MEASURES)


class Comparison:
    """Each later run is tested against the first."""

    def __init__(self, runs: Sequence[Results]) -> None:
        self._runs = dict(zip(LETTERS, runs, strict=False))
        self._pairings = {letter: pair_runs(runs[0], run) for letter, run in list(self._runs.items())[1:]}
        paired = {letter: pairing for letter, pairing in self._pairings.items() if pairing}
        self._p_values = {
            (letter, measure): p
            for measure in ("balanced_accuracy", "accuracy")
            for letter, p in zip(paired, holm([p.by[measure].p_value for p in paired.values()]), strict=True)
        }

    def verdicts(self) -> list[str]:
        return [self._verdict(letter, pairing) for letter, pairing in self._pairings.items()]

    def caveats(self) -> list[Caveat]:
        owners: dict[Caveat, list[str]] = {}
        for letter, run in self._runs.items():
            for caveat in caveats(run):
                owners.setdefault(caveat, []).append(letter)
        return [Caveat(c.tag, f"{listed(letters, MOST_RUNS)}: {c.text}") for c, letters in owners.items()]

    def sections(self) -> list[Section]:
        return [Section("Side by side", self._items)]

    def _items(self) -> list[Item]:
        paired = [self._paired_table()] if self._p_values else []
        return [*paired, self._bars(), self._measures_table()]

    def _verdict(self, letter: str, pairing: Pairing | None) -> str:
        if pairing is None:
            return f"A and {letter} share no test images, so any difference may lie in the patients."
        p, change = self._p_values[letter, "balanced_accuracy"], pairing.by["balanced_accuracy"].change.value
        shared = f"On the {counted(pairing.images, 'test image')} shared with A"
        size = f"{number(abs(change), unit='')} points {'higher' if change > 0 else 'lower'}"
        found = f"{shared}, {letter}’s balanced accuracy is {size if abs(change) > 1e-9 else 'the same'}"
        if math.isnan(p):
            return f"{found}, but one patient allows no test."
        chance = "more than chance explains" if p < 0.05 else "no clear difference"
        return f"{found}: {chance} (p {'' if p < 0.001 else '= '}{_p_text(p)})."

    def _paired_table(self) -> Table:
        rows: list[list[Cell]] = []
        for (letter, measure), p in sorted(self._p_values.items(), key=lambda entry: entry[0][0]):
            pairing = self._pairings[letter]
            assert pairing is not None
            found: Difference = pairing.by[measure]
            rows.append(
                [
                    f"{letter} against A",
                    MEASURE_NAMES[measure],
                    pairing.images,
                    pairing.patients,
                    cells.plain(found.first),
                    cells.plain(found.second),
                    cells.with_interval(found.change),
                    Measured(cells.plain(p).estimate, _p_text(p)),
                ]
            )
        caption = (
            "Only test images that both runs share, matched by content and label. The p-value swaps the two "
            "runs’ answers patient by patient; patients are groups of images where they were unknown or not "
            "split by. In brackets: 95% intervals."
        )
        if len(rows) > 2:
            caption += " P-values are Holm-adjusted over the runs."
        header = ["Runs", "Measure", "Images", "Patients", "A", "Other run", "Difference", "p"]
        return Table("Paired test", caption, header, rows)

    def _bars(self) -> Chart:
        series = {
            f"{letter}: {method_name(run)}": [run.scores.overall[measure] for measure in _BAR_MEASURES]
            for letter, run in self._runs.items()
        }

        def draw(figure: "FigureBase", style: Style) -> None:
            plots.grouped(figure, style, cells.names(_BAR_MEASURES), series, bars=True)

        caption = "Each run on its own test part. Error bars: 95% intervals."
        return Chart("Methods compared", caption, draw, 3, wide=True)

    def _measures_table(self) -> Table:
        runs = list(self._runs.values())
        measured: list[list[Cell]] = [
            [MEASURE_NAMES[m], *(cells.with_interval(run.scores.overall[m], is_share(m)) for run in runs)]
            for m in MEASURES
        ]
        rows: list[list[Cell]] = [
            ["Method", *map(method_name, runs)],
            ["Classes", *(len(run.classes) for run in runs)],
            ["Positive class", *(run.positive_class or "mean of classes" for run in runs)],
            ["Test images", *(len(run.test.samples) for run in runs)],
            ["Test patients", *(run.images.patients_among(run.test.samples) or "unknown" for run in runs)],
            *measured,
            ["Calibration error", *(cells.plain(run.calibration_error) for run in runs)],
            ["Cautions", *(tags(caveats(run)) or "none" for run in runs)],
        ]
        caption = "Each run on its own test part. In brackets: 95% intervals."
        return Table("Measures side by side", caption, ["Run", *self._runs], rows)


def _p_text(p: float) -> str:
    return UNDEFINED if math.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"
