import shutil

import numpy as np
import pytest

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.imaging.opening import open_scan
from medtl_gui.imaging.preprocessing import Preparation
from medtl_gui.models.card import read_card
from medtl_gui.studies.decisions import Decision, judged_frames
from medtl_gui.studies.review import Review
from medtl_gui.studies.reviewed_cohort import export_cohort, patient_of
from medtl_gui.studies.store import study_key
from tests.imaging.samples import write_series, write_video
from tests.reports.readings import moving_frames, write_frames
from tests.training import rows_of, run_training, write_sheet


def export(path, labels, folder, typed="", identify=False):
    with open_scan(path) as scan:
        patient, study = patient_of(scan, typed, Progress()), study_key(scan, Progress())
        return export_cohort(scan, study, labels, patient, folder, Progress(), identify)


def series(folder, seed=0, **attributes):
    pixels = np.random.default_rng(seed).integers(900, 3000, (4, 40, 60), np.uint16)
    return write_series(folder, range(4), pixels, name="Smith{}.dcm", **attributes)


def test_only_frames_that_the_reader_saw_and_named_are_labelled(tmp_path):
    review = Review(tmp_path)
    review.confirm(Decision(5, 0, 9, "polyp", on_finding=True), seen=7)
    review.dismiss(Decision.of_frame(20, "polyp"))
    review.correct(Decision.of_frame(30, "polyp"), "ulcer")
    review.note(Decision.of_frame(40, "polyp"), "look again")
    assert judged_frames(review.decisions) == {7: "polyp", 30: "ulcer"}
    assert judged_frames(review.decisions, "normal") == {7: "polyp", 20: "normal", 30: "ulcer"}
    review.dismiss(Decision.of_frame(7, "polyp"))
    assert judged_frames(review.decisions) == {30: "ulcer"}


@pytest.mark.parametrize(
    "attributes",
    [
        None,
        {},
        {"PhotometricInterpretation": "MONOCHROME1"},
        {"RescaleSlope": 1, "RescaleIntercept": -1024},
        {"RescaleSlope": 0.37, "RescaleIntercept": 0, "PixelSpacing": [2, 1]},
    ],
)
def test_a_network_sees_an_exported_picture_as_it_saw_the_frame(attributes, tmp_path):
    path = write_video(tmp_path / "a.mp4", 4) if attributes is None else series(tmp_path / "a", **attributes)
    export(path, {2: "cyst"}, folder := tmp_path / "out")
    [row] = rows_of(folder / "labels.csv")
    with open_scan(path) as scan, open_scan(folder / row["file"]) as exported:
        np.testing.assert_array_equal(
            *(Preparation(64).picture(f) for f in (scan.frame(2), exported.frame(0)))
        )


def test_no_patient_detail_leaves_unless_asked_for(tmp_path):
    path, folder = series(tmp_path / "Smith", PatientName="Smith^Ann", PatientID="ID4711"), tmp_path / "out"

    def leaks():
        files = [each for each in folder.rglob("*") if each.is_file()]
        held = b"".join(bytes(each.relative_to(folder)) + each.read_bytes() for each in files).lower()
        return [secret for secret in (b"smith", b"id4711", b"typed99") if secret in held]

    export(path, {0: "cyst"}, folder, "typed99")
    assert not leaks()
    export(path, {0: "cyst"}, folder, identify=True)
    assert leaks() == [b"smith", b"id4711"]
    export(path, {0: "cyst"}, folder)
    assert not leaks()


def test_frames_with_a_recorders_writing_leave_only_when_asked_for(tmp_path):
    video, folder = write_frames(tmp_path / "a.mp4", moving_frames(8, "OKONKWO A.")), tmp_path / "out"
    with pytest.raises(MedTLError, match="may be written in these images"):
        export(video, {0: "cyst"}, folder)
    assert not folder.exists()
    assert export(video, {0: "cyst"}, folder, identify=True).written == 1


def test_studies_of_one_patient_share_a_code(tmp_path):
    folder = tmp_path / "out"
    export(series(tmp_path / "a", 1, PatientID="ID4711"), {0: "cyst"}, folder)
    export(series(tmp_path / "b", 2, PatientID="ID4711"), {0: "cyst"}, folder)
    export(write_video(tmp_path / "c.mp4", 3), {0: "cyst"}, folder, typed=" id4711 ")
    assert export(write_video(tmp_path / "d.mp4", 4), {0: "cyst"}, folder).patients == {"cyst": 2}


def test_exporting_again_follows_the_reader_and_keeps_the_rest(tmp_path):
    folder, path = tmp_path / "out", series(tmp_path / "a")
    export(series(tmp_path / "b", 1), {0: "clear"}, folder)
    export(path, {0: "cyst", 1: "cyst"}, folder)
    write_sheet(folder / "labels.csv", [row | {"site": "Leeds"} for row in rows_of(folder / "labels.csv")])
    done = export(path, {1: "mass", 3: "cyst"}, folder)
    rows = rows_of(folder / "labels.csv")
    assert (done.written, done.withdrawn) == (2, 1)
    assert [(row["label"], row["site"]) for row in rows] == [
        ("clear", "Leeds"),
        ("mass", "Leeds"),
        ("cyst", ""),
    ]
    assert {folder / row["file"] for row in rows} == set(folder.glob("*/*"))


def test_a_folder_of_other_work_is_left_alone(tmp_path):
    (tmp_path / "labels.csv").write_text("mine")
    with pytest.raises(MedTLError, match="holds other files"):
        export(series(tmp_path / "a"), {0: "cyst"}, tmp_path)
    assert (tmp_path / "labels.csv").read_text() == "mine"


def test_a_model_is_trained_on_the_export_and_split_by_patient(drawn, small, tmp_path):
    first, second = (
        sorted(drawn / row["file"] for row in rows_of(drawn / "labels.csv") if row["label"] == name)
        for name in sorted({row["label"] for row in rows_of(drawn / "labels.csv")})[:2]
    )
    for patient in range(4):
        (study := tmp_path / f"study {patient}").mkdir()
        for number, file in enumerate((first[2 * patient], second[2 * patient])):
            shutil.copy(file, study / f"{number}{file.suffix}")
        export(study, {0: "cyst", 1: "mass, “large”"}, tmp_path / "out")
    run_training(tmp_path / "out", tmp_path / "run", "quick", small)
    rows = rows_of(tmp_path / "run/predictions.csv")
    assert len(rows) == 8 and len({(row["patient"], row["part"]) for row in rows}) == 4
    assert set(read_card(tmp_path / "run/model.medtl").classes) == {"cyst", "mass, “large”"}
