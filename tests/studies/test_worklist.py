"""From a folder to cases, rows and tables."""

import csv
import itertools
import shutil
from dataclasses import replace

import cv2
import nibabel
import numpy as np
import openpyxl
import pytest

from medtl_gui.base.progress import Progress
from medtl_gui.cli.main import run_command
from medtl_gui.imaging.opening import open_scan
from medtl_gui.reports.reading.worklist_table import write_worklist
from medtl_gui.studies.codes import case_code
from medtl_gui.studies.worklist import Worklist, by_cause, score_cases
from medtl_gui.studies.worklist_cases import Case, find_cases
from medtl_gui.studies.worklist_rows import Status, Tally
from tests.imaging.samples import truncate, write_series
from tests.models.made_models import made_model, saved
from tests.reports.readings import CLASSES, PRIVATE, answer, fingerprint, patient_series


def write_picture(path, seed=0, colour=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    shape = (40, 40, 3) if colour else (40, 40)
    cv2.imencode(".png", np.random.default_rng(seed).integers(0, 256, shape, np.uint8))[1].tofile(path)
    return path


@pytest.fixture
def clinic(tmp_path):
    """Five cases that can be scored, and three that cannot."""
    folder = tmp_path / "clinic"
    patient_series(folder, 4)
    nibabel.save(
        nibabel.Nifti1Image(np.random.default_rng(0).random((9, 9, 3), np.float32), np.eye(4)),
        folder / "Smith.nii.gz",
    )
    write_picture(folder / "=cmd() Smith.png")
    write_picture(folder / "Jones/chest.png", 1)
    write_picture(folder / "Jones/photo.png", 2, colour=True)
    for name in ("Brown.png", "White.png"):
        truncate(write_picture(folder / name), 0.1)
    (folder / "Green.zip").write_bytes(b"PK")
    (folder / "notes.txt").write_text("not a scan")
    return folder


def listed(folder, model, **options):
    cases, failures = find_cases([folder], Progress())
    worklist = Worklist.of(model, cases, failures)
    score_cases(model, cases, Progress(), worklist.take, **options)
    return worklist


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def row_for(script, scan, healthy=("normal",)):
    tally = Tally(Case("C-1", "place", ()), CLASSES, healthy)
    tally.opened(scan)
    for at, letter in enumerate(script):
        tally.failed("is damaged.") if letter == "x" else tally.add(answer(letter), (scan.path, at))
    return tally.row()


@pytest.fixture
def scan(tmp_path):
    with open_scan(write_picture(tmp_path / "one.png")) as opened:
        yield opened


@pytest.mark.parametrize(
    ("script", "status", "prediction"),
    [
        ("....", Status.CLEAR, "normal"),
        ("...u", Status.FLAGGED, "ulcer"),
        ("...~", Status.UNCERTAIN, "normal"),
        ("...?", Status.INCONCLUSIVE, "inconclusive"),
        ("." * 40 + "x", Status.INCONCLUSIVE, "inconclusive"),
        ("." * 40 + "?", Status.INCONCLUSIVE, "inconclusive"),
        ("???u", Status.INCONCLUSIVE, "inconclusive"),
        ("????", Status.DECLINED, "unfamiliar"),
    ],
)
def test_one_answer_for_many_images(script, status, prediction, scan):
    row = row_for(script, scan)
    assert (row.status, row.prediction) == (status, prediction)


def test_a_case_is_clear_only_if_every_image_is_and_in_any_order(scan):
    for script in itertools.product(".uU~?x", repeat=3):
        if set(script) != {"x"}:
            row = row_for(script, scan)
            assert (row.status == Status.CLEAR) == (set(script) == {"."})
            assert row.counts == (sum(map(script.count, ".~")), sum(map(script.count, "uU")))
            assert row.status == row_for(script[::-1], scan).status


def test_the_key_image_is_the_strongest_and_no_finding_outvotes_another(scan):
    assert row_for("..u.U.u", scan).key[1] == 4
    assert row_for("...u", scan, healthy=()).status == Status.MIXED


def test_a_row_says_that_its_key_image_is_unusual(scan):
    tally = Tally(Case("C-1", "place", ()), CLASSES, ("normal",))
    tally.opened(scan)
    tally.add(replace(answer("U"), unusual=True), (scan.path, 0))
    assert (tally.row().note, row_for("U", scan).note) == ("Most like ulcer (unusual image).", "")


def test_every_file_is_a_row_or_a_failure_with_its_cause(clinic):
    before = fingerprint(files := sorted(path for path in clinic.rglob("*") if path.is_file()))
    worklist = listed(clinic, made_model())
    assert {row.case.place: row.images for row in worklist.rows} == {
        "=cmd() Smith.png": 1,
        "Jones/chest.png": 1,
        "Jones/photo.png": 1,
        "Okonkwo_Adaeze": 4,
        "Smith.nii.gz": 3,
    }
    causes = [[each.case.place for each in group] for group in by_cause(worklist.unscored).values()]
    assert causes == [["Brown.png", "White.png"], ["Green.zip"]]
    assert fingerprint(files) == before


def test_series_join_only_where_they_are_surely_one_patients(tmp_path):
    def series(folder, patient, uid):
        write_series(
            tmp_path / folder, range(3), PatientID=patient, StudyInstanceUID="1.2", SeriesInstanceUID=uid
        )

    series("a/t1", "H1", "1.2.1")
    series("a/t2", "H1", "1.2.2")
    series("b", "H2", "1.2.3")
    series("c", "ANONYMOUS", "1.2.4")
    series("d", "ANONYMOUS", "1.2.5")
    shutil.copytree(tmp_path / "b", tmp_path / "e")
    cases, _ = find_cases([tmp_path], Progress())
    assert {case.place: len(case.openers) for case in cases} == {"a": 2, "b": 1, "c": 1, "d": 1, "e": 1}
    assert len({case.code for case in cases}) == 5


def test_a_model_for_chosen_slices_is_swept_over_no_volume_unasked(clinic):
    model = made_model(chosen_slices_only=True)
    worklist = listed(clinic, model)
    assert {row.images for row in worklist.rows} == {1}
    assert {case.place for case in worklist.held_back} == {"Okonkwo_Adaeze", "Smith.nii.gz"}
    assert {row.images for row in listed(clinic, model, sweep=True).rows} == {1, 3, 4}


def test_a_code_lasts_but_cannot_be_worked_out_on_another_computer(tmp_path, monkeypatch):
    file = write_picture(tmp_path / "a.png")
    code = case_code(file)
    assert case_code(file) == code
    monkeypatch.setenv("MEDTL_HOME", str(tmp_path / "elsewhere"))
    assert case_code(file) != code


def test_users_text_stays_text_in_both_tables(clinic, tmp_path):
    worklist = listed(clinic, made_model(classes=("normal", "=1+1"), question="@SUM(A1)"))
    for name in ("list.csv", "list.xlsx"):
        write_worklist(worklist, tmp_path / name, identify=True)
    rows = rows_of(tmp_path / "list.csv")
    assert "'=cmd() Smith.png" in [row["file"] for row in rows]
    assert not [cell for row in rows for cell in row.values() if cell.startswith(("=", "@"))]
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "list.xlsx").active for cell in row]
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert {"=cmd() Smith.png", "@SUM(A1)", "Okonkwo Adaeze"} <= {cell.value for cell in cells}


def test_the_command_agrees_with_predict_and_names_nobody_unasked(clinic, tmp_path, capsys):
    model, table, key = str(saved(tmp_path / "m.medtl")), tmp_path / "list.csv", tmp_path / "key.csv"
    command = ["worklist", model, str(clinic), "--out", str(table), "--key", str(key)]
    assert run_command(command) == 0
    printed = capsys.readouterr()
    assert "Not scored, 2: " in printed.err
    shared = table.read_text("utf-8") + printed.out + printed.err
    assert not [word for word in (*PRIVATE, "Smith", "Jones", "Brown", "Green", "clinic") if word in shared]

    files = {row["case"]: row["file"] for row in rows_of(key)}
    rows = {files[row["case"]]: row for row in rows_of(table)}
    assert len(rows) == 8
    assert (rows["Jones/photo.png"]["status"], rows["Jones/photo.png"]["p_normal"]) == ("declined", "")
    assert (
        run_command(["predict", model, str(clinic / "Smith.nii.gz"), "--csv", str(tmp_path / "p.csv")]) == 0
    )
    highest = max(float(row["p_ulcer"]) for row in rows_of(tmp_path / "p.csv"))
    assert float(rows["Smith.nii.gz"]["p_ulcer"]) == pytest.approx(highest, abs=1e-4)

    before = table.read_bytes()
    assert run_command(command) == 1
    assert "exists already" in capsys.readouterr().err
    assert table.read_bytes() == before
