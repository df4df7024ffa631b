import json

import pytest

from medtl_gui.cli.main import run_command
from tests.cohorts.made_up import write_images, write_patients


def test_json_counts_the_readable_images_and_lists_the_problems(tmp_path, capsys):
    write_patients(tmp_path)
    (tmp_path / "ill/I0/broken.png").write_text("not an image")
    assert run_command(["inspect", str(tmp_path), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["classes"], report["patients"]) == ({"ill": 8, "well": 8}, 8)
    assert report["problems"][0]["files"] == ["ill/I0/broken.png"]


def test_the_report_takes_a_sheet_and_settings_and_accepts_one_class(tmp_path, capsys):
    write_images(tmp_path / "data", ["a_1.png", "a_2.png", "b_1.png"])
    (tmp_path / "sheet.tsv").write_text("file\tBefund\na_1\till\na_2\till\nb_1\till\n")
    settings = ["--set", "label_column=Befund", "--set", "patient_pattern={patient}_#"]
    assert (
        run_command(["inspect", str(tmp_path / "data"), "--labels", str(tmp_path / "sheet.tsv"), *settings])
        == 0
    )
    report = capsys.readouterr().out
    assert "3 images of 2 patients in 1 class" in report
    assert "only one class, ill" in report


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ([], "holds no images"),
        (["--set", "colour=red"], "no key called"),
        (["--set", "slices=most"], "middle 10"),
        (["--labels", "absent.csv"], "absent.csv"),
    ],
)
def test_failures_are_one_line(tmp_path, capsys, extra, cause):
    assert run_command(["inspect", str(tmp_path), *extra]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
