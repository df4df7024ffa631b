"""The work behind a frame on show. None of it needs Qt, and all of it runs off the GUI thread."""

import threading
import time
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING

import cv2
import numpy as np

from medtl_gui.imaging.enhancement import enhance
from medtl_gui.imaging.scan import BadFile, Frame, Scan
from medtl_gui.imaging.windowing import Window, default_window, display_picture, grey_if_colourless
from medtl_gui.models.answer import Answer
from medtl_gui.studies.scores import Scores

if TYPE_CHECKING:
    from medtl_gui.models.engine import Engine

_CACHE_BYTES = 96 << 20
_LOOK_BACK = 12
_SMALLEST_LEVEL = 512
_REMEMBERED_ANSWERS = 256


class Frames:
    """A scan with its latest frames kept."""

    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.reading_seconds = 0.0  # of the last frame read
        self._kept: OrderedDict[int, Frame] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def __contains__(self, index: int) -> bool:
        return index in self._kept

    def __getitem__(self, index: int) -> Frame:
        with self._lock:
            if index in self._kept:
                self._kept.move_to_end(index)
                return self._kept[index]
        if self.scan.is_video and index + 1 in self._kept:
            # Stepping back decodes from the last key frame, so keep the frames that are passed on the way.
            with suppress(BadFile):
                for earlier in range(max(0, index - _LOOK_BACK), index):
                    self._read(earlier)
        return self._read(index)

    def _read(self, index: int) -> Frame:
        start = time.perf_counter()
        frame = self.scan.frame(index)
        self.reading_seconds = time.perf_counter() - start
        with self._lock:
            if self._kept.setdefault(index, frame) is frame:
                self._bytes += frame.pixels.nbytes
            while self._bytes > _CACHE_BYTES and len(self._kept) > 1:
                self._bytes -= self._kept.popitem(last=False)[1].pixels.nbytes
        return frame


class Predictor:
    """A model whose latest answers are kept. It sees the frame's own values, never the display."""

    def __init__(self, engine: "Engine") -> None:
        self.model, self._engine = engine.model, engine
        self._lock = threading.Lock()
        self._frames: Frames | None = None

    def answer(self, frames: Frames, index: int) -> Answer:
        with self._lock:
            if frames is not self._frames:
                engine, self._frames = self._engine, frames
                self._explain = lru_cache(_REMEMBERED_ANSWERS)(lambda at: engine.explain(frames[at]))
            return self._explain(index)


@dataclass(frozen=True, eq=False)
class Picture:
    """uint8 pixels, then each half of the size before, so that a small pane shows no aliasing."""

    levels: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, pixels: np.ndarray) -> "Picture":
        levels = [np.ascontiguousarray(pixels)]
        while min(levels[-1].shape[:2]) > _SMALLEST_LEVEL:
            rows, columns = levels[-1].shape[:2]
            # Halving exactly, bilinear is the mean of four; unlike INTER_AREA it stays quick on odd sizes.
            levels.append(cv2.resize(levels[-1], (columns // 2, rows // 2)))
        return cls(tuple(levels))

    @property
    def pixels(self) -> np.ndarray:
        return self.levels[0]

    def for_size(self, width: float, height: float) -> np.ndarray:
        ample = [level for level in self.levels if level.shape[1] >= width and level.shape[0] >= height]
        return ample[-1] if ample else self.pixels


@dataclass(frozen=True)
class Request:
    frames: Frames
    index: int
    window: Window | None = None  # None: each frame's own
    invert: bool = False
    enhancement: tuple[str, float] | None = None  # view and strength
    predictor: Predictor | None = None
    heat: bool = True  # its map is wanted
    pointed_at: frozenset[int] = frozenset()  # the frames that the reader has asked about

    @property
    def awaits_asking(self) -> bool:
        """A model for chosen slices says nothing of those that the reader merely passes."""
        if not (self.predictor and self.predictor.model.card.chosen_slices_only):
            return False
        return self.frames.scan.frame_count > 1 and self.index not in self.pointed_at

    def same_frame(self, other: "Request") -> bool:
        return self.frames is other.frames and self.index == other.index


@dataclass(frozen=True, eq=False)
class Enhanced:
    request: Request
    picture: Picture
    seconds: float


@dataclass(frozen=True, eq=False)
class Shown:
    """One frame, and only what was computed from that frame."""

    request: Request
    error: BadFile | None = None
    frame: Frame | None = None
    window: Window | None = None
    picture: Picture | None = None
    enhanced: Enhanced | None = None
    answer: Answer | None = None

    @property
    def lacks_answer(self) -> bool:
        """Or only its heat map, which a scan does not keep."""
        request, answer = self.request, self.answer
        if not (self.frame and request.predictor) or request.awaits_asking:
            return False
        return answer is None or (request.heat and answer.heat is None and not answer.unfamiliar)


def show_frame(request: Request) -> Shown:
    try:
        frame = request.frames[request.index]
    except BadFile as error:
        return Shown(request, error.with_traceback(None))
    window = request.window or default_window(frame)
    return Shown(request, None, frame, window, Picture.of(display_picture(frame, window, request.invert)))


def add_enhancement(shown: Shown) -> Shown:
    if not (shown.picture and shown.request.enhancement):
        return shown
    start = time.perf_counter()
    picture = Picture.of(enhance(grey_if_colourless(shown.picture.pixels), *shown.request.enhancement))
    return replace(shown, enhanced=Enhanced(shown.request, picture, time.perf_counter() - start))


def add_scanned_answer(shown: Shown, scores: Scores | None) -> Shown:
    predictor = shown.request.predictor
    if scores and predictor and shown.lacks_answer and scores.model == predictor.model.identity:
        return replace(shown, answer=scores.answer(shown.request.index))
    return shown


def add_answer(shown: Shown) -> Shown:
    request = shown.request
    if not (request.predictor and shown.lacks_answer):
        return shown
    return replace(shown, answer=request.predictor.answer(request.frames, request.index))
