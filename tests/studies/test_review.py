import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medtl_gui.base.errors import MedTLError
from medtl_gui.studies.decisions import Decision, pair
from medtl_gui.studies.findings import find_findings
from medtl_gui.studies.review import DamagedReview, Review, set_aside
from tests.studies.scripted import scripted


def findings(script):
    return find_findings(scripted(script), ("normal",))


def subject(script, rank=0):
    return Decision.of_finding(findings(script)[rank], "capsule")


def listed(script, review):
    return [
        (entry.finding and entry.finding.label, entry.decision and entry.decision.words)
        for entry in pair(findings(script), review.decisions)
    ]


def test_decisions_and_notes_are_there_on_reopening(tmp_path):
    script, review = "bB.......p.......b", Review(tmp_path)
    review.note(subject(script), "fresh blood, 5 µm <b>")
    review.confirm(subject(script))
    review.correct(subject(script, 1), " lymphoid  follicle ")
    review.dismiss(subject(script, 2))
    review.correct(Decision.of_frame(5), "ulcer")
    assert listed(script, Review(tmp_path)) == [
        ("bleeding", "Confirmed"),
        ("polyp", "Corrected to lymphoid follicle"),
        ("bleeding", "Dismissed"),
        (None, "Labelled ulcer"),
    ]
    assert Review(tmp_path).decisions[0].note == "fresh blood, 5 µm <b>"


def test_a_confirmation_follows_a_finding_that_grows(tmp_path):
    review = Review(tmp_path)
    review.confirm(subject(".bb____"))
    assert listed(".bbbbB.", review) == [("bleeding", "Confirmed")]


def test_a_dismissal_never_hides_stronger_frames_that_came_later(tmp_path):
    review = Review(tmp_path)
    review.dismiss(subject(".bb____"))
    assert listed(".bbbbb.", review) == [("bleeding", "Dismissed")]
    assert listed(".bbbbB.", review) == [("bleeding", None), (None, "Dismissed")]
    assert listed(".pp....", review) == [("polyp", None), (None, "Dismissed")]


def test_a_word_on_one_frame_does_not_settle_its_finding(tmp_path):
    review = Review(tmp_path)
    review.dismiss(Decision.of_frame(1, "bleeding"))
    assert listed("bBb", review) == [("bleeding", None), (None, "Dismissed")]


def test_deciding_on_part_of_a_split_finding_keeps_the_rest(tmp_path):
    review = Review(tmp_path)
    review.confirm(subject("Bbbbbbbbbb"))
    review.dismiss(subject("B........b", 1))
    assert listed("B........b", review) == [("bleeding", "Confirmed"), ("bleeding", "Dismissed")]


def test_windows_keep_each_others_decisions(tmp_path):
    def work(start):
        window = Review(tmp_path)
        for frame in range(start, 12, 2):
            window.correct(Decision.of_frame(frame), "polyp")
        window.undo()

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, (0, 1)))
    assert sorted(each.frame for each in Review(tmp_path).decisions) == list(range(10))


def test_undo_leaves_what_another_window_has_decided_since(tmp_path):
    one, other = Review(tmp_path), Review(tmp_path)
    one.confirm(subject("b"))
    other.dismiss(subject("b"))
    with pytest.raises(MedTLError, match="another window"):
        one.undo()
    assert listed("b", Review(tmp_path)) == [("bleeding", "Dismissed")]


@pytest.mark.parametrize(
    "text", ['{"format": 1, "decis', '{"format": 1, "decisions": [{"frame": "x"}]}', '{"format": 2}', ""]
)
def test_a_file_that_cannot_be_read_is_never_overwritten(tmp_path, text):
    review = Review(tmp_path)
    review.path.write_text(text)
    with pytest.raises(DamagedReview, match=r"review\.json"):
        review.confirm(subject("b"))
    assert review.path.read_text() == text
    assert set_aside(tmp_path).read_text() == text
    review.confirm(subject("b"))
    assert len(Review(tmp_path).decisions) == 1


def test_format_1_opens(tmp_path):
    stored = {"frame": 1, "first": 0, "last": 2, "suggested": "bleeding", "model": "capsule"}
    stored |= {"on_finding": True, "seconds": 0.5, "verdict": "corrected", "label": "ulcer", "note": "n"}
    stored |= {"time": "2027-01-02T18:00:00.000000+00:00"}
    (tmp_path / "review.json").write_text(json.dumps({"format": 1, "decisions": [stored]}))
    assert listed("bBb", Review(tmp_path)) == [("bleeding", "Corrected to ulcer")]


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(["confirm", "dismiss", "correct", "note"]), st.integers(0, 2))))
def test_undo_and_redo_retrace_every_step(tmp_path_factory, steps):
    review = Review(tmp_path_factory.mktemp("review"))
    history = [review.decisions]
    for at, (action, rank) in enumerate(steps):
        words = [f"text {at}"] if action in ("correct", "note") else []
        getattr(review, action)(subject("bB.......p.......b", rank), *words)
        history.append(review.decisions)
    for move, states in ((review.undo, history[-2::-1]), (review.redo, history[1:])):
        for state in states:
            move()
            assert Review(review.path.parent).decisions == state
    assert not review.can_redo
