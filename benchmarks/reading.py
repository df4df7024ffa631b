"""The viewer during a study scan, through the real window: `python -m benchmarks.reading [--frames N]`.

The video's frames are shuffled, so that hardly any merge and the findings run to tens of thousands: far more
than a real study has. All the while a reader scrolls, goes to the next finding and confirms it.
"""

import argparse
import os
import tempfile
import time
from collections import defaultdict
from itertools import cycle
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest

from benchmarks.measuring import in_new_process
from benchmarks.window import Stalls, until
from medtl_gui.base.memory import share_one_heap
from medtl_gui.models.library import find_model
from medtl_gui.ui.app import make_application
from medtl_gui.ui.main_window import MainWindow

KEYS = [*[Qt.Key.Key_Right] * 15, Qt.Key.Key_N, None, None, Qt.Key.Key_Y, None]  # ten a second


def make_video(path: Path, frames: int) -> Path:
    """In a process of its own, so that the window imports torch as it does for a user."""
    from benchmarks import study

    return study.make_video(path, frames)


def seconds_until(action, done) -> float:
    start = time.perf_counter()
    action()
    until(done)
    return time.perf_counter() - start


def measure(window: MainWindow, video: Path, model: Path) -> None:
    window.open_paths([video, model])
    until(lambda: window.read.view and window.read.view.reader.shown and window.read.view.reader.shown.answer)
    view = window.read.view
    reader, tools, session = view.reader, view.study_tools, view.study_tools.session
    keys, pressed, waits = cycle(KEYS), [], defaultdict(list)

    def press() -> None:
        if key := next(keys):
            before, start = reader.request.index, time.perf_counter()
            QTest.keyClick(view.panes.original, key)
            if reader.request.index != before:
                pressed.append((key, reader.request.index, start))

    def note_picture() -> None:
        if reader.shown and (at := [each[1] for each in pressed]).count(reader.shown.request.index):
            for _ in range(at.index(reader.shown.request.index) + 1):
                key, _, start = pressed.pop(0)
                waits[key].append(time.perf_counter() - start)

    hand = QTimer(interval=100)
    hand.timeout.connect(press)
    reader.changed.connect(note_picture)
    stalls = Stalls(lambda: f"at frame {session.overview.scores.done:,}" if session.overview else "starting")
    first = seconds_until(view.frame_bar.scan.click, lambda: session.overview or not session.scanning)
    whole = first + seconds_until(hand.start, lambda: not session.scanning)
    hand.stop()
    assert session.overview.scores.complete
    gaps = sorted(stalls.gaps, reverse=True)
    print(f"| first results; all {len(session.overview.scores):,} frames | {first:.1f} s; {whole:.0f} s | |")
    print(f"| findings; decisions made | {len(session.overview.findings):,}; {len(session.decisions):,} | |")
    for name, starting in (("as the scan starts", True), ("during the scan", False)):
        worst = [f"{gap * 1e3:.0f} ms" for gap, stage in gaps if (stage == "starting") == starting][:3]
        print(f"| longest stalls {name} | {', '.join(worst)} | 100 ms |")
    for name, key in (("image", Qt.Key.Key_Right), ("finding", Qt.Key.Key_N)):
        usual, slow = np.percentile(waits[key], (50, 95)) * 1e3
        print(f"| next {name}, during the scan | {usual:.0f} ms; 95% within {slow:.0f} ms | |")
    until(lambda: session.settled and reader.settled)
    times = []
    for _ in range(20):
        start = time.perf_counter()
        session.changed.emit()
        tools.timeline.resize(tools.timeline.width() ^ 1, tools.timeline.height())
        window.repaint()
        times.append(time.perf_counter() - start)
    print(f"| listing and drawing it all afresh | {np.median(times) * 1e3:.0f} ms | |")
    before = session.overview
    again = seconds_until(lambda: window.open_paths([video]), lambda: session.overview not in (None, before))
    print(f"| reopening, until its findings are listed | {again:.1f} s | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=57_000)
    parser.add_argument("--model", default="capsule")
    options = parser.parse_args()
    model = find_model(options.model)
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MEDTL_HOME"] = str(Path(scratch, "home"))
        video = in_new_process(make_video, Path(scratch, "study.mp4"), options.frames)
        share_one_heap()
        application, window = make_application(), MainWindow()
        window.resize(1366, 768)
        window.show()
        window.activateWindow()
        application.processEvents()
        print("| measure | result | target |\n|---|---|---|")
        measure(window, video, model)
        window.close()


if __name__ == "__main__":
    main()
