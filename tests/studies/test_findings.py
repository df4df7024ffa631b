import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from medtl_gui.studies.findings import find_findings, flags, unanswered_stretches
from tests.studies.scripted import CHANCES, scripted

NORMAL = ("normal",)


def spans(script):
    return [(each.label, each.first, each.last, each.key) for each in find_findings(scripted(script), NORMAL)]


def test_runs_merge_over_short_gaps_and_rank_by_their_best_frame():
    assert spans("..pp......bb..Bb......b") == [
        ("bleeding", 10, 15, 14),
        ("polyp", 2, 3, 2),
        ("bleeding", 22, 22, 22),
    ]


def test_a_finding_carries_its_times_count_and_score():
    (finding,) = find_findings(scripted("..b.Bb"), NORMAL)
    assert (finding.start, finding.seconds, finding.end) == (1, 2, 2.5)
    assert (finding.flagged, round(finding.score, 2), finding.uncertain) == (3, 0.98, False)


def test_a_change_of_scene_ends_a_finding():
    scores = scripted("bbbb")
    scores.colours[2:] = 200
    assert [(each.first, each.last) for each in find_findings(scores, NORMAL)] == [(0, 1), (2, 3)]


def test_a_close_call_with_normal_is_an_uncertain_finding_ranked_last():
    sure, close = find_findings(scripted("~.......p"), NORMAL)
    assert (sure.label, close.label, close.uncertain) == ("polyp", "bleeding", True)


def test_frames_without_an_answer_are_listed_apart():
    assert spans("..??x.__") == []
    assert [each[:3] for each in unanswered_stretches(scripted("..??x.__"))] == [
        ("declined", 2, 3),
        ("unreadable", 4, 4),
        ("not scanned", 6, 7),
    ]


def test_without_a_healthy_class_every_answer_is_flagged():
    assert flags(scripted(".b?"), ()).tolist() == [1, 0, -1]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.text("".join(CHANCES) + "x_", min_size=1, max_size=80))
def test_every_flagged_frame_is_in_exactly_one_finding_of_its_class(script):
    scores = scripted(script)
    findings = find_findings(scores, NORMAL)
    for letters, name in (("bB~", "bleeding"), ("pP", "polyp")):
        own = [each for each in findings if each.label == name]
        frames = [at for at, letter in enumerate(script) if letter in letters]
        assert sum(each.flagged for each in own) == len(frames)
        assert all(sum(each.first <= at <= each.last for each in own) == 1 for at in frames)
        assert all(each.key in frames and each.first <= each.key <= each.last for each in own)
    assert (np.diff([each.score for each in findings]) <= 0).all()
    listed = [at for each in unanswered_stretches(scores) for at in range(each.first, each.last + 1)]
    assert listed == [at for at, letter in enumerate(script) if letter in "?x_"]
