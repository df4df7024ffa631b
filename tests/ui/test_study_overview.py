"""What is listed and drawn, against plain loops over the frames."""

from types import SimpleNamespace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from medtl_gui.studies.decisions import Decision, Verdict, pair
from medtl_gui.ui.study.listing import ALL, DECIDED, UNDECIDED, frame_of, list_entries
from medtl_gui.ui.study.overview import Overview
from tests.studies.scripted import CHANCES, scripted

scripts = st.text("".join(CHANCES) + "....x_", min_size=1, max_size=120)
quick = settings(derandomize=True, max_examples=60, deadline=None)


def overview_of(script):
    return Overview.of(scripted(script), SimpleNamespace(healthy_classes=("normal",)))


@quick
@given(scripts, st.integers(1, 200))
def test_no_mark_is_lost_or_made_up_at_any_width(script, width):
    bottoms = overview_of(script).tracks.draw(width, 12, 0)[11::12]
    for row, letters in ((1, "bB~"), (2, "pP"), (4, "?x")):
        for column in range(width):
            first = column * len(script) // width
            held = script[first : max(first + 1, (column + 1) * len(script) // width)]
            if row != 4 or "_" not in held:  # hatching is bright too
                assert (bottoms[row, column].max() > 130) == any(letter in letters for letter in held)


@quick
@given(scripts, st.randoms(use_true_random=False))
def test_lists_and_playback_follow_the_decisions(script, random):
    overview = overview_of(script)
    findings = list(overview.findings)
    dismissed = [each for each in findings if random.random() < 0.4]
    decisions = [
        Decision(**vars(Decision.of_finding(each)) | {"verdict": Verdict.DISMISSED}) for each in dismissed
    ]
    entries, left = pair(overview.findings, decisions), [each for each in findings if each not in dismissed]

    def listed(kind, label="", in_order=False):
        return list(list_entries(entries, overview, kind, label, in_order, None))

    assert [row.finding for row in listed(DECIDED)] == dismissed
    assert [row.finding for row in listed(UNDECIDED)] == left
    assert [row.finding for row in listed(ALL, "polyp")] == [f for f in findings if f.label == "polyp"]
    assert [frame_of(row) for row in listed(ALL, in_order=True)] == sorted(each.key for each in findings)
    played = [
        at
        for at, letter in enumerate(script)
        if letter in "?x_" or any(each.first - 2 <= at <= each.last + 2 for each in left)
    ]
    np.testing.assert_array_equal(overview.worth_playing(entries), played)


def test_the_readers_place_follows_a_finding_that_grows_and_rises():
    before, after = overview_of("p.......b______"), overview_of("p.......bbB....")
    chosen = pair(before.findings, ())[1]
    rows = list_entries(pair(after.findings, ()), after, ALL, "", False, chosen)
    assert (chosen.finding.key, rows.current, rows[0].finding.key) == (8, 0, 10)
