"""Enhancement, the genetic search and the ten classifiers, beside plain versions: python -m benchmarks.stages

At 24,000 images the plain versions take over an hour, so by default they are timed on a sample there.
"""

import argparse
import threading
import time
from collections.abc import Iterable
from functools import partial
from typing import Self

import numpy as np
import psutil

from benchmarks.measuring import in_new_process, timed
from benchmarks.stages_features import FRAMES, cached_views, capsule_frames, read_rgb, split_features
from benchmarks.stages_plain import PlainCost, plain_classifier, plain_enhancement
from medtl_gui.base.progress import Progress
from medtl_gui.imaging.enhancement import enhance
from medtl_gui.learning.classifiers import PAPER_CLASSIFIERS, Fitted, fit_classifiers
from medtl_gui.learning.rows import Rows
from medtl_gui.learning.selection import Selection, SelectionSettings, select_columns
from medtl_gui.learning.selection.genetic import search

SETTINGS = SelectionSettings()
SAMPLED_INDIVIDUALS = 8


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


class Watch(threading.Thread):
    """Samples this process's memory, and how long a thread such as the window's is kept waiting."""

    peak_bytes = 0
    longest_wait = 0.0

    def __enter__(self) -> Self:
        self._over = threading.Event()
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self.join()

    def run(self) -> None:
        process = psutil.Process()
        while not self._over.is_set():
            self.longest_wait = max(self.longest_wait, timed(partial(time.sleep, 0.01))[1] - 0.01)
            self.peak_bytes = max(self.peak_bytes, process.memory_info().rss)


def compare_enhancement(size: int, frames: int) -> None:
    pictures = [read_rgb(path, size) for path in capsule_frames()[0][:: FRAMES // frames]]
    ours, our_times = zip(*(timed(partial(enhance, each, "ycbcr")) for each in pictures * 5), strict=True)
    plain, plain_times = zip(*(timed(partial(plain_enhancement, each)) for each in pictures), strict=True)
    gap = np.mean([abs(a["ycbcr"].astype(int) - b).mean() for a, b in zip(plain, ours, strict=False)])
    fast, slow = np.median(our_times), np.median(plain_times)
    row(
        f"enhancement, one {size}x{size} frame",
        f"{slow * 1e3:,.0f} ms",
        f"{fast * 1e3:.1f} ms",
        f"{slow / fast:.0f}x",
        "10x, under 33 ms" if size == 512 else "10x",
        f"{gap:.2f} levels apart on average",
    )


def sampled_search(cost: PlainCost, columns: int) -> tuple[np.ndarray, float]:
    """The costs of a few random individuals, and the seconds that a whole search would take."""
    individuals = np.random.default_rng(1).random((SAMPLED_INDIVIDUALS, columns)) < 0.5
    costs, seconds = timed(partial(cost.estimates, individuals))
    return costs, seconds * SETTINGS.population * (SETTINGS.generations + 1) / SAMPLED_INDIVIDUALS


def compare_search(images: int, parts: list[Rows], selection: Selection, seconds: float, whole: bool) -> None:
    offered = selection.stages["Mean threshold"]
    train, validation, test = (part.columns(offered) for part in parts)
    genes = np.isin(offered, selection.stages["Genetic search"])
    on_validation, on_test = PlainCost(train, validation), PlainCost(train, test)
    if whole:
        (rival, costs, _), plain = timed(
            partial(search, on_validation, len(offered), SETTINGS, 0, Progress())
        )
        beside = f"plain search {costs[-1]:.4f} and {on_test.exact(rival):.4f}"
    else:
        costs, plain = sampled_search(on_validation, len(offered))
        beside = f"random subsets {np.mean(costs):.4f} on validation"
    row(
        f"genetic search, {images:,} images, {len(offered):,} columns",
        f"{plain:,.0f} s" + ("" if whole else f" (from {SAMPLED_INDIVIDUALS} individuals)"),
        f"{seconds:.1f} s",
        f"{plain / seconds:.0f}x",
        "20x, equally good",
        f"scikit-learn's error on validation {on_validation.exact(genes):.4f} "
        f"(reported {selection.best_costs[-1]:.4f}) and test {on_test.exact(genes):.4f}; {beside}",
    )


def fit_all(train: Rows, validation: Rows, folds: np.ndarray) -> dict[str, Fitted]:
    return fit_classifiers(
        PAPER_CLASSIFIERS, train, validation, class_weighting=False, seed=0, progress=Progress(), folds=folds
    )


def plain_classifiers(
    train: Rows, folds: np.ndarray, names: Iterable[str], whole: bool
) -> tuple[dict[str, np.ndarray], float]:
    """Each one's calls in ten folds or in the first, and the seconds for ten folds and a final fit."""
    held_out = [folds == fold for fold in range(10 if whole else 1)]

    def cross_validate(name: str) -> np.ndarray:
        calls = np.zeros_like(train.labels)
        for held in held_out:
            estimator = plain_classifier(name, train.features.shape[1])
            calls[held] = estimator.fit(train.features[~held], train.labels[~held]).predict(
                train.features[held]
            )
        return calls[np.any(held_out, axis=0)]

    calls, seconds = timed(lambda: {name: cross_validate(name) for name in names})
    return calls, seconds * 11 / len(held_out)


def compare_classifiers(
    images: int, train: Rows, folds: np.ndarray, fitted: dict[str, Fitted], seconds: float, whole: bool
) -> None:
    scored = whole | (folds == 0)
    columns, truth = train.features.shape[1], train.labels[scored]
    theirs, plain = plain_classifiers(train, folds, fitted, whole)
    ours = {name: each.cross_validated[scored].argmax(axis=1) for name, each in fitted.items()}
    trees = [np.mean(calls.pop("bagged-trees") == truth) for calls in (ours, theirs)]
    agreement = min(np.mean(ours[name] == theirs[name]) for name in ours)
    row(
        f"ten classifiers x 10 folds, {images:,} images, {columns:,} columns",
        f"{plain:,.0f} s" + ("" if whole else " (from one fold)"),
        f"{seconds:.1f} s",
        f"{plain / seconds:.1f}x",
        "6x, 99.5% agree",
        f"least agreement {agreement:.2%} of {len(truth):,}; "
        f"trees' accuracy {trees[0]:.3f}, plain {trees[1]:.3f}",
    )


def compare_at(images: int, whole: bool) -> None:
    train, validation, test, folds = split_features(images)
    with Watch() as watch:
        selection, search_seconds = timed(partial(select_columns, train, validation, SETTINGS, 0, Progress()))
        chosen = train.columns(selection.columns), validation.columns(selection.columns)
        fitted, fit_seconds = timed(partial(fit_all, *chosen, folds))
    row(
        f"peak memory, {images:,} images",
        "",
        f"{watch.peak_bytes / 1e9:.1f} GB",
        "",
        f"under {4 if images <= FRAMES else 8} GB",
        f"another thread waited at most {watch.longest_wait * 1e3:.0f} ms",
    )
    compare_search(images, [train, validation, test], selection, search_seconds, whole)
    compare_classifiers(images, chosen[0], folds, fitted, fit_seconds, whole)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, nargs="*", choices=[4000, 24000], default=[4000, 24000])
    parser.add_argument(
        "--plain", choices=["whole", "sample"], help="how to run the plain versions, at any size"
    )
    arguments = parser.parse_args()
    row("stage", "plain", "MedTL", "speed-up", "target", "check")
    row(*["---"] * 6)
    compare_enhancement(256, frames=4)
    compare_enhancement(512, frames=2)
    # A new process for each job, so that one's memory does not count towards the next one's.
    for images in arguments.images:
        in_new_process(cached_views, images)
        in_new_process(
            compare_at, images, arguments.plain == "whole" if arguments.plain else images == FRAMES
        )
    print(
        "\nMedTL's search time includes the mean threshold and the kurtosis gate. Its classifiers' time"
        " includes the final fit and calibration; the plain time is given one more fold to match."
    )


if __name__ == "__main__":
    main()
