"""Time and peak memory of reading, auditing and splitting 4,000 and 40,000 generated images.

Run as `python -m benchmarks.audit`. It writes about 500 MB to a temporary folder.
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import psutil

from benchmarks.measuring import in_new_process
from medtl_gui.base.progress import Progress
from medtl_gui.base.tables import write_csv
from medtl_gui.cohorts.audit import audit_cohort
from medtl_gui.cohorts.options import CohortOptions
from medtl_gui.cohorts.reading import read_cohort
from medtl_gui.cohorts.splits import plan_splits

PER_PATIENT = 20
COPY_EVERY = 5  # patients: the last image of each such patient is a resized copy of the one before


def write_cohort(folder: Path, images: int, per_patient: int = PER_PATIENT) -> None:
    """Each patient's frames drift like a video's, so that there are look-alikes to find."""

    def write_patient(patient: int) -> list[tuple[str, str, int]]:
        random = np.random.default_rng(patient)
        label = f"class{patient % 4}"
        (folder / label).mkdir(parents=True, exist_ok=True)
        texture = random.standard_normal((32, 32, 3))
        rows = []
        for frame in range(per_patient):
            copy = frame == per_patient - 1 and patient % COPY_EVERY == 0
            if not copy:
                texture = 0.7 * texture + 0.71 * random.standard_normal(texture.shape)
            picture = cv2.resize(
                (128 + 30 * texture).clip(0, 255).astype(np.uint8), (160 if copy else 224,) * 2
            )
            rows.append((f"{label}/{patient * per_patient + frame}.jpg", label, patient))
            cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tofile(folder / rows[-1][0])
        return rows

    with ThreadPoolExecutor() as pool:
        rows = [row for each in pool.map(write_patient, range(images // per_patient)) for row in each]
    write_csv(folder / "labels.csv", ["file", "label", "patient"], rows)


def measure(folder: Path, source: str) -> tuple[list[float], float, float, int]:
    """Seconds per stage, peak megabytes, the longest wait between reports, and the copies found."""
    process = psutil.Process()
    peak, longest, last = 0, 0.0, time.perf_counter()

    def listen(_: object) -> None:
        nonlocal peak, longest, last
        now = time.perf_counter()
        if now - last > 0.01:
            peak, longest, last = max(peak, process.memory_info().rss), max(longest, now - last), now

    marks = [time.perf_counter()]
    cohort = read_cohort(folder, CohortOptions.model_validate({"patient_source": source}), Progress(listen))
    marks.append(time.perf_counter())
    audited = audit_cohort(cohort, Progress(listen))
    listen(None)
    marks.append(time.perf_counter())
    shares = {"test_share": 0.2, "validation_share": 0.15}
    plan_splits(audited, protocol="hold-out", by="patient", runs=1, folds=5, seed=0, **shares)
    marks.append(time.perf_counter())
    copies = len(audited.samples) - len(set(audited.duplicate_groups))
    return np.diff(marks).tolist(), peak / 2**20, longest, copies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=2, default=[4_000, 40_000])
    sizes = parser.parse_args().sizes
    print(
        "| images | patients | read, s | audit, s | split, s | peak MB | longest silence, s | copies found |"
    )
    print("|---" * 8 + "|")
    totals = {}
    for images in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            write_cohort(Path(scratch), images)
            for patients, source in (("known", "column"), ("unknown", "none")):
                seconds, peak, silence, copies = in_new_process(measure, Path(scratch), source)
                totals[images, patients] = np.array([sum(seconds), peak])
                times = " | ".join(f"{each:.1f}" for each in seconds)
                found = f"{copies} of {images // PER_PATIENT // COPY_EVERY}"
                print(
                    f"| {images:,} | {patients} | {times} | {peak:.0f} | {silence:.1f} | {found} |",
                    flush=True,
                )
    print(f"\nTarget: linear, so at most {sizes[1] / sizes[0]:.0f}× the time and memory.")
    for patients in ("known", "unknown"):
        slower, larger = totals[sizes[1], patients] / totals[sizes[0], patients]
        print(f"Patients {patients}: {slower:.1f}× the time, {larger:.1f}× the memory.")


if __name__ == "__main__":
    main()
