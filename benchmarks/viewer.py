"""The Read tab against its targets, through the real widgets: `python -m benchmarks.viewer`.

Every time runs from the request to the painted pane, with three panes at 1366 x 768 and no model. Both sides
of the SimpleITK comparison have their libraries imported and the files in the system's cache. The generated
inputs (about 1 GB) are made once, in the system's temporary folder.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import psutil
import pydicom
from PySide6.QtCore import QEventLoop

from benchmarks.measuring import SERIES, in_new_process, timed
from medtl_gui.base.files import atomic_path
from medtl_gui.base.memory import share_one_heap
from medtl_gui.ui.app import make_application
from medtl_gui.ui.main_window import MainWindow
from medtl_gui.ui.worker import stop_workers

SCRATCH = Path(tempfile.gettempdir(), "medtl-viewer-benchmark")
VIDEO_FRAMES, VIDEO_SIDE, BITS, BLOCK = 57_000, 336, 16, 20
Row = tuple[str, str, str, bool]


class Driver:
    def __init__(self) -> None:
        share_one_heap()
        self.application, self.window = make_application(), MainWindow()
        self.tab = self.window.read
        self.tab.settings.suggest_model = False
        self.window.resize(1366, 768)
        self.window.show()
        self.until(lambda: self.tab.view)  # as when a user has had a second to choose a scan
        assert self.tab.view is not None
        self.view, self.reader = self.tab.view, self.tab.view.reader

    def close(self) -> None:
        stop_workers(self.window)

    def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self.application.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)

    def painted(self, action: Callable[[], object]) -> float:
        """Seconds from an action until its picture is on the screen."""
        before, start = self.reader.request, time.perf_counter()
        action()
        reader = self.reader
        self.until(lambda: reader.shown and before != reader.shown.request == reader.request)
        self.application.processEvents()
        return time.perf_counter() - start

    def open(self, path: Path) -> float:
        seconds = self.painted(lambda: self.tab.open_paths([path]))
        self.until(lambda: self.reader.settled)
        return seconds

    def rate(self, name: str, action: Callable[[int], object], count: int, target: int) -> Row:
        times = [self.painted(lambda at=at: action(at)) for at in range(count)]  # type: ignore[misc]
        rate, slow = count / sum(times), np.percentile(times, 95)
        return name, f"{rate:.0f} frames/s (95% within {slow * 1e3:.0f} ms)", f"≥ {target}", rate >= target

    def drag(self, at: int) -> None:
        self.view.panes.original.windowed.emit(0.01 if at % 40 < 20 else -0.01, 0.001)


def read_by_simpleitk(folder: Path) -> float:
    from SimpleITK import ImageSeriesReader, ReadImage

    return timed(lambda: ReadImage(ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))))[1]


def measure_series(series: Path) -> list[Row]:
    driver, rows = Driver(), []
    for folder in (series, SCRATCH / "long"):
        pairs = [(read_by_simpleitk(folder), driver.open(folder)) for _ in range(5)]
        theirs, ours = (statistics.median(times) for times in zip(*pairs, strict=True))
        assert driver.reader.scan is not None
        result = f"{ours * 1e3:.0f} ms, {ours / theirs:.2f} of SimpleITK's {theirs * 1e3:.0f} ms"
        rows.append(
            (f"first picture, {driver.reader.scan.frame_count:,} slices", result, "≤ 0.5", ours <= theirs / 2)
        )
    rows.append(driver.rate("scrolling unread slices, 512 × 512", lambda _: driver.reader.step(1), 400, 60))
    rows.append(driver.rate("window/level, 512 × 512", driver.drag, 400, 60))
    driver.open(SCRATCH / "radiograph.dcm")
    rows.append(driver.rate("window/level, 2,000 × 2,000", driver.drag, 120, 30))
    driver.close()
    return rows


def measure_video() -> list[Row]:
    driver = Driver()
    opening = driver.open(SCRATCH / "video.mp4")
    times, exact, memory = [], 0, 0
    for index in np.random.default_rng(0).choice(VIDEO_FRAMES, 500, replace=False).tolist():
        times.append(driver.painted(lambda index=index: driver.reader.go_to(index)))  # type: ignore[misc]
        assert driver.reader.shown and driver.reader.shown.frame
        bits = driver.reader.shown.frame.pixels[BLOCK // 2, BLOCK // 2 :: BLOCK, 1][:BITS] > 127
        exact += index == bits @ 2 ** np.arange(BITS)
        memory = max(memory, psutil.Process().memory_info().rss / 1e6)
    driver.close()
    seeking = f"opens in {opening:.1f} s, seeks in {statistics.median(times) * 1e3:.0f} ms"
    return [
        (
            f"video of {VIDEO_FRAMES:,} frames",
            f"{seeking}; {exact} of {len(times)} exact",
            "all exact",
            exact == len(times),
        ),
        ("its memory, whole process", f"{memory:.0f} MB", "< 500 MB", memory < 500),
    ]


def write_series(folder: Path, count: int, series: Path) -> None:
    slices = [pydicom.dcmread(path) for path in sorted(series.iterdir())]
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        dataset = slices[number % len(slices)]
        dataset.SOPInstanceUID, dataset.InstanceNumber = pydicom.uid.generate_uid(), number + 1
        dataset.ImagePositionPatient = [0, 0, number * 1.5]
        dataset.save_as(folder / f"{number}.dcm")


def make_inputs(series: Path) -> None:
    if not (SCRATCH / "radiograph.dcm").exists():
        files = sorted(series.iterdir())
        write_series(SCRATCH / "long", 10 * len(files), series)
        dataset = pydicom.dcmread(files[len(files) // 2])
        dataset.set_pixel_data(cv2.resize(dataset.pixel_array, (2000, 2000)), "MONOCHROME1", 16)
        dataset.save_as(SCRATCH / "radiograph.dcm")
    if not (SCRATCH / "video.mp4").exists():
        with atomic_path(SCRATCH / "video.mp4") as scratch:
            _write_video(scratch)


def _write_video(path: Path) -> None:
    """A drifting texture with each frame's number along its top."""
    texture = cv2.resize(np.random.default_rng(0).integers(0, 256, (12, 48, 3), np.uint8), (1344, VIDEO_SIDE))
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 30, (VIDEO_SIDE, VIDEO_SIDE))
    for index in range(VIDEO_FRAMES):
        frame = texture[:, index % 1000 :][:, :VIDEO_SIDE].copy()
        frame[:BLOCK, : BITS * BLOCK] = np.repeat(index >> np.arange(BITS) & 1, BLOCK)[:, None] * 255
        writer.write(frame)
    writer.release()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=Path, default=SERIES, help="a folder of 512 x 512 DICOM slices")
    series = parser.parse_args().series
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.environ["MEDTL_HOME"] = str(SCRATCH / "home")
    make_inputs(series)
    print("| measure | result | target | met |\n|---|---|---|---|")
    for name, result, target, met in in_new_process(measure_series, series) + in_new_process(measure_video):
        print(f"| {name} | {result} | {target} | {'yes' if met else 'NO'} |")


if __name__ == "__main__":
    main()
