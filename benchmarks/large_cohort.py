"""The memory of training on 40,000 images: python -m benchmarks.large_cohort [medtl train's options]

The network's own needs are those of the same training on 1,000 of the images.
"""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.measuring import command, sheet
from benchmarks.stages_features import CAPSULE
from medtl_gui.base.tables import write_csv

FEW = 1000


def make_cohort(folder: Path, images: int) -> None:
    """Turned and cropped copies of the capsule frames, each round of them under new patients."""
    frames = sheet(CAPSULE / "labels.csv")
    random, rows = np.random.default_rng(0), []
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(images):
        frame = frames[number % len(frames)]
        turn = cv2.getRotationMatrix2D(random.uniform(90, 134, 2), random.uniform(0, 360), 1.6)
        picture = cv2.warpAffine(cv2.imread(str(CAPSULE / frame["file"])), turn, (224, 224))
        cv2.imwrite(str(folder / f"{number}.jpg"), picture)
        rows.append([f"{number}.jpg", frame["label"], f"{frame['patient']}-{number // len(frames)}"])
    for name, chosen in (("few.csv", rows[:: images // FEW]), ("all.csv", rows)):
        write_csv(folder / name, ["file", "label", "patient"], chosen)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=40_000)
    arguments, options = parser.parse_known_args()
    data = Path(tempfile.gettempdir(), f"medtl-benchmark-cohort-{arguments.images}")
    if not (data / "all.csv").exists():
        make_cohort(data, arguments.images)
    peaks = []
    for images, labels in ((FEW, "few.csv"), (arguments.images, "all.csv")):
        with tempfile.TemporaryDirectory() as run:
            found = command(
                "", "train", data, "--labels", data / labels, "--out", run, "--set=epochs=1", *options
            )
        peaks.append(found.peak_bytes)
        print(f"{images:,} images: {peaks[-1] / 1e9:.2f} GB at the peak, {found.seconds:.0f} s", flush=True)
    print(f"Beyond the network's needs: {(peaks[1] - peaks[0]) / 1e9:.2f} GB (target: under 4)")


if __name__ == "__main__":
    main()
