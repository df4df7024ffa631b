"""Studies that have been read, for testing whatever hands them on."""

import hashlib
import shutil
import subprocess

import cv2
import numpy as np
import pytest

from medtl_gui.models.answer import Answer
from medtl_gui.studies.scores import Scores
from tests.imaging.samples import write_series

CLASSES = ("normal", "ulcer")
ULCER = {".": 0.05, "u": 0.8, "U": 0.98, "~": 0.45, "?": 0.02}  # `?` is declined
PATIENT = {
    "PatientName": "Okonkwo^Adaeze",
    "PatientID": "H7734219",
    "PatientBirthDate": "19610704",
    "StudyInstanceUID": "1.2.826.0.1.3680043.8.498.1",
}
PRIVATE = ("Okonkwo", "Adaeze", "H7734219", "1961")


def answer(letter):
    chances = np.array([1 - ULCER[letter], ULCER[letter]])
    return Answer(CLASSES, chances, int(chances.argmax()), letter == "?")


def scores_of(script):
    """`x` is unreadable and `_` is not scanned yet."""
    scores = Scores.empty(len(script), CLASSES)
    for at, letter in enumerate(script):
        if letter == "x":
            scores.record_unreadable(at, "is damaged.")
        elif letter != "_":
            scores.record(at, answer(letter), (90, 90, 90))
    return scores


def patient_series(folder, slices, **attributes):
    pixels = np.random.default_rng(0).integers(0, 900, (slices, 32, 32), np.uint16)
    return write_series(folder / "Okonkwo_Adaeze", range(slices), pixels, **PATIENT | attributes)


def moving_frames(count, words="", colour=(255, 255, 255), side=320):
    random = np.random.default_rng(0)
    for _ in range(count):
        frame = cv2.resize(random.integers(40, 220, (6, 6, 3), np.uint8), (side, side))
        yield cv2.putText(frame, words, (8, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.55, colour, 1, cv2.LINE_AA)


def write_frames(path, frames):
    frames = list(frames)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 25, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path


def fingerprint(files):
    return [(hashlib.sha256(file.read_bytes()).digest(), file.stat().st_mtime_ns) for file in files]


def tool(name, *arguments):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    done = subprocess.run([name, *arguments], capture_output=True, encoding="utf-8", errors="replace")
    return done.stdout + done.stderr


def pdf_text(path):
    return " ".join(tool("pdftotext", "-layout", path, "-").split())
