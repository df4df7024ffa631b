import json
import shutil
import subprocess
import sys

import pytest
from PIL import Image

from medtl_gui.cli.main import run_command
from tests.training import rows_of


def medtl(*arguments):
    return run_command([str(argument) for argument in arguments])


def settings(keys):
    return [f"--set={key}={value}" for key, value in keys.items()]


def test_training_on_pictures_needs_neither_qt_nor_dicom(drawn, small, tmp_path):
    program = (
        "import sys; from medtl_gui.__main__ import main; status = main();"
        "sys.exit(status or ' '.join({'PySide6', 'pydicom', 'nibabel'} & set(sys.modules)) or 0)"
    )
    out = tmp_path / "new" / "run"
    arguments = ["train", drawn, "--out", out, *settings(small | {"epochs": 1})]
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.index("Estimated time") < done.stdout.index("Balanced accuracy")
    assert list(rows_of(out / "predictions.csv")[0])[:6] == [
        "run",
        "file",
        "patient",
        "part",
        "label",
        "prediction",
    ]
    assert json.loads((out / "results.json").read_text(encoding="utf-8"))["format"] == 1
    assert medtl("report", out, "--out", tmp_path / "report.pdf") == 0


def test_predict_writes_a_row_per_frame_with_paths_as_given(drawn, drawn_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(drawn / "synthetic-capsule-lesion", "scans/deep")
    Image.new("L", (80, 60)).save("blank.tif", save_all=True, append_images=[Image.new("L", (80, 60))])
    assert medtl("predict", drawn_model, "./scans", "blank.tif", "--csv", "out/p.csv", "--locate") == 0
    rows = rows_of(tmp_path / "out/p.csv")
    assert len(rows) == 18
    assert rows[0]["file"].startswith("./scans")
    assert [(r["frame"], r["prediction"], r["unfamiliar"]) for r in rows[-2:]] == [
        (n, "unfamiliar", "1") for n in "01"
    ]
    for row in rows:
        assert sum(float(value) for key, value in row.items() if key.startswith("p_")) == pytest.approx(
            1, abs=1e-4
        )
        assert 0 < float(row["peak_x"]) < 1 and 0 < float(row["peak_y"]) < 1


def test_an_unreadable_file_is_named_and_the_rest_are_predicted(drawn, drawn_model, tmp_path, capsys):
    (tmp_path / "bad.png").write_bytes(b"\x89PNG\r\n\x1a\n cut short")
    good = next(drawn.rglob("*.jpg"))
    assert medtl("predict", drawn_model, tmp_path / "bad.png", good, "--csv", tmp_path / "p.csv") == 1
    assert "bad.png" in capsys.readouterr().err
    assert [row["file"] for row in rows_of(tmp_path / "p.csv")] == [str(good)]


@pytest.mark.parametrize(("classes", "cause"), [(0, "no images"), (1, "only one class")])
def test_unusable_data_is_one_sentence_and_leaves_no_folder(drawn, tmp_path, capsys, classes, cause):
    (tmp_path / "data").mkdir()
    if classes:
        shutil.copytree(drawn / "synthetic-brain-clear", tmp_path / "data" / "clear")
    assert medtl("train", tmp_path / "data", "--out", tmp_path / "run") == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert str(tmp_path / "data") in line and cause in line
    assert not (tmp_path / "run").exists()


def test_evaluate_leaves_out_seen_patients_by_their_pictures_and_not_their_ids(
    drawn, drawn_model, tmp_path, capsys
):
    rows = rows_of(drawn_model.parent / "predictions.csv")
    trained = next(row["patient"] for row in rows if row["part"] == "train")
    lines, fresh = ["file,label,patient"], set()
    for number, row in enumerate(rows):
        Image.open(drawn / row["file"]).resize((300, 300)).save(tmp_path / f"{number}.png")
        if row["part"] == "test":  # new people, under an id that training had
            fresh.add(f"{number}.png")
        patient = trained if row["part"] == "test" else f"other-{row['patient']}"
        lines.append(f'{number}.png,"{row["label"].upper()}",{patient}')
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    assert medtl("evaluate", drawn_model, tmp_path, "--out", tmp_path / "run") == 0
    assert {row["file"] for row in rows_of(tmp_path / "run" / "predictions.csv")} == fresh
    assert f"trained on {len(rows) - len(fresh)} images" in capsys.readouterr().out
