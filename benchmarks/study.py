"""The study scan against its targets: `python -m benchmarks.study [--frames N] [--model M] [--run RUN]`.

The video is assembled from the shared capsule frames, in the system's temporary folder. The peers get the
very graph that MedTL traces, ready compiled, and neither judge familiarity nor keep anything. MedTL's time in
Python runs from opening the video to the stored scores; the command's also holds starting and importing
torch.
`--run` is a finished run on those frames, whose test patients give the agreement and the ranking.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
import psutil
import torch

from benchmarks.measuring import SHARED, sheet, timed
from medtl_gui.base.memory import reusing_freed_memory
from medtl_gui.base.progress import Progress
from medtl_gui.experiments.result_format import EVALUATED_MODEL, MODEL
from medtl_gui.imaging.opening import find_scans, open_scan
from medtl_gui.learning.augmentation import as_batch
from medtl_gui.learning.compute import choose_compute
from medtl_gui.models.engine import Engine
from medtl_gui.models.engine_graph import graph_of
from medtl_gui.models.engine_runtime import ov
from medtl_gui.models.library import find_model
from medtl_gui.models.model import BATCH, Model
from medtl_gui.models.model_file import load_model
from medtl_gui.models.quantisation import Margins, compare
from medtl_gui.studies.scanning import scan_study

DATA = SHARED / "data" / "capsule"
SIDE, PLAIN_FRAMES = 224, 200
Row = tuple[str, str, str]


def make_video(path: Path, frames: int) -> Path:
    files = find_scans(DATA)
    pictures = [
        cv2.imread(str(files[at])) for at in np.random.default_rng(0).permutation(len(files))[:frames]
    ]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 25, (SIDE, SIDE))
    for picture in islice(cycle(pictures), frames):
        writer.write(cv2.resize(picture, (SIDE, SIDE)))
    writer.release()
    return path


def by_opencv(video: Path, side: int) -> Iterator[np.ndarray]:
    capture = cv2.VideoCapture(str(video))
    while (picture := capture.read()[1]) is not None:
        yield cv2.cvtColor(
            cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2RGB
        )[None]


def openvino_default(model: Model, video: Path) -> float:
    compiled = ov.Core().compile_model(graph_of(model), "CPU")
    return timed(lambda: [compiled(each)[0].argmax() for each in by_opencv(video, model.card.image_size)])[1]


def openvino_throughput(model: Model, video: Path) -> float:
    queue = ov.AsyncInferQueue(
        ov.Core().compile_model(graph_of(model), "CPU", {"PERFORMANCE_HINT": "THROUGHPUT"})
    )
    found = []
    queue.set_callback(lambda request, _: found.append(request.get_output_tensor(0).data.argmax()))

    def work() -> None:
        for picture in by_opencv(video, model.card.image_size):
            queue.start_async(picture)
        queue.wait_all()

    return timed(work)[1]


@torch.no_grad()
def plain_pytorch(model: Model, video: Path) -> float:
    pictures = islice(by_opencv(video, model.card.image_size), PLAIN_FRAMES)
    return timed(lambda: [model.readout(as_batch(each))[0].argmax() for each in pictures])[1]


def forget_scores() -> None:
    shutil.rmtree(Path(os.environ["MEDTL_HOME"], "studies"), ignore_errors=True)


def in_python(model: Model, video: Path) -> float:
    def work() -> None:
        with open_scan(video) as scan, reusing_freed_memory():
            assert scan_study(scan, model, Progress()).scored.all()

    forget_scores()
    return timed(work)[1]


def by_command(model: Path, video: Path) -> tuple[float, float]:
    """Seconds, and the peak of resident memory in MB. Sampled, as the system's starts from this process's."""
    forget_scores()
    start, peak = time.perf_counter(), 0
    arguments = ["scan", model, video, "--csv", video.with_suffix(".csv"), "--replace"]
    process = psutil.Popen([sys.executable, "-m", "medtl_gui", *arguments], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.05)
    assert process.returncode == 0
    return time.perf_counter() - start, peak / 2**20


def speed(path: Path, folder: Path, frames: int) -> Iterator[Row]:
    model, video = load_model(path), make_video(folder / "study.mp4", frames)
    halved = Margins.of(model) and choose_compute().precision == "bfloat16"
    yield "precision", "bfloat16, close calls in float32" if halved else "float32", ""
    yield "tracing the network, once a model", f"{timed(lambda: graph_of(model))[1]:.1f} s", ""
    default = openvino_default(model, video)

    def row(name: str, seconds: float, target: str = "") -> Row:
        return name, f"{seconds:.1f} s, {frames / seconds:,.0f} frames/s, {default / seconds:.2f}x", target

    yield row(f"OpenVINO's default and OpenCV, {frames:,} frames", default)
    yield row("OpenVINO's throughput mode, asynchronous", openvino_throughput(model, video))
    sample = min(frames, PLAIN_FRAMES)
    yield row(f"plain PyTorch, from {sample} frames", plain_pytorch(model, video) * frames / sample)
    yield row("MedTL in Python", in_python(model, video), "1x; aim 2x")
    seconds, peak = by_command(path, video)
    yield row("`medtl scan`", seconds)
    short = max(frames // 10, 300)
    less = by_command(path, make_video(folder / "short.mp4", short))[1]
    yield f"peak memory at {short:,} and {frames:,} frames", f"{less:,.0f} MB, {peak:,.0f} MB", "flat"


def part_of(run: Path, model: Model, part: str) -> tuple[np.ndarray, np.ndarray]:
    rows = [row for row in sheet(run / "predictions.csv") if row["part"] == part and row["run"] == "1"]
    pictures = [model.picture(open_scan(DATA / row["file"]).frame(0)) for row in rows]
    return np.stack(np.broadcast_arrays(*pictures)), np.array(
        [model.classes.index(row["label"]) for row in rows]
    )


def tested_model(run: Path) -> Path:
    """A final fit has learned from the test patients."""
    return run / (EVALUATED_MODEL if (run / EVALUATED_MODEL).exists() else MODEL)


def in_the_top(sought: np.ndarray, rest: np.ndarray, prevalence: float = 0.03, top: float = 0.08) -> float:
    """The share of the sought frames ranked in the top, with all frames weighted to that prevalence."""
    above = [
        prevalence * (sought >= each).mean() + (1 - prevalence) * (rest >= each).mean() for each in sought
    ]
    return float(np.mean(np.array(above) <= top))


def accuracy(path: Path, run: Path) -> Iterator[Row]:
    model = load_model(path)
    pictures, labels = part_of(run, model, "test")
    exact, found = (
        [
            each
            for at in range(0, len(pictures), BATCH)
            for each in way.answer(list(pictures[at : at + BATCH]))
        ]
        for way in (model, Engine(model, many=True))
    )
    agreement, lost = compare(exact, found, labels)
    yield f"agreement with float32 on {len(labels):,} test frames", f"{agreement:.2%}", "99.5%"
    yield "most sensitivity lost by a class", f"{100 * lost:.2f} points", "0.5"
    gaps = [100 * abs(a.probabilities - b.probabilities).max() for a, b in zip(exact, found, strict=True)]
    yield "gap in probability: median, largest", f"{np.median(gaps):.1f}, {max(gaps):.1f} points", ""
    bleeding, normal = map(model.classes.index, ("bleeding", "normal"))
    rank = np.array([-1 if each.unfamiliar else each.probabilities[bleeding] for each in found])
    for name, rest in (("normal frames", labels == normal), ("all other frames", labels != bleeding)):
        share = in_the_top(rank[labels == bleeding], rank[rest])
        yield f"bleeding in the top 8%, as 3% among {name}", f"{share:.1%}", "80%"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=57_000, help="0 leaves speed out")
    parser.add_argument("--model", help="for speed; by default the run's, or else `capsule`")
    parser.add_argument("--run", type=Path)
    arguments = parser.parse_args()
    own = arguments.run and not arguments.model
    path = tested_model(arguments.run) if own else find_model(arguments.model or "capsule")
    with tempfile.TemporaryDirectory() as scratch:
        folder, rows = Path(scratch), []
        os.environ["MEDTL_HOME"] = str(folder / "home")
        if arguments.run:
            rows += accuracy(tested_model(arguments.run), arguments.run)
            shutil.rmtree(folder / "home", ignore_errors=True)
        if arguments.frames:
            rows += speed(path, folder, arguments.frames)
    print("| measure | result | target |\n|---|---|---|")
    print(*(f"| {' | '.join(row)} |" for row in rows), sep="\n")


if __name__ == "__main__":
    main()
