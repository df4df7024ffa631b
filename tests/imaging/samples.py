"""Small scans written for a test, and the sample formats with their expected pictures."""

import csv
import threading
from types import SimpleNamespace

import cv2
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid

from medtl_gui.models.answer import Answer
from tests.conftest import SHARED

AXIAL = [1, 0, 0, 0, 1, 0]
_LISTING = SHARED / "formats/expected.csv"
_SAMPLES = (
    list(csv.DictReader(_LISTING.read_text("utf-8").splitlines())) if _LISTING.exists() else [{"path": ""}]
)
every_format = pytest.mark.parametrize("sample", _SAMPLES, ids=lambda row: row["path"].removeprefix("files/"))


def assert_expected(picture, sample):
    expected = np.asarray(Image.open(SHARED / "formats" / sample["expected_png"]))
    assert picture.shape == expected.shape
    difference = abs(picture.astype(int) - expected)
    assert difference.max() <= 3
    assert difference.mean() < 1


def dicom(pixels, photometric="MONOCHROME2", bits=None, **attributes):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID, dataset.SeriesInstanceUID, dataset.Modality = uid.MRImageStorage, "1.2.3", "MR"
    dataset.set_pixel_data(pixels, photometric, bits or 8 * pixels.itemsize)
    dataset.update(attributes)
    return dataset


def save(dataset, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def write_series(folder, depths, pixels=None, orientation=AXIAL, name="{}.dcm", shear=0, **attributes):
    """Slice n holds the value n + 1 unless `pixels` says otherwise. `shear`: mm backwards per mm of depth."""
    normal = np.cross(orientation[:3], orientation[3:])
    attributes = {"PixelSpacing": [1, 1], "ImageOrientationPatient": orientation} | attributes
    for at, depth in enumerate(depths):
        origin = normal * depth + np.multiply(orientation[3:], shear * depth)
        values = np.full((16, 12), at + 1, np.uint16) if pixels is None else np.ascontiguousarray(pixels[at])
        dataset = dicom(
            values, InstanceNumber=at + 1, ImagePositionPatient=origin.round(4).tolist(), **attributes
        )
        save(dataset, folder / name.format(at))
    return folder


def write_video(path, count, codec="mp4v"):
    """Each frame's number is burned in as the sample videos' is."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 25, (320, 48))
    for index in range(count):
        frame = np.full((48, 320, 3), index, np.uint8)
        frame[:24] = np.repeat(index >> np.arange(8) & 1, 40)[:, None] * 255
        writer.write(frame)
    writer.release()
    return path


def burned_number(frame):
    return int((frame.pixels[12, 20::40, 1] > 127) @ 2 ** np.arange(8))


def truncate(path, share=0.6):
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * share)])
    return path


class FakeModel:
    """Heat in the top left for "lesion", weak heat in the bottom right for "clear". It can be held up."""

    name, question, classes = "fake", "Lesion or clear?", ("clear", "lesion")

    def __init__(self, chance=0.9, unfamiliar=False, synthetic=False, chosen_slices_only=False):
        self.chance, self.unfamiliar, self.synthetic = chance, unfamiliar, synthetic
        self.card = SimpleNamespace(
            classes=self.classes,
            healthy_classes=("clear",),
            cautions=[],
            chosen_slices_only=chosen_slices_only,
            synthetic=synthetic,
        )
        self.seen = []
        self.may_answer = threading.Event()
        self.may_answer.set()

    def explain(self, frame):
        self.seen.append(frame.pixels)
        assert self.may_answer.wait(10)
        heat = np.zeros((2, 56, 56), np.float32)
        heat[1, :28, :28], heat[0, 28:, 28:] = 1, 0.3
        heat[0, 0, 0] = frame.pixels.flat[0] / 1000  # tells which frame this answers
        chances = np.array([1 - self.chance, self.chance])
        return Answer(self.classes, chances, int(chances.argmax()), self.unfamiliar, heat)
