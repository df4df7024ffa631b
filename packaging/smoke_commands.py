"""The smoke test's checks of the command line. Each returns what it found, in a few words."""

import csv
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import openpyxl
import pydicom
from PIL import Image

from edition import ROOT, VERSION
from medtl_gui.base.progress import Progress
from medtl_gui.experiments.practice import make_practice_set
from medtl_gui.experiments.recipe_files import BUILT_IN, load_recipe
from medtl_gui.learning.download import stored_weights
from medtl_gui.models.engine import MANY
from smoke_sandbox import Sandbox, expect

STARTERS = ("capsule", "brain-tumour-type")
_RUN_SOURCE = (
    f"import runpy, sys; sys.path.insert(0, {str(ROOT)!r}); runpy.run_module('medtl_gui', {{}}, '__main__')"
)
SOURCE = [sys.executable, "-c", _RUN_SOURCE]
TOLERANCE = 0.02  # of a probability: builds of PyTorch round bfloat16 differently
_VIDEO_FRAMES, _SLICES = MANY + 10, 6
_SMALL = {
    "standard": "epochs=1 image_size=64",
    "quick": "image_size=64",
    "wang-2019": "epochs=1 runs=1 augmentation_share=0.003",
    "nayyar-2021": "epochs=1 generations=2 population=4 classifier_folds=2",
}


def make_inputs(folder: Path) -> None:
    """A labelled set of drawn images, and a video and a DICOM series of them."""
    make_practice_set(folder / "data", Progress(), patients=6, images=2)
    frames = [cv2.imread(str(path)) for path in sorted(folder.glob("data/*capsule*/*.jpg"))]
    video = cv2.VideoWriter(str(folder / "video.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 5, (256, 256))
    for index in range(_VIDEO_FRAMES):
        video.write(frames[index % len(frames)])
    video.release()
    (folder / "series").mkdir()
    shared = {f"{level}InstanceUID": pydicom.uid.generate_uid() for level in ("Study", "Series")}
    shared |= {"SOPClassUID": pydicom.uid.MRImageStorage, "Modality": "MR", "PatientID": "drawn"}
    shared |= {"PixelSpacing": [1, 1], "ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}
    for index, path in enumerate(sorted(folder.glob("data/*brain*/*.jpg"))[:: 24 // _SLICES]):
        dataset = pydicom.Dataset()
        dataset.update(shared | {"ImagePositionPatient": [0, 0, index], "InstanceNumber": index + 1})
        dataset.set_pixel_data(np.asarray(Image.open(path).convert("L")), "MONOCHROME2", 8)
        dataset.save_as(folder / "series" / f"{index}.dcm", enforce_file_format=True)


def rows(table: Path) -> list[dict[str, str]]:
    with table.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def version(box: Sandbox) -> str:
    said = box.run("--version").strip()
    expect(said == f"MedTL {VERSION}", f"It calls itself {said}.")
    return said


def formats(box: Sandbox) -> str:
    samples = rows(box.folder / "formats" / "expected.csv")
    for sample in samples:
        box.run("render", Path("formats", sample["path"]), "--out", Path("rendered", sample["expected_png"]))
        ours, theirs = (
            np.asarray(Image.open(box.folder / name / sample["expected_png"]), int)
            for name in ("rendered", "formats")
        )
        expect(ours.shape == theirs.shape, f"{sample['path']} is {ours.shape}, not {theirs.shape}.")
        gap = abs(ours - theirs)
        expect(gap.max() <= 3 and gap.mean() < 1, f"{sample['path']} is up to {gap.max()} levels out.")
    return f"{len(samples)} files match their expected pictures"


def training(box: Sandbox, recipe: str) -> str:
    changes = _SMALL[recipe].split()
    if load_recipe(recipe).backbone == "alexnet":
        changes += ["setting=C", *(f"weights={path.name}" for path in box.folder.glob("alexnet*"))]
    box.run("train", "data", "--out", recipe, "--recipe", recipe, *(f"--set={each}" for each in changes))
    tested = [row for row in rows(box.folder / recipe / "predictions.csv") if row["part"] == "test"]
    expect(tested and (box.folder / recipe / "model.medtl").is_file(), "It left no model or no test rows.")
    return f"{sum(row['label'] == row['prediction'] for row in tested)} of {len(tested)} test images right"


def official_alexnet(box: Sandbox) -> str:
    done = box.attempt("train", "data", "--out", "unused", "--recipe", "wang-2019", "--dry-run")
    if any(box.installed.rglob(stored_weights("alexnet").name)):
        expect(done.returncode == 0, done.stderr)
        return "bundled"
    expect(done.returncode and "weights=FILE" in done.stderr, f"It did not ask for the file:\n{done.stderr}")
    return "not bundled, so it asks for the file"


def same_as_source(box: Sandbox, model: object, scans: list[object]) -> str:
    arguments = ["predict", model, *scans, "--csv"]
    box.run(*arguments, "built.csv")
    command, environment = [*SOURCE, *map(str, arguments), "source.csv"], box.outside_environment()
    done = subprocess.run(command, cwd=box.folder, env=environment, capture_output=True, text=True)
    expect(done.returncode == 0, f"The source could not predict:\n{done.stderr}")
    built, source = rows(box.folder / "built.csv"), rows(box.folder / "source.csv")
    expect(built and len(built) == len(source), f"{len(built)} rows, and the source has {len(source)}.")
    pairs = zip(built, source, strict=True)
    gap = max(abs(float(a[key]) - float(b[key])) for a, b in pairs for key in b if key.startswith("p_"))
    expect(gap <= TOLERANCE, f"Probabilities differ from the source's by up to {gap:.3f}.")
    return f"{len(built)} frames within {gap:.4f} of the source's probabilities"


def video_scan(box: Sandbox) -> str:
    box.run("scan", STARTERS[0], "video.avi", "--csv", "scan.csv", "--pdf", "video.pdf")
    count = len(rows(box.folder / "scan.csv"))
    expect(count == _VIDEO_FRAMES, f"{count} of {_VIDEO_FRAMES} frames were scored.")
    expect(any(box.medtl_home.glob("graphs/*")), "OpenVINO did not run, so scans would be slow.")
    return f"{count} frames through OpenVINO, and a study PDF of {_pages(box.folder / 'video.pdf')}"


def run_report(box: Sandbox) -> str:
    box.run("report", BUILT_IN[-1], "--out", "run.pdf")
    return _pages(box.folder / "run.pdf")


def dicom_export(box: Sandbox) -> str:
    box.run("scan", "quick", "series", "--dicom", "export")
    written = [pydicom.dcmread(path) for path in (box.folder / "export").rglob("*") if path.is_file()]
    study = pydicom.dcmread(box.folder / "series" / "0.dcm").StudyInstanceUID
    expect(all(each.StudyInstanceUID == study for each in written), "The export is in another study.")
    captures = [each.pixel_array for each in written if "Secondary Capture" in each.SOPClassUID.name]
    reports = [each for each in written if each.Modality == "SR"]
    expect(captures and reports, f"{len(captures)} Secondary Captures and {len(reports)} Structured Reports.")
    return f"{len(captures)} Secondary Capture, {len(reports)} Structured Report"


def worklist(box: Sandbox) -> str:
    box.run("worklist", "quick", "series", "video.avi", "--out", "list.xlsx", "--key", "key.csv")
    box.run("worklist", "quick", "series", "video.avi", "--out", "list.csv")
    cases = [next(iter(row.values())) for row in rows(box.folder / "list.csv")]
    sheet = openpyxl.load_workbook(box.folder / "list.xlsx").worksheets[0]
    cells = {cell for row in sheet.values for cell in row}
    expect(len(cases) == 2 and cells.issuperset(cases), f"The tables do not both list two cases: {cases}.")
    return "the same two cases as CSV and XLSX"


def _pages(pdf: Path) -> str:
    content = pdf.read_bytes()
    count = content.count(b"/Type /Page ")
    expect(count and content.rstrip().endswith(b"%%EOF"), f"{pdf.name} is not a whole PDF.")
    return f"{count} page{'s' * (count > 1)}"
