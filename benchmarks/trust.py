"""Where a model points, and when it declines: `python -m benchmarks.trust RUN`.

RUN is a finished run on one of the shared sets. Its tested model is scored on its test patients. With
`--sources`, RUN is a new folder, in which a model is trained on each capsule device and tried on the other.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measuring import SERIES, SHARED, command, sheet
from medtl_gui.base.memory import reusing_freed_memory
from medtl_gui.base.tables import write_csv
from medtl_gui.experiments.result_format import EVALUATED_MODEL, MODEL
from medtl_gui.experiments.results import load_results
from medtl_gui.imaging.opening import open_scan
from medtl_gui.imaging.scan import Frame
from medtl_gui.models.model import Model
from medtl_gui.models.model_file import load_model

DATA, BOX = SHARED / "data", ("left", "top", "right", "bottom")
OTHER_MODALITIES = ("cr_*", "xray_*", "*ct_*", "us_*", "nm_*")
Row = tuple[str, str, str]


def frames(path: Path, middle_only: bool = True) -> Iterator[Frame]:
    with open_scan(path) as scan:
        yield from map(scan.frame, [scan.frame_count // 2] if middle_only else range(scan.frame_count))


def frames_of(name: str, rows: list[dict[str, str]]) -> Iterator[Frame]:
    return (frame for row in rows for frame in frames(DATA / name / row["file"]))


def share(flags: list[bool]) -> str:
    return f"{np.mean(flags):.1%} of {len(flags):,}"


def declined(model: Model, shown: Iterator[Frame]) -> str:
    return share([answer.unfamiliar for answer in model.answer(list(map(model.picture, shown)))])


def in_box(row: dict[str, str], across: float, down: float) -> bool:
    left, top, right, bottom = (float(row[side]) for side in BOX)
    return left <= across <= right and top <= down <= bottom


def pointing(model: Model, name: str, rows: list[dict[str, str]]) -> Iterator[Row]:
    hits, seconds = [], []
    for row, frame in zip(rows, frames_of(name, rows), strict=True):
        start = time.perf_counter()
        hits.append(in_box(row, *model.explain(frame).peak()))
        seconds.append(time.perf_counter() - start)
    yield "the overlay's peak lies in the box", share(hits), "60% (brain)"
    for label in sorted({row["label"] for row in rows}):
        yield (
            f"… of {label}",
            share([h for h, row in zip(hits, rows, strict=True) if row["label"] == label]),
            "",
        )
    yield "the image's centre does", share([in_box(row, 0.5, 0.5) for row in rows]), ""
    yield "prediction with overlay, median", f"{1e3 * np.median(seconds):.0f} ms", "150 ms"


def of_run(run: Path, part: str, path: Path | None) -> Iterator[Row]:
    model = load_model(path or run / (EVALUATED_MODEL if (run / EVALUATED_MODEL).exists() else MODEL))
    name, other = ("brain", "capsule") if "glioma" in model.classes else ("capsule", "brain")
    files = {row["file"] for row in sheet(run / "predictions.csv") if row["part"] == part}
    rows = [row for row in sheet(DATA / name / "labels.csv") if row["file"] in files]
    if not path:
        yield "calibration error", f"{load_results(run).calibration_error:.3f}", "0.05"
        if boxed := [row for row in rows if row["left"]]:
            yield from pointing(model, name, boxed)
        yield "own images declined", declined(model, frames_of(name, rows)), "3%"
    yield (
        f"{other} images declined",
        declined(model, frames_of(other, sheet(DATA / other / "labels.csv")[::8])),
        "99%",
    )
    paths = [path for kind in OTHER_MODALITIES for path in (SHARED / "formats" / "files").glob(kind)]
    yield "other modalities declined", declined(model, (f for each in paths for f in frames(each))), "99%"
    for title, volume in (("NIfTI volume", next((DATA / "nifti").glob("*.nii*"))), ("MR series", SERIES)):
        yield f"slices of the {title} declined", declined(model, frames(volume, middle_only=False)), ""


def across_sources(out: Path, effort: str) -> Iterator[Row]:
    rows = sheet(DATA / "capsule" / "labels.csv")
    out.mkdir(parents=True, exist_ok=True)
    for source in sorted({row["source"] for row in rows}, reverse=True):
        own, labels = [row for row in rows if row["source"] == source], out / f"{source}.csv"
        write_csv(labels, ["file", "label", "patient"], [[r["file"], r["label"], r["patient"]] for r in own])
        split = "image" if source == "kvasir-capsule" else "patient"  # it has one recording of two classes
        command(
            "",
            "train",
            DATA / "capsule",
            "--labels",
            labels,
            "--out",
            out / source,
            f"--set=effort={effort}",
            f"--set=split={split}",
        )
        model, others = load_model(out / source / MODEL), [row for row in rows if row["source"] != source]
        answers = model.answer(list(map(model.picture, frames_of("capsule", others))))
        wrong = [
            not answer.unfamiliar and answer.label != row["label"] and answer.probabilities.max() >= 0.9
            for answer, row in zip(answers, others, strict=True)
        ]
        yield f"trained on {source}: the other's frames declined", share([a.unfamiliar for a in answers]), ""
        yield "… and wrong at 90% or more", share(wrong), "5%"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--part", default="test", choices=("validation", "test"))
    parser.add_argument(
        "--model", type=Path, help="such as the run's final fit, tried on foreign images only"
    )
    parser.add_argument("--sources", metavar="EFFORT")
    options = parser.parse_args()
    print("| measure | result | target |\n|---|---|---|")
    with reusing_freed_memory():
        run, effort = options.run, options.sources
        for row in across_sources(run, effort) if effort else of_run(run, options.part, options.model):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
