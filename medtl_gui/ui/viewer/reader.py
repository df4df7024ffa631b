"""Keeps what is on show in step with what the user last asked for."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Qt, QTimer, Signal

from medtl_gui.base.progress import Progress
from medtl_gui.imaging.scan import BadFile, Scan
from medtl_gui.studies.scores import Scores
from medtl_gui.ui.viewer.rendering import (
    Frames,
    Request,
    Shown,
    add_answer,
    add_enhancement,
    add_scanned_answer,
    show_frame,
)
from medtl_gui.ui.worker import Worker

_QUICK = 0.008  # seconds: work shorter than this fits within one refresh of the screen
_REST = 50  # milliseconds on one frame before slow work starts, which leaves the processor to scrolling
_READ_AHEAD = 8
_CINE_RATE = 15  # where the file states none


class Reader(QObject):
    """Each stage runs one job at a time and then takes up the latest request, so that the picture keeps
    moving however fast requests come, and never falls behind them."""

    changed = Signal()
    failed = Signal(str)
    prediction_failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.request: Request | None = None
        self.shown: Shown | None = None
        self.playlist: np.ndarray | None = None  # the frames that cine keeps to, in order
        self.scores: Scores | None = None  # from a scan of this study: its answers come with the picture
        self._enhancing_seconds = float("inf")
        self._direction = 1
        self._pictures = self._worker(self._take_picture, self._picture_failed)
        self._enhancer = self._worker(self._take_enhancement, self.failed.emit)
        self._predictor = self._worker(self._take_answer, self.prediction_failed.emit)
        self._ahead = Worker(self)
        self._rest = QTimer(self, singleShot=True, interval=_REST)
        self._rest.timeout.connect(self._enhance)
        self._rest.timeout.connect(self._predict)
        self._cine = QTimer(self, timerType=Qt.TimerType.PreciseTimer)
        self._cine.timeout.connect(self._play_next)

    @property
    def scan(self) -> Scan | None:
        return self.request.frames.scan if self.request else None

    @property
    def playing(self) -> bool:
        return self._cine.isActive()

    @property
    def settled(self) -> bool:
        """Everything asked for is on show."""
        return not (
            self._pictures.busy or self._enhancer.busy or self._predictor.busy or self._rest.isActive()
        )

    def start(self, request: Request, **changes: Any) -> None:
        """Another scan. Nothing of the last stays on show."""
        self.stop()
        self.request, self.shown = replace(request, **changes), None
        self.playlist = self.scores = None
        self._enhancing_seconds = float("inf")
        self._render()
        self.changed.emit()

    def ask(self, **changes: Any) -> None:
        if self.request and (request := replace(self.request, **changes)) != self.request:
            if self.shown and request.predictor is not self.request.predictor:
                self.shown = replace(self.shown, answer=None)
            if request.predictor is not self.request.predictor and self.request.predictor:
                request = replace(request, pointed_at=frozenset())  # they were asked of another model
            self.request = request
            self._render()

    def go_to(self, index: int) -> None:
        if self.request and self.scan:
            self._direction = -1 if index < self.request.index else 1
            self.ask(index=min(max(index, 0), self.scan.frame_count - 1))

    def point_at(self, index: int) -> None:
        if self.request:
            self.ask(pointed_at=self.request.pointed_at | {index})

    def step(self, frames: int) -> None:
        if self.request:
            self.go_to(self.request.index + frames)

    def play(self, on: bool) -> None:
        if on and self.scan and self.scan.frame_count > 1:
            self._cine.start(max(1, round(1000 / (self.scan.frame_rate or _CINE_RATE))))
        else:
            self._cine.stop()
        self.changed.emit()

    def stop(self) -> None:
        self._cine.stop()
        self._rest.stop()
        self._ahead.cancel()

    def follow_up(self) -> None:
        """Starts whatever the frame on show still lacks."""
        if self.shown and self.shown.enhanced:  # only the window or the enhancement changed
            self._enhance()
        if self.lacks_enhancement or (self.shown and self.shown.lacks_answer):
            self._rest.start()

    def _worker(self, take: Callable[[Shown], None], fail: Callable[[str], None]) -> Worker:
        worker = Worker(self)
        worker.succeeded.connect(take)
        worker.failed.connect(fail)
        return worker

    def _play_next(self) -> None:
        if self.request and self.scan and not self._pictures.busy:  # a slow machine drops no frame
            coming, playlist = (self.request.index + 1) % self.scan.frame_count, self.playlist
            if playlist is None:
                self.ask(index=coming)
            elif len(playlist):
                self.ask(index=int(playlist[playlist.searchsorted(coming) % len(playlist)]))
            else:
                self.play(False)

    def _render(self) -> None:
        request = self.request
        if request is None or self._pictures.busy:
            return
        # Results that arrive with their frame do not flicker, so cine waits for them.
        predict, scores = self.playing, self.scores
        enhance = self.playing or self._enhancing_seconds < _QUICK

        def job(_: Progress) -> Shown:
            shown = add_scanned_answer(show_frame(request), scores)
            shown = add_enhancement(shown) if enhance else shown
            return add_answer(shown) if predict else shown

        self._pictures.start(job)

    def _take_picture(self, new: Shown) -> None:
        assert self.request is not None
        if new.request != self.request:
            self._render()
        if new.request.frames is not self.request.frames:
            return
        if new.enhanced:
            self._enhancing_seconds = new.enhanced.seconds
        if (old := self.shown) and old.request.same_frame(new.request):
            new = replace(new, enhanced=new.enhanced or old.enhanced, answer=old.answer or new.answer)
        self.shown = new if new.request.predictor is self.request.predictor else replace(new, answer=None)
        self.changed.emit()
        self.follow_up()
        if old and not old.lacks_answer and new.request == self.request:  # a single step, not a scroll
            self._predict()
        self._read_ahead(new.request)

    def _picture_failed(self, message: str) -> None:
        self.failed.emit(message)
        if self.playing:  # perhaps only the model failed: show the frame without it
            self.play(False)
            self._render()

    @property
    def lacks_enhancement(self) -> bool:
        shown = self.shown
        if not (shown and shown.picture and shown.request.enhancement):
            return False
        return not shown.enhanced or shown.enhanced.request != shown.request

    def _enhance(self) -> None:
        if (shown := self.shown) and self.lacks_enhancement and not self._enhancer.busy:
            self._enhancer.start(lambda _: add_enhancement(shown))

    def _take_enhancement(self, result: Shown) -> None:
        assert result.enhanced is not None
        self._enhancing_seconds = result.enhanced.seconds
        if self.shown and self.shown.request.same_frame(result.request):
            self.shown = replace(self.shown, enhanced=result.enhanced)
            self.changed.emit()
        self.follow_up()

    def _predict(self) -> None:
        if (shown := self.shown) and shown.lacks_answer and not self._predictor.busy:
            self._predictor.start(lambda _: add_answer(shown))

    def _take_answer(self, result: Shown) -> None:
        current = self.request and self.request.predictor is result.request.predictor
        if current and self.shown and self.shown.request.same_frame(result.request):
            self.shown = replace(self.shown, answer=result.answer)
            self.changed.emit()
        elif not self._rest.isActive():
            self._predict()

    def _read_ahead(self, request: Request) -> None:
        """Only where decoding is slow. A video has one decoder, which would lose its place."""
        frames = request.frames
        if frames.reading_seconds > _QUICK and not (frames.scan.is_video or self._ahead.busy):
            coming = (request.index + self._direction * step for step in range(2, _READ_AHEAD + 2))
            if wanted := [at for at in coming if 0 <= at < frames.scan.frame_count and at not in frames]:
                self._ahead.start(partial(_read, frames, wanted))


def _read(frames: Frames, wanted: list[int], progress: Progress) -> None:
    for index in wanted:
        progress.check()
        with suppress(BadFile):  # said when the frame is reached
            frames[index]
