"""The timeline as pixels. A column that holds many frames shows the strongest, so that none is lost."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from medtl_gui.base.colours import BACKGROUND, BORDER, MUTED, SERIES, TEXT
from medtl_gui.studies.findings import DECLINED, UNREADABLE, UNSCANNED, Findings, unanswered

_MOST_CLASSES = 10  # the rest share the last track
_UNFLAGGED = 0.3  # the brightness of a probability that raised no flag
_LONE_MARK = 0.65  # the brightness of one flag among many frames
_LOWEST_MARK = 1 / 3  # of a track, so that even a close call is seen


@dataclass(frozen=True, eq=False)
class Track:
    name: str
    colour: str
    values: np.ndarray  # a frame's height, in 0..1
    marks: np.ndarray  # the same for frames that must stay in sight, and 0 for the rest


class Tracks:
    """One for each class, the healthy ones last, and then one for the frames without an answer."""

    def __init__(self, findings: Findings, healthy: Collection[str]) -> None:
        scores = findings.scores
        order = sorted(range(len(scores.classes)), key=lambda at: scores.classes[at] in healthy)
        self.colours = {
            scores.classes[at]: MUTED if scores.classes[at] in healthy else SERIES[place % len(SERIES)]
            for place, at in enumerate(order)
        }
        groups = [[at] for at in order]
        if len(groups) > _MOST_CLASSES:
            groups[_MOST_CLASSES - 1 :] = [order[_MOST_CLASSES - 1 :]]
        self.all = []
        for group in groups:
            name = scores.classes[group[0]]
            values = scores.probabilities[:, group].max(axis=1) * scores.answered
            marks = values.clip(_LOWEST_MARK) * np.isin(findings.flags, group)
            title = name if len(group) == 1 else f"{len(group)} others"
            self.all.append(Track(title, self.colours[name], values, marks))
        lacking = unanswered(scores)
        missed = (lacking[DECLINED] | lacking[UNREADABLE]).astype(np.float32)
        self.all.append(Track("No answer", TEXT, missed, missed))
        self._unscanned = lacking[UNSCANNED]
        # Running totals of red, green, blue and frames, so that a column's mean is one subtraction.
        self._totals = np.zeros((len(scores) + 1, 4), np.int32)
        self._totals[1:, :3], self._totals[1:, 3] = scores.colours * scores.scored[:, None], scores.scored
        self._totals.cumsum(axis=0, out=self._totals)

    def draw(self, width: int, row: int, reach: int) -> np.ndarray:
        """uint8 RGB: mean colour, then the tracks, `row` high each. A mark spreads `reach` to either side."""
        count = len(self._unscanned)
        starts = np.arange(width) * count // width
        heights = (np.arange(row, 0, -1)[:, None] - 0.5) / row

        sizes = np.diff(starts, append=count).clip(1)
        reach = reach if count * (2 * reach + 1) > width else 0

        def strongest(values: np.ndarray) -> np.ndarray:
            return np.maximum.reduceat(values, starts)

        def widened(columns: np.ndarray) -> np.ndarray:
            return sliding_window_view(np.pad(columns, reach), 2 * reach + 1).max(axis=1)

        picture = np.empty((1 + len(self.all), row, width, 3), np.uint8)
        picture[:] = _rgb(BACKGROUND)
        sums = self._totals[starts + sizes] - self._totals[starts]
        seen = sums[:, 3] > 0
        picture[0][:, seen] = sums[seen, :3] // sums[seen, 3:]
        hatched = (np.arange(row)[:, None] + np.arange(width)) % 8 < 2
        picture[-1][hatched & strongest(self._unscanned)] = _rgb(MUTED)
        for strip, track in zip(picture[1:], self.all, strict=True):
            # Frames marked here and there must not look like a stretch that is marked throughout.
            share = widened(np.add.reduceat(track.marks > 0, starts, dtype=int) / sizes)
            tops = widened(strongest(track.marks))
            if track is self.all[-1]:
                tops *= share.clip(_LOWEST_MARK)
            else:
                strip[heights <= strongest(track.values)] = _shade(track.colour, np.array(_UNFLAGGED))
            shades = _shade(track.colour, _LONE_MARK + (1 - _LONE_MARK) * share)
            strip[:] = np.where((heights <= tops)[..., None], shades, strip)
        picture[:, 0] = _rgb(BORDER)
        return picture.reshape(-1, width, 3)


def _shade(colour: str, brightness: np.ndarray) -> np.ndarray:
    return brightness[..., None] * _rgb(colour) + (1 - brightness[..., None]) * _rgb(BACKGROUND)


def _rgb(colour: str) -> np.ndarray:
    return np.frombuffer(bytes.fromhex(colour[1:]), np.uint8)
