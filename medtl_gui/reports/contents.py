"""Which sections a run's results have, in the window and in the report alike."""

from collections.abc import Callable, Sequence
from functools import partial

from medtl_gui.experiments.result_data import Results
from medtl_gui.reports import alternatives, charts, tables, training_charts
from medtl_gui.reports.confusion import confusion_chart
from medtl_gui.reports.items import Item, Passage, Section
from medtl_gui.reports.methods import methods_text

_COMPARISONS = {
    "setting": ("Settings", alternatives.setting_items),
    "augmentation": ("Augmentation", alternatives.augmentation_items),
    "stage": ("Stages", alternatives.stage_items),
    "classifier": ("Classifiers", alternatives.classifier_items),
}


def sections(results: Results) -> list[Section]:
    def section(title: str, *makers: Callable[[Results], Item | None]) -> Section:
        return Section(title, lambda: [item for make in makers if (item := make(results))])

    found = [
        section("Overview", confusion_chart, tables.measures_table),
        section("Curves", charts.roc_chart, charts.precision_recall_chart),
        section("Error bars", charts.measures_chart, charts.sensitivity_chart, tables.class_table),
    ]
    if results.images.columns or results.test_by_patient:
        by_column = (partial(tables.column_table, column=name) for name in results.images.columns)
        found.append(section("Patients and groups", tables.patient_table, *by_column))
    found.append(section("Calibration", charts.reliability_chart))
    if results.curves or len(results.runs) > 1 or results.scatter is not None:
        found.append(Section("Training", partial(_training, results)))
    for comparison, (title, items) in _COMPARISONS.items():
        if arms := [arm for arm in results.arms if arm.comparison == comparison and arm.predictions]:
            found.append(Section(title, partial(items, results, arms)))
    return [*found, Section("Methods", lambda: [Passage("Methods", methods_text(results))])]


def _training(results: Results) -> Sequence[Item]:
    items = [
        *training_charts.curve_charts(results),
        tables.own_runs_table(results) if len(results.runs) > 1 else None,
        *(training_charts.scatter_chart(results, part) for part in ("test", "train")),
    ]
    return [item for item in items if item]
