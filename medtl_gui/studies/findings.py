"""From a study's scores to what is worth the reader's eye, and to what the model could not read."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from medtl_gui.studies.scores import Scores, State
from medtl_gui.studies.wording import CLOSE_CALL

DECLINED, UNREADABLE, UNSCANNED = "declined", "unreadable", "not scanned"
_GAP = 5  # frames without the flag that a finding may span, as a lesion slips in and out of view
_SCENE_CHANGE = 32  # levels of mean colour, in any channel, between two flagged frames


class Finding(NamedTuple):
    label: str
    first: int
    last: int  # inclusive
    key: int  # the frame on which the class is likeliest
    score: float  # the class's probability there
    count: int  # of flagged frames
    uncertain: bool  # even the key frame is a close call
    seconds: float | None = None  # the key frame's, into a video
    start: float | None = None
    end: float | None = None


class Stretch(NamedTuple):
    """Frames in a row for which there is no answer."""

    kind: str  # DECLINED, UNREADABLE or UNSCANNED
    first: int
    last: int  # inclusive
    start: float | None = None
    end: float | None = None


def flags(scores: Scores, healthy: Collection[str]) -> np.ndarray:
    """Each frame's flagged class, or -1. A close call between healthy and not is flagged too."""
    is_healthy = np.array([name in healthy for name in scores.classes])
    rows = np.arange(len(scores))
    suspect = np.where(is_healthy, -1, scores.probabilities).argmax(axis=1)
    close = scores.probabilities[rows, scores.predicted] - scores.probabilities[rows, suspect] < CLOSE_CALL
    flagged = np.where(is_healthy[scores.predicted], np.where(close, suspect, -1), scores.predicted)
    return np.where(scores.answered & ~is_healthy[flagged], flagged, -1)


def find_findings(scores: Scores, healthy: Collection[str]) -> list[Finding]:
    """Runs of similar frames with one flag, the likeliest first. `healthy` is the card's."""
    flagged = flags(scores, healthy)
    frames = np.flatnonzero(flagged >= 0)
    if not len(frames):
        return []
    frames = frames[np.argsort(flagged[frames], kind="stable")]  # by class, then in time
    classes = flagged[frames]
    change = abs(np.diff(scores.colours[frames].astype(np.int16), axis=0)).max(axis=1)
    new = np.r_[True, (np.diff(classes) != 0) | (np.diff(frames) > _GAP + 1) | (change > _SCENE_CHANGE)]
    starts = np.flatnonzero(new)
    counts = np.diff(np.r_[starts, len(frames)])
    chances = scores.probabilities[frames, classes]
    best = np.lexsort((-chances, new.cumsum()))[starts]
    firsts, lasts, keys = frames[starts], frames[starts + counts - 1], frames[best]
    rivals = scores.probabilities[keys]
    rivals[np.arange(len(keys)), classes[best]] = 0
    columns = [
        np.array(scores.classes, object)[classes[best]],
        firsts,
        lasts,
        keys,
        chances[best],
        counts,
        chances[best] - rivals.max(axis=1) < CLOSE_CALL,
    ]
    if scores.seconds is not None:
        columns += [scores.seconds[at] for at in (keys, firsts, lasts)]
    order = np.lexsort((firsts, -counts, -chances[best]))
    return [Finding(*row) for row in zip(*(column[order].tolist() for column in columns), strict=True)]


def unanswered(scores: Scores) -> dict[str, np.ndarray]:
    """A mask for each way in which a frame can lack an answer. None of them means normal."""
    return {
        DECLINED: scores.scored & scores.unfamiliar,
        UNREADABLE: scores.unreadable,
        UNSCANNED: scores.state == State.WAITING,
    }


def unanswered_stretches(scores: Scores) -> list[Stretch]:
    """In the order of the study."""
    stretches = []
    for kind, mask in unanswered(scores).items():
        edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
        columns = [edges[::2], edges[1::2] - 1]
        if scores.seconds is not None:
            columns += [scores.seconds[at] for at in columns]
        stretches += [Stretch(kind, *row) for row in zip(*(each.tolist() for each in columns), strict=True)]
    return sorted(stretches, key=lambda each: each.first)
