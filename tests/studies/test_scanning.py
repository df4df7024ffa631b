import shutil
import threading
import weakref

import cv2
import numpy as np
import pytest
from PIL import Image

from medtl_gui.base.errors import Cancelled, MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.imaging.opening import open_scan
from medtl_gui.imaging.scan import Frame
from medtl_gui.models import engine
from medtl_gui.studies import scanning, store, streaming
from medtl_gui.studies.scanning import scan_study
from medtl_gui.studies.store import load_scores, study_key
from medtl_gui.studies.streaming import answer_frames
from tests.imaging.samples import truncate
from tests.models.lively import blobs, lively_file, write_study


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return lively_file(tmp_path_factory.mktemp("model") / "m.medtl")


@pytest.fixture
def answered(monkeypatch):
    """The size of each batch that reaches an engine, and whether that was one for many."""
    batches, answer = [], engine.Engine.answer

    def counting(self, pictures):
        batches.append((len(pictures), self.many))
        return answer(self, pictures)

    monkeypatch.setattr(engine.Engine, "answer", counting)
    monkeypatch.setattr(engine, "streams", lambda: 3)
    return batches


def scanned(path, model, *more):
    with open_scan(path) as scan:
        return scan_study(scan, model, Progress(), *more)


def test_every_frame_gets_the_answer_that_it_gets_alone(model, tmp_path, answered):
    video = write_study(tmp_path / "a.avi", 170)
    scores = scanned(video, model)
    capture = cv2.VideoCapture(str(video))
    pictures = [capture.read()[1][..., ::-1] for _ in range(170)]
    expected = model.answer(pictures)
    assert scores.scored.all()
    assert all(many for _, many in answered)
    assert [scores.answer(at).label for at in range(170)] == [each.label for each in expected]
    np.testing.assert_allclose(scores.probabilities, [each.probabilities for each in expected], atol=1e-3)
    np.testing.assert_allclose(scores.colours, np.mean(pictures, axis=(1, 2)), atol=0.51)
    np.testing.assert_allclose(scores.seconds, np.arange(170) / 25, atol=1e-3)
    assert np.flatnonzero(~scores.answered).tolist() == [5]


def test_a_cancelled_scan_goes_on_where_it_stopped_even_if_the_file_is_moved(
    model, tmp_path, answered, monkeypatch
):
    monkeypatch.setattr(scanning, "_SHOW_EVERY", 0)
    video, progress, shown = write_study(tmp_path / "Jane Doe.avi", 120), Progress(), []

    def show(scores):
        shown.append(scores.done)
        if scores.done >= 30:
            progress.cancel()

    threads = threading.active_count()
    with open_scan(video) as scan, pytest.raises(Cancelled):
        scan_study(scan, model, progress, show)
    assert threading.active_count() == threads
    assert shown == sorted(shown)
    assert 30 <= shown[-1] < 120
    answered.clear()
    moved = video.rename(tmp_path / "b.avi")
    resumed = scanned(moved, model)
    assert sum(count for count, _ in answered) == 120 - shown[-1]
    answered.clear()
    assert scanned(moved, model).complete
    assert not answered
    shutil.rmtree(store.study_folder(resumed.study))
    np.testing.assert_allclose(resumed.probabilities, scanned(moved, model).probabilities, atol=1e-4)


def test_scores_belong_to_one_study_and_one_model(model, tmp_path, medtl_home):
    scores = scanned(write_study(tmp_path / "Jane Doe.avi", 20), model)
    with open_scan(write_study(tmp_path / "Jane Doe.avi", 20, seed=1)) as other:
        assert study_key(other, Progress()) != scores.study
    assert load_scores(scores.study, "another") is None
    (kept,) = medtl_home.rglob("*.npz")
    assert b"Jane" not in kept.read_bytes() + bytes(kept)
    np.testing.assert_equal(load_scores(scores.study, model.identity).arrays(), scores.arrays())
    truncate(kept)
    assert load_scores(scores.study, model.identity) is None


def test_the_oldest_scores_make_room_but_decisions_stay(model, tmp_path, monkeypatch):
    first = scanned(write_study(tmp_path / "a.avi", 8), model)
    (store.study_folder(first.study) / "review.json").touch()
    monkeypatch.setattr(store, "MOST_BYTES", 1)
    second = scanned(write_study(tmp_path / "b.avi", 9), model)
    assert [each.name for each in store.study_folder(first.study).iterdir()] == ["review.json"]
    assert load_scores(second.study, model.identity).complete


def test_a_damaged_frame_is_marked_and_the_rest_are_scored(model, tmp_path):
    for at, picture in enumerate(blobs(6)):
        Image.fromarray(picture).save(tmp_path / f"{at}.png")
    truncate(tmp_path / "2.png")
    scores = scanned(tmp_path, model)
    assert scores.complete
    assert np.flatnonzero(~scores.scored).tolist() == list(scores.causes) == [2]
    assert scores.answer(2) is None
    assert str(tmp_path) not in scores.causes[2]


def test_a_scan_goes_on_where_its_scores_cannot_be_kept(model, tmp_path, medtl_home, monkeypatch):
    monkeypatch.setattr(scanning, "_SAVE_EVERY", 0)
    (medtl_home / "studies").touch()
    events = []
    with open_scan(write_study(tmp_path / "a.avi", 20)) as scan:
        assert scan_study(scan, model, Progress(events.append)).scored.all()
    assert sum("could not be kept" in getattr(each, "text", "") for each in events) == 1


def test_a_long_stream_stays_in_order_and_holds_few_frames(model, answered, monkeypatch):
    pictures, alive, most = blobs(7), weakref.WeakValueDictionary(), 0
    monkeypatch.setattr(streaming, "_BATCH_BYTES", 4 * pictures[0].nbytes)

    def frames():
        for at in range(300):
            if at % 50 == 3:
                yield at, MedTLError("no")
            else:
                alive[at] = pixels = pictures[at % 7].copy()
                yield at, Frame(pixels)

    expected = model.answer(list(pictures))
    for at, each in enumerate(answer_frames(model, frames(), Progress())):
        most = max(most, len(alive))
        assert (each.tag, each.answer is None, each.error is None) == (at, at % 50 == 3, at % 50 != 3)
        if each.answer:
            np.testing.assert_allclose(each.answer.probabilities, expected[at % 7].probabilities, atol=1e-3)
    assert at == 299
    assert most <= 40
    assert (answered[0][1], answered[-1][1]) == (False, True)
