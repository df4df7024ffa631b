"""From a study's scores to what is worth the reader's eye, and to what the model could not read."""

from collections.abc import Collection, Sequence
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
    flagged: int  # how many of its frames are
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


class Findings(Sequence[Finding]):
    """The likeliest first. Held as columns, as a running scan may list tens of thousands twice a second."""

    def __init__(self, scores: Scores, flagged: np.ndarray) -> None:
        self.scores, self.flags = scores, flagged
        frames = np.flatnonzero(flagged >= 0)
        frames = frames[np.argsort(flagged[frames], kind="stable")]  # by class, then in time
        classes = flagged[frames].astype(np.int64)
        change = abs(np.diff(scores.colours[frames].astype(np.int16), axis=0)).max(axis=1)
        new = np.ones(len(frames), bool)
        new[1:] = (np.diff(classes) != 0) | (np.diff(frames) > _GAP + 1) | (change > _SCENE_CHANGE)
        starts = np.flatnonzero(new)
        counts = np.diff(starts, append=len(frames))
        chances = scores.probabilities[frames, classes]
        best = np.lexsort((-chances, new.cumsum()))[starts]
        firsts, lasts = frames[starts], frames[starts + counts - 1]
        order = np.lexsort((firsts, -counts, -chances[best]))
        self.classes, self.firsts, self.lasts, self.keys, self.counts = (
            column[order] for column in (classes[starts], firsts, lasts, frames[best], counts)
        )
        # With the classes laid end to end no two findings overlap, so they can be found by bisection.
        self._laid_out = classes[starts] * len(scores) + np.stack([firsts, lasts])
        self._ranks = np.argsort(order)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rank: int) -> Finding:  # type: ignore[override]
        first, last, key, at = (
            int(each[rank]) for each in (self.firsts, self.lasts, self.keys, self.classes)
        )
        chances, seconds = self.scores.probabilities[key], self.scores.seconds
        uncertain = bool(chances[at] - np.delete(chances, at).max() < CLOSE_CALL)
        times = () if seconds is None else seconds[[key, first, last]].tolist()
        label, count = self.scores.classes[at], int(self.counts[rank])
        return Finding(label, first, last, key, float(chances[at]), count, uncertain, *times)

    def overlapping(self, label: str, first: int, last: int) -> list[int]:
        """The ranks of a class's findings that reach into these frames."""
        if label not in self.scores.classes:
            return []
        offset, (firsts, lasts) = self.scores.classes.index(label) * len(self.scores), self._laid_out
        first, last = offset + max(first, 0), offset + min(last, len(self.scores) - 1)
        return self._ranks[lasts.searchsorted(first) : firsts.searchsorted(last, "right")].tolist()

    def flag(self, frame: int) -> str:
        """The class that is flagged on a frame, if any."""
        return self.scores.classes[self.flags[frame]] if self.flags[frame] >= 0 else ""


def find_findings(scores: Scores, healthy: Collection[str]) -> Findings:
    """Runs of similar frames with one flag. `healthy` is the card's."""
    return Findings(scores, flags(scores, healthy))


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
