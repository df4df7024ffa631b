"""The scan, its findings and the reader's decisions, through the window. Only the network is scripted."""

import threading
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication, QInputDialog, QLineEdit

from medtl_gui.learning.backbones import untrained_network
from medtl_gui.models import engine
from medtl_gui.models.answer import Answer
from medtl_gui.models.decision import Decision
from medtl_gui.models.library import remove_model, rename_model
from medtl_gui.models.model_file import save_model
from medtl_gui.studies import scanning
from medtl_gui.studies.review import Review
from medtl_gui.studies.wording import ORDERS_THE_READING
from medtl_gui.ui.main_window import TRAIN, MainWindow
from medtl_gui.ui.study import session
from medtl_gui.ui.study.cohort_dialog import CohortDialog
from medtl_gui.ui.study.findings_list import lines
from medtl_gui.ui.study.handing_on import HandOnDialog
from medtl_gui.ui.viewer.read_tab import ReadTab
from tests.imaging.samples import write_series
from tests.models.lively import blobs, lively_file
from tests.models.made_models import made_model
from tests.studies.scripted import CHANCES, CLASSES
from tests.training import rows_of
from tests.ui.reading import PATIENCE, Button, Key, Modifier, User, painted

#         0         10        20        30        40        50
SCRIPT = "....pp..............bbBb......???.......~..................."
BLEEDING, POLYP, DOUBT = "bleeding  98%", "polyp  80%", "Uncertain: bleeding  42%"


class ScriptedEngine:
    """Reads a frame's number from its top edge. A scan waits at the gate once it has passed `held_from`."""

    batch, many = 4, True

    def __init__(self):
        self.scanned, self.explained, self.held_from, self.gate = [], [], len(SCRIPT), threading.Event()

    def __call__(self, model, many=False):
        self.model = model
        return self

    def answer(self, pictures, with_heat=False):
        numbers = [self._number(each) for each in pictures]
        if numbers and max(numbers) >= self.held_from:
            assert self.gate.wait(PATIENCE / 1000)
        self.scanned += numbers
        return [self._answer(number) for number in numbers]

    def explain(self, frame):
        self.explained.append(number := self._number(self.model.picture(frame)))
        return replace(self._answer(number), heat=np.full((3, 8, 8), 0.5, np.float32))

    def _number(self, picture):
        return int((picture[3, 4::8, 0] > 127) @ 2 ** np.arange(8))

    def _answer(self, number):
        chances = np.array(CHANCES[SCRIPT[number]], np.float32)
        return Answer(CLASSES, chances, int(chances.argmax()), SCRIPT[number] == "?")


@cache
def _network():
    return untrained_network("mobilenetv3", len(CLASSES)).eval()


def model_file(path, colour=True, **card):
    model = made_model(classes=CLASSES, question="What is this?", **card)
    familiarity = replace(model.familiarity, colour=colour, grey=not colour)
    path.parent.mkdir(parents=True, exist_ok=True)
    save_model(replace(model, network=_network(), decision=Decision(), familiarity=familiarity), path)
    return path


def write_recording(path, shade=0):
    """At 50 frames a second."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 50, (64, 64))
    for number in range(len(SCRIPT)):
        frame = np.full((64, 64, 3), (40 + shade, 80, 160), np.uint8)
        frame[:8] = np.repeat(number >> np.arange(8) & 1, 8)[:, None] * 255
        writer.write(frame)
    writer.release()
    return path


class StudyReader(User):
    tools = property(lambda self: self.view.study_tools)
    session = property(lambda self: self.tools.session)
    models = property(lambda self: self.view.panel.models)

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE)

    def hold(self, network, frame):
        network.held_from = frame
        self.monkeypatch.setattr(session, "_PAUSE", 0)

    def rest(self):
        self.until(lambda: self.session.settled and self.view.reader.settled and not self.models.awaited)

    def keys(self, keys):
        for key in keys:
            self.press(key)
            self.rest()

    def read(self, *paths):
        self.open(*paths)
        self.until(lambda: self.shown.request.predictor)
        self.rest()

    def listed(self, kind=None):
        panel = self.tools.findings
        if kind:
            panel.filter.setCurrentText(kind)
            panel.filter.activated.emit(panel.filter.currentIndex())
        return [[words for words, _ in lines(row)] for row in panel.list.rows]

    def titles(self, kind=None):
        return [row[0] for row in self.listed(kind)]

    def stored(self):
        decisions = Review(self.session.stored.review.path.parent).decisions
        return [(each.frame, each.words, each.note) for each in decisions]


@pytest.fixture
def network(monkeypatch):
    monkeypatch.setattr(engine, "Engine", scripted := ScriptedEngine())
    monkeypatch.setattr(scanning, "_SHOW_EVERY", 0)
    yield scripted
    scripted.gate.set()


@pytest.fixture
def start(qtbot, keep, monkeypatch, tmp_path):
    return lambda tab=None: StudyReader(qtbot, tab or keep(ReadTab()), monkeypatch, tmp_path / "shipped")


@pytest.fixture
def video(tmp_path):
    return write_recording(tmp_path / "Smith Ann.avi")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return model_file(tmp_path_factory.mktemp("model") / "gut.medtl")


@pytest.fixture
def reader(start, network, video, model):
    """With the study scanned."""
    reader = start()
    reader.read(video, model)
    reader.keys("s")
    return reader


def test_findings_are_ranked_and_what_has_no_answer_is_never_normal(reader, network):
    assert sorted(network.scanned) == list(range(len(SCRIPT)))
    assert reader.listed() == [
        [BLEEDING, "00:00.44", "images 21–24"],
        [POLYP, "00:00.08", "images 5–6"],
        [DOUBT, "00:00.80", "image 41"],
    ]
    for words in (ORDERS_THE_READING, "3 findings, 0 decided", "3 outside this model's", "What is this?"):
        assert words in reader.words()
    assert reader.listed("No answer") == [["Outside experience", "00:00.60", "images 31–33"]]
    assert reader.titles("bleeding") == [BLEEDING, DOUBT]
    reader.qtbot.keyClick(reader.tools.findings.order, Key.Key_Down)
    assert reader.titles("All findings") == [POLYP, BLEEDING, DOUBT]


def test_keys_and_clicks_go_to_findings_and_show_their_evidence(reader):
    visited = []
    for key in "nnnnb":
        reader.keys(key)
        visited.append(reader.index)
    assert visited == [22, 4, 40, 22, 40]
    assert "Uncertain: normal or bleeding" in reader.words() and "evidence for bleeding" in reader.words()
    gallery = reader.tools.findings.list
    second = gallery.visualRect(gallery.model().index(1, 0)).center()
    reader.qtbot.mouseClick(gallery.viewport(), Button.LeftButton, pos=second)
    reader.rest()
    assert reader.index == 4
    reader.until(lambda: gallery.thumbnails.image(4).pixelColor(36, 50).red() > 150)


def test_the_timeline_shows_colour_flags_and_declined_frames(reader):
    timeline = reader.tools.timeline
    picture, names = painted(timeline), ["colour", *(track.name for track in timeline.tracks)]
    assert names == ["colour", "bleeding", "polyp", "normal", "No answer"]

    def spot(name, frame):
        return QPoint(round(timeline.x_of(frame)), 12 * names.index(name) + 10)

    def lit(name):
        points = [spot(name, frame) for frame in range(len(SCRIPT))]
        return [at for at, each in enumerate(points) if picture[each.y(), each.x() + 4].max() > 150]

    assert [lit(name) for name in names[1:]] == [[20, 21, 22, 23, 40], [4, 5], [], [30, 31, 32]]
    first = spot("colour", 0)
    np.testing.assert_allclose(picture[first.y(), first.x()], np.array([160, 80, 40]) * 7 / 8, atol=4)
    reader.qtbot.mouseClick(timeline, Button.LeftButton, pos=spot("polyp", 5))
    reader.rest()
    assert reader.index == 5


def test_playback_skips_only_what_seems_normal_or_was_dismissed(reader, network):
    reader.keys(["n", "n", "x", Key.Key_Home, "j", "g"])
    played, explained = [], len(network.explained)
    reader.view.reader.changed.connect(lambda: played.append((reader.index, bool(reader.shown.answer))))
    reader.press("c", settle=False)
    reader.until(lambda: (42, True) in played)
    reader.press("c")
    assert sorted(set(played)) == [(at, True) for at in [0, *range(18, 26), 30, 31, 32, *range(38, 43)]]
    assert len(network.explained) == explained  # without the heat map, the scan's answers serve


def test_results_come_as_they_are_made_and_survive_a_stop_and_a_restart(start, network, video, model):
    reader = start()
    reader.hold(network, 28)
    reader.read(video, model)
    reader.press("s")
    reader.until(lambda: reader.titles() == [BLEEDING, POLYP])
    reader.press("n")
    reader.until(reader.tools.decisions.confirm.isEnabled)
    reader.press("y")
    assert reader.session.scanning and reader.index == 22
    reader.press("s")
    network.gate.set()
    reader.rest()
    done = reader.session.overview.scores.done
    assert 24 <= done < len(SCRIPT) and f"{len(SCRIPT) - done} not scanned" in reader.words()
    reader.tab.save_settings()
    reader.tab.close()

    later, network.scanned = start(), []
    later.read(video.rename(video.with_name("moved.avi")))
    assert later.listed()[0][-1] == "Confirmed" and later.view.frame_bar.scan.text() == "Resume scan"
    later.keys("s")
    assert sorted(network.scanned) == list(range(done, len(SCRIPT)))
    assert later.titles() == [BLEEDING, POLYP, DOUBT] and "1 decided" in later.words()


def test_another_study_shows_nothing_of_the_one_being_scanned(start, network, video, model, tmp_path):
    reader = start()
    reader.hold(network, 28)
    reader.read(video, model)
    reader.press("s")
    reader.until(reader.titles)
    reader.open(write_recording(tmp_path / "other.avi", shade=20))
    network.gate.set()
    reader.rest()
    assert not (reader.listed() or reader.tools.timeline.isVisible() or reader.session.scanning)
    reader.read(video)
    assert reader.titles()


def test_decisions_are_saved_at_once_and_undone(reader):
    reader.keys("nynxnk")
    reader.qtbot.keyClick(reader.tools.decisions.menu, "3")
    reader.come_back()
    reader.rest()
    reader.press("t")
    reader.qtbot.keyClicks(QApplication.focusWidget(), "sync <b>x")  # letters that are keys elsewhere
    reader.keys([Key.Key_Return])
    made = [(22, "Confirmed", ""), (4, "Dismissed", ""), (40, "Corrected to polyp", "sync <b>x")]
    assert reader.stored() == made
    assert [row[-1] for row in reader.listed()] == ["Confirmed", "Dismissed", "Corrected to polyp, note"]
    for _ in range(3):
        reader.press("z", Modifier.ControlModifier)
        reader.rest()
    assert (reader.stored(), reader.index) == (made[:1], 4)
    assert reader.titles("Not decided") == [POLYP, DOUBT]
    reader.press("z", Modifier.ControlModifier | Modifier.ShiftModifier)
    reader.rest()
    assert reader.stored() == made[:2]


def test_the_reader_labels_what_the_model_missed_or_one_image_of_a_finding(reader):
    reader.keys([Key.Key_Home, "k"])
    reader.qtbot.keyClick(reader.tools.decisions.menu, "s")
    asker = reader.tab.findChild(QInputDialog)
    reader.qtbot.keyClicks(asker.findChild(QLineEdit), " foreign  body ")
    asker.accept()
    reader.come_back()
    reader.keys(["n", Key.Key_Left, "o", "x"])
    assert reader.stored() == [(0, "Corrected to foreign body", ""), (21, "Dismissed", "")]
    assert reader.titles("Your decisions") == ["foreign body", "bleeding"]
    assert "3 findings, 0 decided" in reader.words()


def test_a_note_that_is_being_typed_survives_closing(start, keep, network, video):
    window = keep(MainWindow())
    reader = start(window.read)
    reader.open(video)
    reader.rest()
    reader.keys("t")
    reader.qtbot.keyClicks(QApplication.focusWidget(), "half a tho")
    window.close()
    assert reader.stored() == [(30, "Not decided", "half a tho")]


def test_a_decision_that_cannot_be_saved_says_so_and_damaged_ones_are_kept(reader, video):
    reader.keys("ny")
    file = reader.session.stored.review.path
    file.write_text("{damaged")
    reader.keys("nx")
    assert "That change was not saved" in reader.error()
    reader.answer_box("OK")
    reader.read(video)
    assert "earlier decisions on this study cannot be read" in reader.words()
    reader.tools.decisions.afresh.click()
    reader.rest()
    reader.keys("nx")
    assert reader.stored() == [(22, "Dismissed", "")]
    assert [each.read_text() for each in file.parent.glob("review-unreadable*")] == ["{damaged"]


def test_a_starter_suits_the_scan_but_one_for_chosen_slices_is_only_offered(start, network, video, tmp_path):
    model_file(tmp_path / "shipped/models/brain.medtl", colour=False, chosen_slices_only=True)
    model_file(tmp_path / "shipped/models/gut.medtl")
    reader = start()
    reader.read(video)
    assert (reader.models.currentText(), network.explained, network.scanned) == ("gut", [30], [])
    reader.open(write_series(tmp_path / "head", range(5)))
    reader.until(lambda: "“brain” comes with MedTL" in reader.words())
    assert reader.models.currentText() == "No model" and not reader.shown.answer
    reader.keys("s")
    assert "Choose a model first" in reader.error()
    reader.answer_box("OK")
    reader.models.choose(None)
    reader.open(video)
    reader.rest()
    assert reader.models.path is None


def test_a_model_for_chosen_slices_answers_only_where_it_is_asked(start, network, video, tmp_path):
    reader = start()
    reader.read(video, model_file(tmp_path / "brain.medtl", chosen_slices_only=True))
    reader.press("c", settle=False)
    reader.until(lambda: reader.index > 33)
    reader.keys(["c", Key.Key_Home])
    assert not network.explained and "not asked about this slice" in reader.words()
    reader.keys(["a", Key.Key_Right])
    assert network.explained == [0] and not reader.shown.answer
    reader.keys("s")
    assert "no healthy class" in reader.error()
    reader.answer_box("Cancel")
    assert not network.scanned
    reader.keys("s")
    reader.answer_box("Scan anyway")
    reader.rest()
    assert len(network.scanned) == len(SCRIPT) and "flags every image" in reader.words()


def test_the_tab_follows_the_library(start, network, video, medtl_home):
    reader, path = start(), model_file(medtl_home / "models/gut.medtl")
    reader.read(video, path)
    reader.keys("sny")
    reader.tab.models_changed({path: (renamed := rename_model(path, "bowel"))})
    reader.until(lambda: reader.shown.answer and reader.session.overview)
    assert reader.models.currentText() == "bowel" and reader.titles() == [BLEEDING, POLYP, DOUBT]
    reader.tab.use_model(model_file(renamed, credit="Trained again, into the same file"))
    reader.rest()
    assert not reader.session.overview
    remove_model(renamed)
    reader.tab.models_changed({renamed: None})
    reader.until(lambda: reader.models.findText("bowel") < 0 and reader.session.settled)
    assert reader.models.currentText() == "No model" and reader.listed()[0][-1] == "Confirmed"


def test_a_real_network_answers_alike_in_the_scan_and_the_viewer_and_is_handed_on(start, tmp_path):
    for number, picture in enumerate(blobs(12)):
        cv2.imwrite(str(tmp_path / f"{number}.png"), picture)
    lively_file(path := tmp_path / "lively.medtl")
    reader = start()
    reader.tab.use_model(path)
    reader.tab.settings.panes = ["Original"]  # so that the model is not loaded until it is needed
    reader.open(*tmp_path.glob("*.png"))
    reader.keys("s")
    reader.view.tools.panes["Prediction"].click()
    for _ in range(3):
        reader.keys([Key.Key_Right])
        answer, scanned = reader.shown.answer, reader.session.overview.scores.answer(reader.index)
        assert answer.heat is not None
        np.testing.assert_allclose(answer.probabilities, scanned.probabilities, atol=1e-4)
    reader.keys("ny")
    reader.view.tools.hand_on.click()
    dialog = reader.tab.findChild(HandOnDialog)
    reader.until(dialog.pdf.isEnabled)
    with reader.qtbot.waitSignal(dialog.saved, timeout=PATIENCE):
        dialog.save_pdf(tmp_path / "report.pdf")
    assert not dialog.partial.text() and (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")


def export(reader, folder=None, identify=False):
    reader.tools.findings.export.click()
    dialog = next(each for each in reader.tab.findChildren(CohortDialog) if each.isVisible())
    if folder:
        dialog.folder.setText(f' "{folder}" ')
    dialog.dismissed.setChecked(True)
    dialog.identify.setChecked(identify)
    dialog.export.click()
    reader.until(dialog.export.isEnabled)
    return dialog


def test_three_reviewed_studies_open_in_the_wizard(start, keep, network, model, tmp_path):
    window, folder = keep(MainWindow()), tmp_path / "reviewed"
    reader = start(window.read)
    for patient in range(3):
        reader.read(write_recording(tmp_path / f"Smith {patient}.avi", 20 * patient), model)
        reader.keys("snynx")
        dialog = export(reader, None if patient else folder)
        assert dialog.train.isVisible() == (patient == 2)
        dialog.train.click() if patient == 2 else dialog.reject()
        reader.come_back()
    data = window.train.wizard.data
    reader.until(data.isComplete)
    assert window.tabs.currentIndex() == TRAIN
    labelled = {(sample.patient, sample.label) for sample in data.cohort.samples}
    assert len(labelled) == 6 and {label for _, label in labelled} == {"bleeding", "normal"}


def test_pictures_that_may_show_a_name_are_exported_only_on_request(start, tmp_path):
    reader, folder = start(), tmp_path / "reviewed"
    reader.open(write_series(tmp_path / "scan", range(3), BurnedInAnnotation="YES", PatientName="Smith^Ann"))
    reader.rest()
    reader.keys("k")
    reader.qtbot.keyClick(reader.tools.decisions.menu, "s")
    asker = reader.tab.findChild(QInputDialog)
    asker.setTextValue("cyst")
    asker.accept()
    reader.rest()
    dialog = export(reader, folder)
    assert "Nothing was exported" in dialog.outcome.text() and not folder.exists()
    dialog.reject()
    export(reader, folder, identify=True)
    [row] = rows_of(folder / "labels.csv")
    assert row["label"] == "cyst" and "Smith" in row["origin"]
