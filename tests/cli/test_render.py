import numpy as np
import pytest
from PIL import Image

from medtl_gui.cli.main import run_command
from medtl_gui.imaging.enhancement import VIEWS, enhance
from medtl_gui.imaging.opening import open_scan
from tests.imaging.samples import FakeModel, assert_expected, every_format, write_series


def render(scan, out, *options):
    return run_command(["render", str(scan), "--out", str(out), *map(str, options)])


@pytest.fixture
def picture(tmp_path):
    pixels = np.random.default_rng(0).integers(60, 120, (80, 100), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    return pixels


@every_format
def test_every_format_matches_its_expected_picture(sample, shared, tmp_path):
    source, out = shared / "formats" / sample["path"], tmp_path / "new/a.png"
    assert render(source, out) == 0
    assert_expected(np.asarray(Image.open(out)), sample)
    with open_scan(source) as scan:
        assert scan.frame_count == int(sample["frames"])


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_grey_scan_is_enhanced_alike_in_one_channel_or_three(view, mode, picture, tmp_path):
    Image.fromarray(picture).convert(mode).save(tmp_path / "a.png")
    assert render(tmp_path / "a.png", tmp_path / "b.png", "--view", view) == 0
    np.testing.assert_array_equal(Image.open(tmp_path / "b.png"), enhance(picture, view))


@pytest.mark.parametrize("unfamiliar", [False, True])
def test_heat_is_drawn_only_where_the_model_has_evidence(unfamiliar, picture, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("medtl_gui.models.model_file.load_model", lambda _: FakeModel(unfamiliar=unfamiliar))
    monkeypatch.setattr("medtl_gui.models.engine.Engine", lambda model: model)
    (tmp_path / "m.medtl").touch()
    assert (
        render(tmp_path / "a.png", tmp_path / "b.png", "--view", "overlay", "--model", tmp_path / "m.medtl")
        == 0
    )
    changed = (np.asarray(Image.open(tmp_path / "b.png").convert("RGB")) != picture[..., None]).any(axis=2)
    assert changed[:30, :40].all() != unfamiliar
    assert not changed[50:].any()
    assert ("Outside this model's experience" in capsys.readouterr().out) == unfamiliar


def test_no_frame_of_a_folder_is_written_over(picture, tmp_path, capsys):
    Image.fromarray(picture).save(tmp_path / "b.png")
    assert render(tmp_path, tmp_path / "b.png", "--frame", 0) == 1
    assert "is the scan itself" in capsys.readouterr().err


def test_a_gap_is_reported(tmp_path, capsys):
    assert render(write_series(tmp_path / "s", [0, 1, 2, 4]), tmp_path / "a.png") == 0
    assert "1 slice is missing" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("out", "options", "cause"),
    [
        ("b.png", ["--frame", 1], "has no frame 1"),
        ("b.png", ["--frame", -1], "has no frame -1"),
        ("b.png", ["--view", "overlay"], "needs a model"),
        ("a.png", ["--view", "dehazed"], "is the scan itself"),
    ],
)
def test_refusals_are_one_sentence_and_write_nothing(out, options, cause, picture, tmp_path, capsys):
    assert render(tmp_path / "a.png", tmp_path / out, *options) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "b.png").exists()
    np.testing.assert_array_equal(Image.open(tmp_path / "a.png"), picture)
