"""The tables of a run's test part."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from medtl_gui.base.wording import counted
from medtl_gui.evaluation.measures import MEASURES, confusion_matrix, score
from medtl_gui.experiments.result_data import Results
from medtl_gui.reports import cells
from medtl_gui.reports.items import Cell, Table
from medtl_gui.reports.privacy import publishable
from medtl_gui.reports.summary import basis
from medtl_gui.reports.wording import MEASURE_NAMES, is_share

PAPER_MEASURES = ("sensitivity", "specificity", "precision", "accuracy", "f1")
RUN_MEASURES = (*PAPER_MEASURES, "balanced_accuracy", "auc", "mcc")
_CLASS_COLUMNS = ("sensitivity", "specificity", "precision", "f1", "auc")
_GROUP_COLUMNS = ("accuracy", "balanced_accuracy", "auc")


def interval_note(results: Results, shown_as: str = "In brackets") -> str:
    return f"Test part: {basis(results)}. {shown_as}: 95% intervals over {results.unit}s."


def averaging_note(results: Results) -> str:
    if results.positive_class is None:
        return "Sensitivity, specificity, precision, F1 and AUC are means over the classes."
    return f"The positive class is {results.positive_class}."


def measures_table(results: Results) -> Table:
    several = len(results.test.answers.predicted) > 1
    rows: list[list[Cell]] = []
    for name in MEASURES:
        estimate, share = results.scores.overall[name], is_share(name)
        spread = [cells.plain(estimate.sd, share)] if several else []
        rows.append([MEASURE_NAMES[name], cells.with_interval(estimate, share), *spread])
    header = ["Measure", "Result", *(["SD over runs"] if several else [])]
    return Table("Measures", f"{interval_note(results)} {averaging_note(results)}", header, rows, wide=False)


def class_table(results: Results) -> Table:
    rows = [
        [
            name,
            *_sizes(results, results.test.answers.truth == c),
            *cells.interval_cells(found, _CLASS_COLUMNS),
        ]
        for c, (name, found) in enumerate(zip(results.classes, results.scores.per_class, strict=True))
    ]
    header = ["Class", *_size_names(results), *cells.names(_CLASS_COLUMNS)]
    return Table("Each class against the rest", interval_note(results), header, rows)


def confusion_table(results: Results) -> Table:
    answers = results.shown_test.answers
    counts = confusion_matrix(answers.truth, answers.predicted[0], answers.class_count).tolist()
    rows = [[name, *row] for name, row in zip(results.classes, counts, strict=True)]
    caption = f"{shown_basis(results)} Columns are predicted classes."
    return Table("Confusion matrix", caption, ["True class", *results.classes], rows)


def shown_basis(results: Results) -> str:
    if len(results.test.answers.predicted) == 1:
        return f"Test part: {basis(results)}."
    images = counted(len(results.test.samples), "image")
    return f"Test part: {images}, by the saved model (run {results.chosen_run} of {len(results.runs)})."


def patient_table(results: Results) -> Table | None:
    part = results.test_by_patient
    if part is None:
        return None
    scores = score(part.answers, results.positive)
    judged = results.images.patients_among(part.samples)
    caption = (
        f"Per patient: {counted(judged, 'test patient')}, each judged by their images’ mean probability."
    )
    if left_out := results.images.patients_among(results.test.samples) - judged:
        caption += f" Left out: {counted(left_out, 'patient')} with more than one label."
    rows: list[list[Cell]] = [
        [
            MEASURE_NAMES[name],
            *(cells.with_interval(s.overall[name], is_share(name)) for s in (results.scores, scores)),
        ]
        for name in MEASURES
    ]
    caption += f" In brackets: 95% intervals. {averaging_note(results)}"
    return Table("Per image and per patient", caption, ["Measure", "Per image", "Per patient"], rows)


def column_table(results: Results, column: str) -> Table:
    values = np.array(results.images.columns[column], dtype=object)[results.test.samples]
    measures = _GROUP_COLUMNS if results.positive is None else (*_GROUP_COLUMNS, *_CLASS_COLUMNS[:2])
    rows = []
    for value in sorted(set(values), key=_natural_order):
        answers = results.test.answers.only(values == value)
        found = cells.interval_cells(score(answers, results.positive).overall, measures)
        name = publishable(value, results) or "(blank)"
        rows.append([name, *_sizes(results, values == value), len(np.unique(answers.truth)), *found])
    caption = f"{interval_note(results)} Groups may hold different classes, which alone can change a score."
    header = [column, *_size_names(results), "Classes", *cells.names(measures)]
    return Table(f"By {column}", caption, header, rows)


def runs_table(title: str, caption: str, runs: Mapping[int, cells.Estimates], noun: str = "Run") -> Table:
    rows = [[str(run), *cells.plain_cells(found, RUN_MEASURES)] for run, found in runs.items()]
    rows.append(["Mean ± SD", *cells.sd_cells(cells.over_runs(runs), RUN_MEASURES)])
    caption += " The SD divides by n. It is spread, not an interval."
    return Table(title, caption, [noun, *cells.names(RUN_MEASURES)], rows, emphasised=len(runs))


def own_runs_table(results: Results) -> Table:
    noun = "Fold" if results.pooled else "Run"
    caption = (
        f"{noun} {results.chosen_run} was best on validation, and is the saved model. "
        f"{averaging_note(results)}"
    )
    runs = cells.each_run(results, results.runs, "test")
    return runs_table(f"Each {noun.lower()} on its test part", caption, runs, noun)


def _sizes(results: Results, among: np.ndarray) -> Sequence[Cell]:
    patients = results.images.patients_among(results.test.samples[among])
    return [int(among.sum()), patients][: len(_size_names(results))]


def _size_names(results: Results) -> list[str]:
    return ["Images", "Patients"] if results.images.patients_among(results.test.samples) else ["Images"]


def _natural_order(value: str) -> tuple[bool, float, str]:
    leading = re.match(r"\d+(\.\d+)?", value)
    return not value, float(leading[0]) if leading else math.inf, value.casefold()
