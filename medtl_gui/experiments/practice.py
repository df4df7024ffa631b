"""Drawn images to try MedTL on when there are no real ones at hand."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from medtl_gui.base.files import atomic_path
from medtl_gui.base.progress import Progress
from medtl_gui.base.tables import write_csv
from medtl_gui.cohorts.cohort import Cohort

CLASSES = (
    "synthetic brain, clear",
    "synthetic brain, lesion",
    "synthetic capsule, clear",
    "synthetic capsule, lesion",
)
RECIPE_CHANGES = {
    "name": "practice",
    "question": "Which kind of drawn practice image is this?",
    "effort": "low",
    "epochs": 6,
    "batch_size": 16,
    "image_size": 160,
    "test_share": 0.25,
}
_SIDE = 256
_SOURCE = "MedTL synthetic"


def is_practice(cohort: Cohort) -> bool:
    return any(sample.columns.get("source") == _SOURCE for sample in cohort.samples)


def make_practice_set(folder: Path, progress: Progress, patients: int = 24, images: int = 4) -> None:
    """`patients` in each class with `images` each, the same every time, and labels.csv."""
    rows = []
    for number, label in enumerate(CLASSES):
        draw = _brain if "brain" in label else _capsule
        for patient in range(number * patients, (number + 1) * patients):
            progress.step("Drawing practice images", patient, len(CLASSES) * patients)
            for index in range(images):
                picture = draw(np.random.default_rng([patient, index]), "lesion" in label)
                picture = (picture.clip(0, 1) * 255).astype(np.uint8)
                cv2.putText(picture, "SYNTHETIC", (3, _SIDE - 5), cv2.FONT_HERSHEY_SIMPLEX, 0.35, (170,) * 3)
                file = f"{label.replace(', ', '-').replace(' ', '-')}/synthetic-{patient:03}-{index}.jpg"
                with atomic_path(folder / file) as scratch:
                    Image.fromarray(picture).save(scratch, quality=92)
                rows.append((file, label, f"synthetic-{patient:03}", _SOURCE))
    write_csv(folder / "labels.csv", ("file", "label", "patient", "source"), rows)


def _brain(random: np.random.Generator, lesion: bool) -> np.ndarray:
    radius = _distance(0, 0, random.uniform(0.62, 0.74), random.uniform(0.8, 0.9))
    folds = np.exp(-((4 * _noise(random, 22)) ** 2)) * radius.clip(0, 1) ** 2
    tissue = 0.45 + 0.05 * _noise(random, 8) - 0.25 * folds
    gap, length = random.uniform(0.06, 0.1), random.uniform(0.15, 0.28)
    for side in (-gap, gap):
        tissue -= 0.3 * _inside(_distance(side, -0.05, 0.05, length), 4)
    if lesion:
        tissue += (0.9 + 0.06 * _noise(random, 30) - tissue) * _blob(random, 0.42, 0.1, 0.17)
    scalp = 0.85 * (_inside(radius, 60) - _inside(radius / 0.95, 60))
    return tissue * _inside(radius / 0.89, 60) + scalp + random.normal(0, 0.012, radius.shape)


def _capsule(random: np.random.Generator, lesion: bool) -> np.ndarray:
    x, y = random.uniform(-0.5, 0.5, 2)
    lumen = _distance(x, y, *random.uniform(0.25, 0.5, 2)) + 0.25 * _noise(random, 6)
    light = (1 - 0.75 * np.exp(-(lumen**2))) * (0.9 + 0.07 * np.sin(5 * lumen) + 0.03 * _noise(random, 70))
    picture = light[..., None] * (np.array([0.88, 0.56, 0.38]) + random.uniform(-0.06, 0.06, 3))
    if lesion:
        picture += (np.array([0.62, 0.07, 0.07]) - picture) * _blob(random, 0.55, 0.15, 0.26)[..., None]
    return picture * _inside(_distance(0, 0, 1, 1), 80)[..., None]


def _blob(random: np.random.Generator, reach: float, least: float, most: float) -> np.ndarray:
    angle, away = random.uniform(0, 2 * np.pi), random.uniform(0.5, 1) * reach
    distance = _distance(away * np.cos(angle), away * np.sin(angle), *random.uniform(least, most, 2))
    return _inside(distance + 0.15 * _noise(random, 16), 8)


def _distance(x: float, y: float, width: float, height: float) -> np.ndarray:
    """1 on the ellipse with this centre and these half-axes, where the picture spans -1 to 1."""
    axis = np.linspace(-1, 1, _SIDE, dtype=np.float32)
    return np.hypot((axis - float(x)) / float(width), (axis[:, None] - float(y)) / float(height))


def _inside(distance: np.ndarray, sharpness: float) -> np.ndarray:
    return ((1 - distance) * sharpness).clip(0, 1)


def _noise(random: np.random.Generator, cells: int) -> np.ndarray:
    coarse = random.normal(0, 0.6, (cells, cells)).astype(np.float32)
    return cv2.resize(coarse, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC)
