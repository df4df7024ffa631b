"""What a run compared on its way: settings, augmentation, feature stages and classifiers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from medtl_gui.base.wording import counted
from medtl_gui.evaluation.answers import RESAMPLES
from medtl_gui.evaluation.intervals import Estimate
from medtl_gui.evaluation.measures import score
from medtl_gui.experiments.outcome import Arm
from medtl_gui.experiments.result_data import Results
from medtl_gui.reports import cells, plots
from medtl_gui.reports.items import Cell, Chart, Item, Measured, Style, Table
from medtl_gui.reports.tables import PAPER_MEASURES, RUN_MEASURES, averaging_note, runs_table
from medtl_gui.reports.wording import number

if TYPE_CHECKING:
    from matplotlib.figure import FigureBase

_CLASSIFIER_MEASURES = ("sensitivity", "precision", "f1", "false_positive_rate", "auc", "accuracy")
_CHOSEN_ON_VALIDATION = "Choices were made on validation; picking by test figures would flatter the result."
_CLASSIFIER_PARTS = {
    "test": ("Classifiers on the test part", _CHOSEN_ON_VALIDATION),
    "cross-validation": (
        "Classifiers in cross-validation (optimistic)",
        "Optimistic: the network that made these features was trained on the same images.",
    ),
    "validation": ("Classifiers on validation", "The saved classifier was chosen here, which flatters it."),
}


def setting_items(results: Results, arms: Sequence[Arm]) -> list[Item]:
    named = {f"Setting {arm.name}" if len(arm.name) == 1 else arm.name: arm for arm in arms}
    return _repeated_runs(results, named, "Settings on validation", "Setting", bars=False)


def augmentation_items(results: Results, arms: Sequence[Arm]) -> list[Item]:
    title = "With and without augmentation, on validation"
    return _repeated_runs(results, {arm.name: arm for arm in arms}, title, "Training", bars=True)


def _repeated_runs(results: Results, arms: dict[str, Arm], title: str, noun: str, bars: bool) -> list[Item]:
    runs = {
        _marked(name, arm): cells.each_run(results, arm.predictions, "validation")
        for name, arm in arms.items()
    }
    means = {name: cells.over_runs(each) for name, each in runs.items()}
    repeated = any(len(each) > 1 for each in runs.values())
    note = f"Validation figures, not test figures. {averaging_note(results)}{_untuned(results)}"
    spread = "Mean ± SD over runs" if repeated else "One run each, so small differences may be chance"
    series = {name: [plots.sd_limits(found[m]) for m in PAPER_MEASURES] for name, found in means.items()}

    def draw(figure: "FigureBase", style: Style) -> None:
        plots.grouped(figure, style, cells.names(PAPER_MEASURES), series, bars)

    rows = [[name, len(runs[name]), *cells.sd_cells(found, RUN_MEASURES)] for name, found in means.items()]
    header = [noun, "Runs", *cells.names(RUN_MEASURES)]
    return [
        Chart(title, f"{spread}. {note}", draw, 3, wide=True),
        Table(f"{title}: figures", f"{spread}. {note}", header, rows, _chosen(list(arms.values()))),
        *(runs_table(f"{name}: each run", note, each) for name, each in runs.items() if len(each) > 1),
    ]


def stage_items(results: Results, arms: Sequence[Arm]) -> list[Item]:
    found = {part: [_scored(results, arm, part) for arm in arms] for part in ("validation", "test")}
    names, kept = [arm.name for arm in arms], [arm.columns or 0 for arm in arms]
    accuracies = [each["accuracy"] for each in found["test"]]

    def draw(figure: "FigureBase", style: Style) -> None:
        left, right = figure.subplots(1, 2)
        bars = left.barh(range(len(arms)), kept, 0.6, color=style.colour(0))
        left.bar_label(bars, [f"{count:,}" if count else "" for count in kept], padding=3)
        left.set_yticks(range(len(arms)), plots.labels(names))
        left.set(xlabel="Columns kept", xlim=(0, 1.25 * max(*kept, 1)), ylim=(len(arms) - 0.5, -0.5))
        plots.interval_rows(right, style, names, accuracies, [number(e.value) for e in accuracies])
        right.set(xlabel="Test accuracy", yticks=[])
        right.xaxis.set_major_formatter(plots.percent)

    rows: list[list[Cell]] = [
        [
            name,
            columns or "",
            cells.plain(validation["accuracy"].value),
            *cells.interval_cells(test, ["accuracy", "balanced_accuracy"]),
        ]
        for name, columns, validation, test in zip(names, kept, *found.values(), strict=True)
    ]
    header = ["Stage", "Columns kept", "Validation accuracy", "Test accuracy", "Test balanced accuracy"]
    caption = f"{_whose(results, arms)}95% intervals over {results.unit}s.{_untuned(results)}"
    flattered = " Validation guided the genetic search, which flatters it from that stage on."
    return [
        Chart("What each stage kept", caption, draw, plots.rows_height(len(arms) + 2), wide=True),
        Table("Accuracy after each stage", caption + flattered, header, rows),
    ]


def classifier_items(results: Results, arms: Sequence[Arm]) -> list[Item]:
    names = [_marked(arm.name, arm) for arm in arms]
    found = {
        part: [_scored(results, arm, part, RESAMPLES if part == "test" else 0) for arm in arms]
        for part in _CLASSIFIER_PARTS
        if results.images.gather(arms[0].predictions, part)
    }
    items: list[Item] = []
    if "test" in found:
        accuracies = [each["accuracy"] for each in found["test"]]

        def draw(figure: "FigureBase", style: Style) -> None:
            axes = figure.subplots()
            plots.interval_rows(axes, style, names, accuracies, [number(e.value) for e in accuracies])
            axes.xaxis.set_major_formatter(plots.percent)

        caption = f"{_whose(results, arms)}95% intervals over {results.unit}s. {_CHOSEN_ON_VALIDATION}"
        items.append(
            Chart("Test accuracy of each classifier", caption, draw, plots.rows_height(len(arms)), True)
        )
    measures = (*_CLASSIFIER_MEASURES, "balanced_accuracy")
    header = ["Classifier", *cells.names(measures), "Time (s)"]
    for part, each in found.items():
        title, remark = _CLASSIFIER_PARTS[part]
        rows = [
            [name, *cells.plain_cells(estimates, measures), _seconds(arm)]
            for name, arm, estimates in zip(names, arms, each, strict=True)
        ]
        caption = f"{_whose(results, arms)}{remark} {averaging_note(results)}{_untuned(results)}"
        caption += " Time is for the final fit and every fold."
        items.append(Table(title, caption, header, rows, _chosen(arms)))
    return items


def _scored(results: Results, arm: Arm, part: str, resamples: int = RESAMPLES) -> cells.Estimates:
    found = results.images.gather(arm.predictions, part)
    if found is None:
        return dict.fromkeys(RUN_MEASURES + _CLASSIFIER_MEASURES, Estimate())
    return score(found.answers, results.positive, resamples).overall


def _whose(results: Results, arms: Sequence[Arm]) -> str:
    runs = arms[0].predictions
    if len(results.runs) == 1:
        return ""
    return f"From run {runs[0].run} alone. " if len(runs) == 1 else f"Over {counted(len(runs), 'run')}. "


def _untuned(results: Results) -> str:
    return "" if results.threshold is None else " The likelier class is taken here, not the operating point."


def _marked(name: str, arm: Arm) -> str:
    return f"{name} (chosen)" if arm.chosen and arm.comparison != "augmentation" else name


def _chosen(arms: Sequence[Arm]) -> int | None:
    return next((row for row, arm in enumerate(arms) if arm.chosen), None)


def _seconds(arm: Arm) -> Cell:
    return "" if arm.seconds is None else Measured(Estimate(arm.seconds), f"{arm.seconds:.2f}")
