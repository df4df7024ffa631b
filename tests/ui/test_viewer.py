import json
import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QDialog, QLabel, QMenu, QPushButton

from medtl_gui.imaging.enhancement import enhance
from medtl_gui.imaging.overlay import DEFAULT_OPACITY, heat_layer, with_layer
from medtl_gui.ui.viewer import captions
from medtl_gui.ui.viewer.read_tab import ReadTab
from medtl_gui.ui.viewer.settings import Settings
from tests.imaging.samples import (
    FakeModel,
    assert_expected,
    burned_number,
    every_format,
    truncate,
    write_series,
    write_video,
)
from tests.ui.reading import Button, Key, Modifier, User, painted


@pytest.fixture
def user(qtbot, keep, monkeypatch, tmp_path):
    return User(qtbot, keep(ReadTab()), monkeypatch, tmp_path / "shipped")


@pytest.fixture
def series(tmp_path):
    """Nine CT slices, 60 mm wide and 80 mm high. The first pixel of each is its number."""
    pixels = np.random.default_rng(0).integers(900, 1200, (9, 40, 60), np.uint16)
    pixels[:, 0, 0] = 1024 + np.arange(9)
    attributes = {
        "Modality": "CT",
        "RescaleSlope": 1,
        "RescaleIntercept": -1024,
        "WindowCenter": 50,
        "WindowWidth": 300,
    }
    attributes |= {
        "PatientName": "Smith^Ann",
        "PatientID": "ID4711",
        "StudyDate": "19991231",
        "PixelSpacing": [2, 1],
    }
    return write_series(tmp_path / "Smith", range(0, 18, 2), pixels, name="Smith{}.dcm", **attributes)


@every_format
def test_every_format_matches_in_the_window(sample, shared, user):
    user.tab.settings.panes = ["Original"]
    user.open(shared / "formats" / sample["path"])
    assert_expected(user.panes.original.scene.picture.pixels, sample)
    assert not user.view.notices.lines or "4d" in sample["path"]


def test_the_empty_tab_is_light_and_says_what_to_do(user, qtbot):
    practice = next(each for each in user.tab.findChildren(QPushButton) if "practice" in each.text())
    with qtbot.waitSignal(user.tab.practice_requested):
        practice.click()
    script = (
        "import sys; from PySide6.QtWidgets import QApplication; app = QApplication([]);"
        "from medtl_gui.ui.viewer.read_tab import ReadTab; tab = ReadTab();"
        "sys.exit(bool({'numpy', 'cv2', 'pydicom', 'torch'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_moving_through_frames(user, series):
    user.open(series)
    visited = [user.index]
    for key in (Key.Key_Down, Key.Key_Left, Key.Key_End, Key.Key_Right, Key.Key_Home):
        user.press(key)
        visited.append(user.index)
    for turn in (-240, -60, -60):
        user.wheel(turn)
        visited.append(user.index)
    assert visited == [4, 5, 4, 8, 8, 0, 2, 2, 3]
    assert user.view.frame_bar.slider.value() == user.shown.frame.pixels[0, 0] == 3
    user.open(series, frame=7)
    assert "Image 8 / 9" in user.words()


def test_stepping_back_through_a_video_is_exact(user, tmp_path):
    user.open(write_video(tmp_path / "a.mp4", 120))
    for expected in range(59, 30, -1):
        user.press(Key.Key_Left)
        assert burned_number(user.shown.frame) == expected


def test_window_presets_invert_and_reset(user, series):
    user.open(series)
    original = user.shown.picture.pixels
    user.drag(Button.LeftButton, (100, 100), (200, 160))
    assert user.shown.window.width > 300
    assert user.shown.window.centre > 50
    user.press("3")
    user.press(Key.Key_Down)
    assert "W 1500  L -600" in user.words()
    lung = user.shown.picture.pixels
    user.press("i")
    np.testing.assert_array_equal(user.shown.picture.pixels, 255 - lung)
    user.press(Key.Key_Up)
    user.press(Key.Key_Escape)
    np.testing.assert_array_equal(user.shown.picture.pixels, original)


def test_zoom_and_pan_are_linked_and_keep_the_pixel_aspect(user, series):
    user.open(series)
    pane = user.panes.original
    fitted = pane.picture_rect()
    assert fitted.height() / fitted.width() == pytest.approx(80 / 60)
    user.wheel(240, Modifier.ControlModifier, at=(100, 200))
    zoomed = pane.picture_rect()
    assert (100 - zoomed.left()) / zoomed.width() == pytest.approx((100 - fitted.left()) / fitted.width())
    user.drag(Button.MiddleButton, (100, 100), (130, 80))
    assert pane.picture_rect().left() == pytest.approx(zoomed.left() + 30)
    user.drag(Button.RightButton, (100, 200), (100, 150))
    assert pane.picture_rect().width() > zoomed.width() > fitted.width()
    assert user.panes.enhanced.picture_rect().width() == pytest.approx(pane.picture_rect().width(), rel=0.01)
    user.press("=")
    assert pane.picture_rect() == fitted


def test_ruler_scale_bar_and_readout(user, series):
    user.open(series)
    user.press("r")
    pane, frame = user.panes.original, user.shown.frame
    place = pane.picture_rect()
    per_millimetre = place.width() / 60
    user.drag(Button.LeftButton, (100, 100), (190, 220))
    assert captions.length(frame, *pane.scene.rulers[0]) == f"{150 / per_millimetre:.1f} mm"
    column, row = int((190 - place.left()) / per_millimetre), int((220 - place.top()) / per_millimetre / 2)
    assert pane.readout() == f"({column}, {row})  {frame.pixels[row, column]} HU"
    assert captions.scale_bar(frame, 600, 250) == (200, "2 cm")
    user.press(Key.Key_Down)
    assert not pane.scene.rulers
    user.press(Key.Key_Up)
    assert len(pane.scene.rulers) == 1
    user.press(Key.Key_Delete)
    assert not pane.scene.rulers


def test_planes_and_series(user, series, tmp_path):
    Image.new("L", (8, 8), 77).save(tmp_path / "a.png")
    user.open(tmp_path)
    user.until_new_scan(lambda: user.press("p", settle=False))
    assert (user.view.reader.scan.plane, user.shown.frame.pixels.shape) == ("coronal", (9, 60))
    user.until_new_scan(lambda: user.press("]", settle=False))
    assert user.shown.picture.pixels[0, 0] == 77
    assert not user.view.tools.plane.isEnabled()
    item = user.view.series_list.currentItem()
    user.qtbot.waitUntil(lambda: item.icon().pixmap(96).toImage().pixelColor(48, 48).red() == 77)


def test_one_slice_opens_within_its_series(user, series):
    write_series(series, range(20), name="other{}.dcm", SeriesInstanceUID="9.9")
    (series / "a copy.dcm").write_bytes((series / "Smith7.dcm").read_bytes())
    (series / "notes.txt").write_text("not a scan")
    for name, frame in (("Smith7.dcm", None), ("a copy.dcm", None), ("Smith7.dcm", 0)):
        user.open(series / name, frame=frame)
        assert (user.index, user.shown.frame.pixels[0, 0], user.view.reader.scan.frame_count) == (7, 7, 9)
        assert len(user.view.study.catalogue.series) == 1
        assert not user.view.notices.lines


def test_files_that_name_no_series_open_alone(user, tmp_path):
    write_series(tmp_path, range(3), SeriesInstanceUID="")
    user.open(tmp_path / "2.dcm")
    assert (user.view.reader.scan.frame_count, user.shown.frame.pixels[0, 0]) == (1, 3)


def test_one_slice_opens_in_its_own_echo_and_echoes_are_told_apart(user, tmp_path):
    for echo in (1, 2):
        write_series(tmp_path, range(4), name=f"{echo}-{{}}.dcm", EchoNumbers=echo, SeriesNumber=5)
    user.open(tmp_path / "2-1.dcm")
    assert user.view.reader.scan.source(user.index)[0].name == "2-1.dcm"
    assert "Part 2 of 2" in user.view.series_list.currentItem().text()


def test_opening_one_slice_does_not_mix_unlabelled_passes(user, tmp_path):
    for turn in "ab":
        write_series(tmp_path, range(4), name=turn + "{}.dcm")
    user.open(tmp_path / "b1.dcm")
    assert [user.view.reader.scan.source(at)[0].stem for at in range(4)] == ["b0", "b1", "b2", "b3"]


@pytest.mark.parametrize("kind", ["DICOM", "NIfTI"])
def test_a_change_of_plane_keeps_the_place(kind, user, tmp_path):
    voxels = np.zeros((9, 40, 60), np.uint16)
    voxels[2, 30, 10] = 500
    if kind == "DICOM":
        path = write_series(tmp_path, range(0, 18, 2), voxels, PixelSpacing=[2, 1])
    else:
        nibabel.Nifti1Image(voxels.T, np.diag([-1, -2, 2, 1])).to_filename(path := tmp_path / "a.nii")
    user.open(path, frame=2)
    user.panes.camera.centre = (10.5 / 60, 30.5 / 40)
    for plane in ("coronal", "sagittal", "axial"):
        user.until_new_scan(lambda: user.press("p", settle=False))
        assert (user.view.reader.scan.plane, user.shown.frame.pixels.max()) == (plane, 500)
    user.press(Key.Key_End)
    for _ in range(3):
        user.until_new_scan(lambda: user.press("p", settle=False))
    assert user.index == 8


def test_the_ruler_is_true_in_a_sheared_volume(user, tmp_path):
    affine = np.eye(4)
    affine[1, 2] = 0.5  # a tilted gantry
    nibabel.Nifti1Image(np.zeros((8, 40, 30), np.int16), affine).to_filename(tmp_path / "a.nii")
    user.open(tmp_path / "a.nii")
    for _ in range(2):
        user.until_new_scan(lambda: user.press("p", settle=False))
    diagonal = np.linalg.norm(affine @ (0, 40, 30, 0))
    assert captions.length(user.shown.frame, (0, 0), (1, 1)) == f"{diagonal:.1f} mm"


@pytest.mark.parametrize(("name", "advice"), [("study.ZIP", "unpack it"), ("brain.hdr", "save it as .nii")])
def test_a_file_that_needs_converting_says_so(name, advice, user, tmp_path):
    (tmp_path / name).write_bytes(b"PK\x03\x04" + bytes(400))
    user.tab.open_paths([tmp_path / name])
    assert advice in user.error()


def test_a_stack_cut_down_to_one_page_says_so(user, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((5, 64, 64), np.uint8))
    user.open(truncate(tmp_path / "a.tif"))
    assert "truncated" in user.view.notices.lines[0]


def test_one_two_or_three_panes(user, series):
    user.open(series)

    def visible():
        return [pane.name for pane in user.panes.all if pane.isVisible()]

    user.qtbot.mouseDClick(user.panes.enhanced, Button.LeftButton)
    assert visible() == ["Enhanced"]
    user.press("m")
    assert len(visible()) == 3
    for toggle in user.view.tools.panes.values():
        toggle.click()
    assert visible() == ["Prediction"]
    user.press(Key.Key_Home)
    assert user.index == 0


def test_the_enhancement_follows_the_frame_window_and_strength(user, series):
    user.open(series)
    user.view.panel.strength.setValue(50)
    for key in ("e", Key.Key_Down, "1"):
        user.press(key)
    expected = enhance(user.shown.picture.pixels, "dehazed", 0.5)
    np.testing.assert_array_equal(user.panes.enhanced.scene.picture.pixels, expected)


def test_a_late_answer_is_never_drawn_over_another_frame(user, series):
    user.open(series)
    model = FakeModel()
    model.may_answer.clear()
    user.choose(model)
    drawn = []
    user.view.reader.changed.connect(lambda: drawn.append(user.shown))
    user.press(Key.Key_Home, settle=False)
    user.qtbot.waitUntil(lambda: user.index == 0)
    model.may_answer.set()
    user.settle()
    assert user.shown.answer
    user.press("c", settle=False)
    user.qtbot.waitUntil(lambda: len({shown.request.index for shown in drawn if shown.answer}) > 3)
    user.press("c")
    for shown in drawn:
        assert not shown.answer or round(shown.answer.heat[0, 0, 0] * 1000) == shown.request.index
        assert not shown.enhanced or shown.enhanced.request.index == shown.request.index


def test_the_display_never_reaches_the_model(user, series):
    user.tab.settings.panes = ["Original"]  # choosing a model brings its pane back
    user.open(series)
    user.press("3")
    user.press("i")
    model = user.choose(FakeModel())
    user.settle()
    user.press("1")
    (seen,) = model.seen
    np.testing.assert_array_equal(seen, user.view.reader.scan.frame(4).pixels)


def test_the_overlay_is_the_one_that_render_draws(user, tmp_path):
    Image.new("L", (100, 100), 90).save(tmp_path / "a.png")
    user.open(tmp_path / "a.png")
    user.choose(FakeModel(synthetic=True))
    user.settle()
    pane, panel = user.panes.prediction, user.view.panel

    def colour_at(share):
        place = pane.picture_rect()
        return painted(pane)[
            int(place.top() + share * place.height()), int(place.left() + share * place.width())
        ]

    rendered = with_layer(user.shown.picture.pixels, heat_layer(user.shown.answer.heat[1], DEFAULT_OPACITY))
    np.testing.assert_allclose(strong := colour_at(0.25), rendered[25, 25].astype(int), atol=2)
    assert all(words in user.words() for words in ("Most like lesion", "Lesion or clear?", "Practice model"))
    user.qtbot.keyClick(panel.heat_class, Key.Key_Down)
    assert "evidence for clear" in user.words()
    assert 90 < colour_at(0.75)[2] < strong[2] - 30
    user.press("g")
    assert colour_at(0.75).tolist() == [90, 90, 90]


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ({"chance": 0.55}, "Uncertain: lesion or clear"),
        ({"unfamiliar": True}, "Outside this model's experience"),
    ],
)
def test_doubt_is_shown(model, words, user, series):
    user.open(series)
    model = user.choose(FakeModel(**model))
    user.settle()
    assert user.view.panel.verdict.text() == words
    assert (
        (user.panes.prediction.scene.heat is None)
        == (not user.view.panel.probabilities.rows)
        == model.unfamiliar
    )


def test_a_model_that_fails_leaves_the_scan_readable(user, series):
    user.open(series)
    model = user.choose(FakeModel())
    user.settle()
    model.chance = None
    user.press(Key.Key_Down)
    assert "went wrong" in user.panes.prediction.scene.message
    user.answer_box("OK")
    user.press(Key.Key_Down)
    assert user.index == 6


def test_a_model_loads_though_scrolling_leaves_no_time_to_enhance(user, series, monkeypatch):
    monkeypatch.setattr("medtl_gui.ui.viewer.reader._QUICK", 0)
    user.open(series)
    reader, chooser = user.view.reader, user.view.panel.models
    reader._rest.setInterval(60_000)  # as if the next slice always came first
    reader.step(1)
    user.qtbot.waitUntil(lambda: reader.lacks_enhancement)
    user.tab.use_model(Path("missing.medtl"))
    user.qtbot.waitUntil(lambda: "does not exist" in chooser.status, timeout=30_000)


def test_an_installed_model_is_listed_but_not_used_unasked(user, series, medtl_home):
    (medtl_home / "models").mkdir()
    (medtl_home / "models/brain.medtl").touch()
    user.open(series)
    chooser = user.view.panel.models
    user.qtbot.waitUntil(lambda: chooser.findText("brain") > 0)
    assert chooser.currentText() == "No model"
    assert "Choose a model" in user.words()


def test_bad_slices_are_named_and_the_rest_stays_readable(user, series):
    (series / "Smith2.dcm").unlink()
    truncate(series / "Smith5.dcm")
    user.open(series)
    assert "Smith5.dcm is truncated" in user.panes.original.scene.message
    assert "1 slice is missing between images 2 and 3" in user.words()
    (series / "Smith8.dcm").unlink()
    user.press(Key.Key_End)
    assert "Smith8.dcm is missing" in user.words()
    user.press(Key.Key_Home)
    user.press(Key.Key_Down)
    assert user.panes.original.scene.picture
    assert user.panes.original.scene.alert == "1 slice missing after this one"


def test_a_failure_to_open_keeps_the_scan_on_show(user, series, tmp_path):
    user.open(series)
    Image.effect_noise((64, 64), 50).save(tmp_path / "b.png")
    user.tab.open_paths([truncate(tmp_path / "b.png")])
    assert "b.png is damaged or truncated" in user.error()
    assert user.view.reader.scan.frame_count == 9


def test_hiding_patient_details_hides_file_names_too(user, series):
    truncate(series / "Smith4.dcm")
    (series / "Smith.png").touch()
    user.open(series)
    menu = QMenu(user.tab)
    user.tab.fill_file_menu(menu)
    recent = menu.findChild(QMenu)

    def leaks():
        recent.aboutToShow.emit()
        text = user.words() + " ".join(action.text() for action in recent.actions())
        return [secret for secret in ("Smith", "ID4711", "1999") if secret in text]

    assert len(leaks()) == 3
    user.press("h")
    assert not leaks()
    user.tab.open_paths([series / "Smith.png"])
    assert user.error() == "A file is empty: it holds 0 bytes."
    assert not leaks()


def test_dropping_opens_and_never_moves(user, series):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in series.iterdir()])
    event = QDropEvent(
        QPointF(),
        Qt.DropAction.MoveAction | Qt.DropAction.CopyAction,
        data,
        Button.LeftButton,
        Modifier.ShiftModifier,
    )
    user.until_new_scan(lambda: user.tab.dropEvent(event))
    assert (user.view.reader.scan.frame_count, event.dropAction()) == (9, Qt.DropAction.CopyAction)


def test_layout_and_settings_are_remembered(user, series, keep, medtl_home):
    user.open(series)
    user.choose(FakeModel())
    for key in "hle":
        user.press(key)
    user.view.tools.panes["Original"].click()
    user.view.panel.opacity.setValue(35)
    user.tab.save_settings()
    assert keep(ReadTab()).settings == Settings(
        ["Enhanced", "Prediction"],
        False,
        True,
        "dehazed",
        100,
        35,
        str(Path("fake.medtl").absolute()),
        [str(series)],
    )
    for damaged in ("{", json.dumps({"format": 1, "panes": ["?"], "opacity": "x", "enhancement": "?"})):
        (medtl_home / "viewer.json").write_text(damaged)
        assert Settings.load() == Settings()


def test_the_shortcut_sheet(user, series):
    user.open(series)
    user.press("?")
    assert "Invert" in [label.text() for label in user.tab.findChild(QDialog).findChildren(QLabel)]
