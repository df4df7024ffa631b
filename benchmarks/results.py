"""Intervals, switching runs and the report: `python -m benchmarks.results`.

The predictions are seeded and made up, at the sizes of real studies.
"""

import os
import statistics
import tempfile
import warnings
from pathlib import Path

import numpy as np

from benchmarks.measuring import timed
from benchmarks.window import Stalls, select_run, until, visit_sections
from medtl_gui.base.progress import Progress
from medtl_gui.evaluation.answers import RESAMPLES, Answers
from medtl_gui.evaluation.measures import score
from medtl_gui.experiments.result_list import remember_run
from medtl_gui.reports.document import write_report
from medtl_gui.ui.app import make_application
from medtl_gui.ui.results.results_tab import ResultsTab
from medtl_gui.ui.worker import stop_workers
from tests.outcomes import made_up_outcome, made_up_samples, saved

PLAIN_RESAMPLES = 100  # the plain bootstrap is timed on these, and scaled
STUDIES = 400


def plain_bootstrap(answers, resamples):
    from sklearn import metrics

    random = np.random.default_rng(0)
    rows_of = [np.flatnonzero(answers.groups == group) for group in np.unique(answers.groups)]
    classes, found = list(range(answers.class_count)), []
    for _ in range(resamples):
        rows = np.concatenate([rows_of[i] for i in random.integers(len(rows_of), size=len(rows_of))])
        truth, predicted = answers.truth[rows], answers.predicted[0, rows]
        with warnings.catch_warnings(action="ignore"):
            found.append(
                [
                    metrics.accuracy_score(truth, predicted),
                    metrics.matthews_corrcoef(truth, predicted),
                    *np.ravel(metrics.precision_recall_fscore_support(truth, predicted, labels=classes)[:3]),
                    *(metrics.roc_auc_score(truth == c, answers.probabilities[0, rows, c]) for c in classes),
                ]
            )
    return np.nanpercentile(found, [2.5, 97.5], axis=0)


def seconds(work, repeats=1):
    return statistics.median(timed(work)[1] for _ in range(repeats))


def coverage(patients, mean):
    """How often each interval holds the true accuracy, when errors gather in a few patients."""
    random, held = np.random.default_rng(0), np.zeros(2)
    for _ in range(STUDIES):
        sizes = random.integers(3, 30, patients)
        groups = np.repeat(np.arange(patients), sizes)
        right = random.random(len(groups)) < random.beta(mean, 1 - mean, patients)[groups]
        truth = groups % 2
        predicted = np.where(right, truth, 1 - truth)
        ours = score(Answers(truth, groups, np.eye(2)[predicted][None], predicted[None])).overall["accuracy"]
        drawn = random.integers(patients, size=(RESAMPLES, patients))
        plain = np.bincount(groups, right)[drawn].sum(axis=1) / sizes[drawn].sum(axis=1)
        held += ours.low <= mean <= ours.high, np.percentile(plain, 2.5) <= mean <= np.percentile(plain, 97.5)
    return held / STUDIES


def time_intervals(answers, resamples):
    """MedTL's seconds, and the plain bootstrap's, scaled from so many resamples."""
    plain_bootstrap(answers, 1)  # imports scikit-learn
    plain = seconds(lambda: plain_bootstrap(answers, resamples))
    return seconds(lambda: score(answers), 3), plain * RESAMPLES / resamples


def switching(folders):
    """From selecting each run to its drawn confusion matrix, and the event loop's longest stall meanwhile."""
    _application, tab = make_application(), ResultsTab()
    tab.resize(1366, 700)
    tab.show()
    until(lambda: tab.page.cards and tab.page.cards[0].view.up_to_date)
    stalls = Stalls(str)
    rounds = [[seconds(lambda f=folder: select_run(tab, f)) for folder in folders] for _ in range(6)]
    for folder in folders:
        select_run(tab, folder)
        visit_sections(tab)
    longest = stalls.longest()
    stop_workers(tab)
    return np.median(rounds[1:], axis=0), longest


def main():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MEDTL_HOME"] = scratch
        twenty = [f"finding {number}" for number in range(20)]
        studies = {
            "3 classes, 2,500 images": made_up_outcome(made_up_samples(patients=168, images=15)),
            "2 classes, 10 runs, all comparisons": made_up_outcome(
                made_up_samples("ab", 168, 15), runs=10, papers=True
            ),
            "20 classes, 4,000 images, 5 folds": made_up_outcome(
                made_up_samples(twenty, 400, 10), protocol="k-fold"
            ),
            "4 classes, 40,000 images": made_up_outcome(made_up_samples("abcd", 2000, 20)),
        }
        folders = [Path(scratch, f"run{number}").resolve() for number in range(len(studies))]
        runs = [saved(folder, outcome) for folder, outcome in zip(folders, studies.values(), strict=True)]
        for folder in folders:
            remember_run(folder)

        times, stall = switching(folders)  # first, before scikit-learn is in memory
        print("| what | MedTL | plain | target |\n|---|---|---|---|")
        for name, run in list(zip(studies, runs, strict=True))[::2]:
            ours, plain = time_intervals(run.test.answers, PLAIN_RESAMPLES)
            print(f"| intervals: {name} | {ours * 1000:.0f} ms | {plain:.0f} s ({plain / ours:,.0f}x) | |")
        for patients, mean in ((10, 0.9), (35, 0.9), (35, 0.98), (150, 0.8)):
            ours, plain = coverage(patients, mean)
            print(f"| coverage: {patients} patients, accuracy {mean:.0%} | {ours:.1%} | {plain:.1%} | 95% |")
        for name, taken in zip(studies, times, strict=True):
            print(f"| switching to: {name} | {taken * 1000:.0f} ms | | under 300 ms |")
        print(f"| longest stall, through every section | {stall * 1000:.0f} ms | | under 100 ms |")
        for name, run in list(zip(studies, runs, strict=True))[:3]:
            taken = seconds(lambda r=run: write_report(r, Path(scratch, "report.pdf"), Progress()))
            print(f"| report: {name} | {taken:.1f} s | | |")


if __name__ == "__main__":
    main()
