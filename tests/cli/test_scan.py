import csv

import numpy as np
import pytest

from medtl_gui.cli.main import run_command
from medtl_gui.studies.wording import ORDERS_THE_READING
from tests.models.lively import PASSED, lively_file, write_study


def medtl(*arguments):
    return run_command(list(map(str, arguments)))


def table(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def model(tmp_path):
    lively_file(tmp_path / "m.medtl", PASSED)
    return tmp_path / "m.medtl"


def test_scan_and_predict_give_a_frame_the_same_answer(model, tmp_path, capsys):
    video = write_study(tmp_path / "a.avi", 200)
    assert medtl("scan", model, video, "--csv", tmp_path / "new" / "scan.csv") == 0
    assert ORDERS_THE_READING in capsys.readouterr().out
    assert medtl("predict", model, video, "--csv", tmp_path / "predict.csv") == 0
    scanned, predicted = table(tmp_path / "new" / "scan.csv"), table(tmp_path / "predict.csv")
    assert {row["prediction"] for row in scanned} == {"normal", "ulcer", "unfamiliar"}
    assert (scanned[5]["unfamiliar"], scanned[50]["seconds"]) == ("1", "2.0")
    for column in ("frame", "prediction", "unfamiliar"):
        assert [row[column] for row in scanned] == [row[column] for row in predicted]
    chances = [[float(row["p_ulcer"]) for row in rows] for rows in (scanned, predicted)]
    np.testing.assert_allclose(*chances, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("absent.avi", [], "is missing"),
        ("a.avi", ["--csv", "kept.csv"], "--replace"),
        ("a.avi", ["--frame", "8"], "has no frame 8"),
        ("a.avi", ["--dicom", "out"], "is not DICOM"),
    ],
)
def test_refusals_come_before_the_scan(
    name, options, cause, model, tmp_path, medtl_home, capsys, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write_study(tmp_path / "a.avi", 8)
    (tmp_path / "kept.csv").write_text("kept")
    assert medtl("scan", model, name, *options) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert (tmp_path / "kept.csv").read_text() == "kept"
    assert not (medtl_home / "studies").exists()


def test_one_frame_can_be_asked_about_alone(model, tmp_path, capsys):
    video = write_study(tmp_path / "a.avi", 8)
    assert medtl("scan", model, video, "--frame", 3, "--csv", tmp_path / "one.csv") == 0
    assert "7 of 8 images have not been put to the model" in capsys.readouterr().out
    assert medtl("scan", model, video, "--csv", tmp_path / "all.csv") == 0
    (alone,), among = table(tmp_path / "one.csv"), table(tmp_path / "all.csv")[3]
    assert (alone["frame"], alone["prediction"]) == ("3", among["prediction"])
