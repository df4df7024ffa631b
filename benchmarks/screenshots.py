"""Retakes the manual's pictures in the real window: `python -m benchmarks.screenshots RUN`.

RUN is a finished run on the shared brain data. Of the capsule frames, only SEE-AI's are shown: their terms
allow it.
"""

import argparse
import os
import shutil
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import cv2
from PIL import Image
from PySide6.QtWidgets import QMessageBox

from benchmarks.measuring import SHARED, sheet
from benchmarks.window import until
from medtl_gui.base.paths import manual
from medtl_gui.models.library import find_model
from medtl_gui.ui.app import make_application
from medtl_gui.ui.main_window import RESULTS, TRAIN, WORKLIST, MainWindow
from medtl_gui.ui.worker import Worker

DATA = SHARED / "data"
SIZE = (1180, 700)
QUIET = 1  # seconds without a job, as one may start the next from a timer


def settle(window):
    busy_at = time.monotonic()

    def quiet():
        nonlocal busy_at
        if any(worker.busy for worker in window.findChildren(Worker)):
            busy_at = time.monotonic()
        return time.monotonic() > busy_at + QUIET

    until(quiet)
    errors = [box.text() for box in window.findChildren(QMessageBox) if box.isVisible()]
    assert not errors, errors


def save(window, name):
    settle(window)
    picture = Image.fromqpixmap(window.grab()).convert("RGB")
    target = manual("pictures", f"{name}.png")
    target.parent.mkdir(exist_ok=True)
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=2).save(target, optimize=True)
    print(f"{target.name}: {target.stat().st_size >> 10} kB")


def capsule_frames():
    frames = {}
    for row in sheet(DATA / "capsule" / "labels.csv"):
        if row["source"] == "see-ai":
            frames.setdefault(row["label"], []).append(DATA / "capsule" / row["file"])
    return frames


def read(window, run):
    tested = [row for row in sheet(run / "predictions.csv") if row["part"] == "test"]
    files = [row["file"] for row in tested if row["label"] == "meningioma"]
    window.open_paths([find_model("brain-tumour-type"), DATA / "brain" / files[len(files) // 2]])
    settle(window)
    window.read.view.tools.series.click()
    save(window, "read")


def study(window):
    """A stand-in for a recording: stretches of normal frames, with a few lesions between them."""
    frames, video = capsule_frames(), Path("recording.mp4")
    normal = frames.pop("normal")
    writer = cv2.VideoWriter(str(video), cv2.VideoWriter.fourcc(*"mp4v"), 2, (224, 224))
    for stretch, lesions in enumerate([*frames.values()] * 2):
        for file in [*normal[stretch * 30 :][:30], *lesions[stretch * 9 :][:2]]:
            for _ in range(4):
                writer.write(cv2.imread(str(file)))
    writer.release()
    window.open_paths([find_model("capsule"), video])
    settle(window)
    view = window.read.view
    view.tools.panes["Enhanced"].click()
    view.frame_bar.scan.click()
    settle(window)
    view.study_tools.findings.next.click()
    save(window, "study")


def worklist(window):
    folder = Path("screening")
    folder.mkdir()
    files = sorted(file for files in capsule_frames().values() for file in files[40:400:60])
    for number, file in enumerate(sorted(files, key=lambda file: file.name), 1):
        shutil.copyfile(file, folder / f"case-{number:02}.jpg")
    window.tabs.setCurrentIndex(WORKLIST)
    window.worklist.open_paths([find_model("capsule"), folder])
    save(window, "worklist")


def library(window):
    dialog = window.show_library()
    dialog.refresh(find_model("brain-tumour-type"))
    save(dialog, "library")
    dialog.reject()


def train(window):
    Path("brain").symlink_to(DATA / "brain")
    window.tabs.setCurrentIndex(TRAIN)
    wizard = window.train.wizard
    wizard.data.set_folder("brain")
    save(window, "data")


def results(window, run):
    window.tabs.setCurrentIndex(RESULTS)
    window.results.open_run(run)
    save(window, "results")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, metavar="RUN")
    run = parser.parse_args().run.resolve()
    # A home of its own and short relative paths, so that nothing of this computer shows.
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ |= {"MEDTL_HOME": str(Path(scratch, "home")), "QT_QPA_PLATFORM": "offscreen"}
        _application, window = make_application(), MainWindow()
        window.resize(*SIZE)
        window.show()
        read(window, run)
        study(window)
        worklist(window)
        library(window)
        train(window)
        results(window, run)
        window.close()


if __name__ == "__main__":
    main()
