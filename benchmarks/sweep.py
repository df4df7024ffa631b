"""Times every feature at two sizes, and ranks the gaps to the targets: `python -m benchmarks.sweep`.

It takes about 15 minutes on two quiet cores, under Linux or macOS. Each job has a process and a MedTL
folder of its own. The inputs are generated, or made from ../shared.
"""

import argparse
import os
import pkgutil
import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.measuring import SERIES, SHARED, Measured, Peer, command, in_new_process
from medtl_gui.base.paths import user_path
from medtl_gui.models.library import find_model

MOST_STALL, MOST_BYTES, MOST_ERROR = 0.1, 4e9, 0.25  # the last: of a time estimate
ESTIMATED_FROM = 30  # seconds: below this, an estimate is all overheads
PATIENCE = 1800  # seconds for one job
ALEXNET = {"weights": SHARED / "weights" / "alexnet-conv.safetensors", "setting": "C", "epochs": 1}
RECIPES = {
    "quick": {},
    "standard": {"epochs": 1},
    "wang-2019": ALEXNET | {"runs": 1, "augmentation_share": 0.005, "compare_augmentation": "false"},
    "nayyar-2021": ALEXNET | {"generations": 10, "classifier_folds": 3},
}
CUTS = """\
Cut to fit a quarter of an hour: cohorts, feature tables and videos are smaller than real ones, which
`--sizes 100` reaches. Recipes train for one epoch and one run; wang-2019 on 0.5% of its variants, and
nayyar-2021 with 10 generations and 3 folds. Plain versions are timed on a sample and scaled. A command's
time holds starting Python. The trainings' peers are in benchmarks.training and benchmarks.accuracy."""


@dataclass(frozen=True)
class Job:
    """One feature at one size."""

    size: int
    model: Path
    inputs: Path  # kept for the whole sweep
    out: Path

    def made(self, maker: str, name: str, *more: object) -> Path:
        path = self.inputs / f"{self.size}-{name}"
        if not path.exists():
            elsewhere(maker, path, self.size, *more)
        return path

    def series(self) -> Path:
        return self.made("viewer:write_series", "series", SERIES)

    def cohort(self) -> Path:
        return self.made("audit:write_cohort", "cohort", 2 if self.size < 1000 else 10)

    def frames(self) -> Path:
        return self.made("sweep_python:write_frames", "frames")

    def run(self) -> Path:
        return self.made("sweep_python:write_run", "run")


def elsewhere(name: str, *arguments: object) -> Any:
    """Calls `module:function` of the benchmarks in a new process."""
    return in_new_process(_call, name, *arguments)


def _call(name: str, *arguments: object) -> Any:
    signal.alarm(PATIENCE)
    result = pkgutil.resolve_name(f"benchmarks.{name}")(*arguments)
    return list(result) if isinstance(result, Iterator) else result


def start_up(job: Job) -> Iterator[Measured]:
    user_path("models").mkdir()
    for number in range(job.size):
        shutil.copy(job.model, user_path("models", f"model-{number}.medtl"))
    bare, ours = elsewhere("window:start_up", 3)
    yield Measured("window up", "window", ours, peer=Peer("a bare Qt window", bare, 1 / 4))
    yield command("list the models", "models")


def opening(job: Job) -> Iterator[Measured]:
    peer = Peer("SimpleITK", elsewhere("viewer:read_by_simpleitk", job.series()), 2)
    yield replace(*elsewhere("sweep_window:opening", job.series()), peer=peer)
    yield command("first picture", "render", job.series(), "--out", job.out / "picture.png")


def scrolling(job: Job) -> Iterator[Measured]:
    yield from elsewhere("sweep_window:scrolling", job.series())


def enhancement(job: Job) -> Iterator[Measured]:
    yield from elsewhere("sweep_window:enhancement", job.frames())
    yield command("enhance", "render", job.frames() / "0.png", "--view", "ycbcr", "--out", job.out / "a.png")
    yield elsewhere("sweep_python:enhancement", job.frames())


def prediction(job: Job) -> Iterator[Measured]:
    yield from elsewhere("sweep_window:prediction", job.frames(), job.model)
    arguments = job.model, job.frames() / "0.png", "--locate", "--csv", job.out / "a.csv"
    yield command("first prediction", "predict", *arguments)


def audit(job: Job) -> Iterator[Measured]:
    yield from elsewhere("sweep_window:audit", job.cohort())
    yield command("audit", "inspect", job.cohort(), "--json")


def recipe(name: str, job: Job) -> Iterator[Measured]:
    changes = [f"{key}={value}" for key, value in RECIPES[name].items()]
    yield from elsewhere("sweep_window:training", job.cohort(), name, changes)
    options = "--out", job.out / "run", "--recipe", name, *(f"--set={each}" for each in changes)
    yield command(f"{name}: all of it", "train", job.cohort(), *options)


def stages(job: Job) -> Iterator[Measured]:
    elsewhere("sweep_python:extract_features", job.size)
    yield from elsewhere("sweep_python:stages", job.size)


def intervals(job: Job) -> Iterator[Measured]:
    yield elsewhere("sweep_python:intervals", job.run())


def figures(job: Job) -> Iterator[Measured]:
    yield from elsewhere("sweep_window:figures", job.run(), job.out)
    yield command("run report", "report", job.run(), "--out", job.out / "run.pdf")


def study(job: Job) -> Iterator[Measured]:
    video = job.made("study:make_video", "study.mp4")
    peer = Peer("OpenVINO and OpenCV", elsewhere("sweep_python:scan_by_openvino", job.model, video), 1)
    scan, *rest = elsewhere("sweep_window:study", video, job.model, job.out)
    yield from (replace(scan, peer=peer), *rest)
    yield command("study report", "scan", job.model, video, "--pdf", job.out / "study.pdf")
    shutil.rmtree(user_path("studies"))
    yield replace(command("study scan", "scan", job.model, video), peer=replace(peer, target=None))


def dicom(job: Job) -> Iterator[Measured]:
    yield from elsewhere("sweep_window:dicom", job.series(), job.model, job.out)
    yield command("DICOM objects", "scan", job.model, job.series(), "--frame", 0, "--dicom", job.out)


def worklist(job: Job) -> Iterator[Measured]:
    yield from elsewhere("sweep_window:worklist", job.cohort(), job.model, job.out)
    yield command("worklist", "worklist", job.model, job.cohort(), "--out", job.out / "all.xlsx")


# Each with its usual size, and what that counts.
FEATURES: dict[str, tuple[Callable[[Job], Iterator[Measured]], int, str]] = {
    "start-up": (start_up, 3, "models"),
    "opening": (opening, 120, "slices"),
    "scrolling": (scrolling, 120, "slices"),
    "enhancement": (enhancement, 512**2, "pixels"),
    "prediction": (prediction, 512**2, "pixels"),
    "audit": (audit, 1000, "images"),
    **{name: (partial(recipe, name), 100, "images") for name in RECIPES},
    "stages": (stages, 400, "images"),
    "intervals": (intervals, 2500, "images"),
    "figures": (figures, 2500, "images"),
    "study": (study, 2000, "frames"),
    "dicom": (dicom, 120, "slices"),
    "worklist": (worklist, 300, "scans"),
}


@dataclass(frozen=True)
class Row:
    found: Measured
    factor: float  # of the usual size
    size: str

    def __str__(self) -> str:
        found, peer = self.found, self.found.peer
        cells = (
            *(found.what, found.way, self.size, spoken(found.seconds)),
            f"{found.peak_bytes / 1e6:,.0f}" if found.peak_bytes else "",
            spoken(found.stall) if found.stall else "",
            f"{peer.seconds / found.seconds:,.2f}x {peer.name}" if peer else "",
            spoken(found.estimate) if found.estimate else "",
        )
        return f"| {' | '.join(cells)} |"


def spoken(seconds: float) -> str:
    return f"{seconds * 1e3:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def gaps(row: Row, smaller: Row | None) -> Iterator[tuple[float, str]]:
    """Each measure as a multiple of what its target allows."""
    found, peer = row.found, row.found.peer
    if found.limit and row.factor <= 1:  # the limits are stated for the usual size
        yield found.seconds / found.limit, f"takes {spoken(found.seconds)}, against {spoken(found.limit)}"
    if found.stall:
        yield found.stall / MOST_STALL, f"stalls for {spoken(found.stall)}, against {spoken(MOST_STALL)}"
    if found.peak_bytes:
        yield found.peak_bytes / MOST_BYTES, f"needs {found.peak_bytes / 1e9:.1f} GB, against 4"
    if peer and peer.target:
        ratio = peer.seconds / found.seconds
        yield peer.target / ratio, f"{ratio:.2f}x as fast as {peer.name}, against {peer.target:g}x"
    if found.estimate and max(found.seconds, found.estimate) > ESTIMATED_FROM:
        error = found.estimate / found.seconds - 1
        yield abs(error) / MOST_ERROR, f"its estimate is {error:+.0%} out, against {MOST_ERROR:.0%}"
    if smaller:
        slower, larger = found.seconds / smaller.found.seconds, row.factor / smaller.factor
        yield slower / larger, f"{slower:.1f}x the time for {larger:g}x the size"


def ranked(rows: list[Row]) -> list[tuple[float, Row, str]]:
    found, last = [], {}
    for row in rows:  # the smaller size comes first
        key = row.found.what, row.found.way
        found += [(gap, row, words) for gap, words in gaps(row, last.get(key))]
        last[key] = row
    return sorted(found, key=lambda each: -each[0])


def sweep(features: list[str], factors: list[float], model: Path, failures: list[str]) -> Iterator[Row]:
    weights = user_path("weights")
    weights.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as inputs:
        for name in features:
            measure, usual, unit = FEATURES[name]
            for factor in factors:
                size = max(1, round(usual * factor))
                with tempfile.TemporaryDirectory() as home:
                    os.environ["MEDTL_HOME"] = home
                    user_path("weights").symlink_to(weights.absolute())
                    try:
                        for found in measure(Job(size, model, Path(inputs), Path(home))):
                            yield Row(found, factor, f"{size:,} {unit}")
                    except Exception as error:  # the other features are still worth their figures
                        failures.append(f"{name} failed at {size:,} {unit}: {error!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=list(FEATURES))
    parser.add_argument("--sizes", nargs="+", type=float, default=[1, 10], help="multiples of the usual size")
    parser.add_argument("--model", default="capsule", help="a model for colour frames")
    options = parser.parse_args()
    model = find_model(options.model).absolute()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ["QT_LOGGING_RULES"] = "default.warning=false"  # that platform remarks on every window
    print(f"{CUTS}\n\n| what | way | size | time | peak MB | longest stall | speed beside | estimate |")
    print("|---" * 8 + "|")
    rows, failures, start = [], [], time.perf_counter()
    for row in sweep(options.features, sorted(options.sizes), model, failures):
        rows.append(row)
        print(row, flush=True)
    found = ranked(rows)
    missed = sum(gap > 1 for gap, *_ in found)
    print(f"\n{missed} of {len(found)} checks miss their target. Those, the worst first, then the nearest:\n")
    print("| of its target | what | way | size | measured |\n" + "|---" * 5 + "|")
    for gap, row, words in found[: missed + 5]:
        print(f"| {gap:.2f} | {row.found.what} | {row.found.way} | {row.size} | {words} |")
    print(f"\nThe sweep took {(time.perf_counter() - start) / 60:.1f} minutes.")
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
