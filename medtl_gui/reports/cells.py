"""Estimates as a table's cells."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from medtl_gui.evaluation.intervals import Estimate
from medtl_gui.evaluation.measures import MEASURES, score
from medtl_gui.experiments.outcome import Predictions
from medtl_gui.experiments.result_data import Results
from medtl_gui.reports.items import Cell, Measured
from medtl_gui.reports.wording import MEASURE_NAMES, is_share, limits, number

Estimates = Mapping[str, Estimate]


def names(measures: Sequence[str]) -> list[str]:
    return [MEASURE_NAMES[measure] for measure in measures]


def plain(value: float, share: bool = True) -> Measured:
    return Measured(Estimate(value), number(value, share))


def with_interval(estimate: Estimate, share: bool = True) -> Measured:
    rest = "" if math.isnan(estimate.value) else f" ({limits(estimate, share)})"
    return Measured(estimate, number(estimate.value, share) + rest, "interval")


def with_sd(estimate: Estimate, share: bool = True) -> Measured:
    rest = "" if math.isnan(estimate.sd) else f" ± {number(estimate.sd, share, '')}"
    return Measured(estimate, number(estimate.value, share) + rest, "sd")


def plain_cells(estimates: Estimates, measures: Sequence[str]) -> list[Cell]:
    return [plain(estimates[measure].value, is_share(measure)) for measure in measures]


def interval_cells(estimates: Estimates, measures: Sequence[str]) -> list[Cell]:
    return [with_interval(estimates[measure], is_share(measure)) for measure in measures]


def sd_cells(estimates: Estimates, measures: Sequence[str]) -> list[Cell]:
    return [with_sd(estimates[measure], is_share(measure)) for measure in measures]


def each_run(results: Results, runs: Sequence[Predictions], part: str) -> dict[int, Estimates]:
    """Each run's measures on one part, without intervals."""
    parts = {run.run: results.images.gather([run], part) for run in runs}
    return {run: score(p.answers, results.positive, resamples=0).overall for run, p in parts.items() if p}


def over_runs(runs: Mapping[int, Estimates]) -> Estimates:
    values = np.array([[run[name].value for name in MEASURES] for run in runs.values()])
    spread = values.std(axis=0) if len(runs) > 1 else np.full(len(MEASURES), np.nan)
    return {
        name: Estimate(float(mean), sd=float(sd))
        for name, mean, sd in zip(MEASURES, values.mean(axis=0), spread, strict=True)
    }
