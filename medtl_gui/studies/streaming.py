"""Frames in, answers out: the one way in which many frames meet a model."""

import time
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Generic, TypeVar

import cv2
import numpy as np

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.imaging.scan import BadFile, Frame, Scan
from medtl_gui.models.answer import Answer

if TYPE_CHECKING:
    from medtl_gui.models.engine import Engine
    from medtl_gui.models.model import Model

Tag = TypeVar("Tag")
_Item = tuple[Tag, Frame | MedTLError]
_AHEAD = 2  # batches decoded beyond those being answered
_BATCH_BYTES, _BATCH_SECONDS = 32 << 20, 0.25


@dataclass(frozen=True)
class Answered(Generic[Tag]):
    """Has an answer or else an error."""

    tag: Tag
    answer: Answer | None
    colour: tuple[int, ...] = (0, 0, 0)  # the frame's mean
    error: MedTLError | None = None


def read_frames(scan: Scan, indices: Iterable[int] | None = None) -> Iterator[tuple[int, Frame | BadFile]]:
    """A frame that cannot be read gives its error, and the rest follow."""
    for index in range(scan.frame_count) if indices is None else indices:
        try:
            yield index, scan.frame(index)
        except BadFile as error:
            yield index, error.with_traceback(None)


def answer_frames(
    model: "Model",
    frames: Iterable[_Item[Tag]],
    progress: Progress,
    *,
    expected: int = 0,
    with_heat: bool = False,
) -> Generator[Answered[Tag], None, None]:
    """In order. This thread decodes while others answer; `expected` is how many there are at least."""
    from medtl_gui.models.engine import MANY, Engine, streams

    engine, drawn, frames = Engine(model, many=expected >= MANY), 0, iter(frames)
    pool, most = ThreadPoolExecutor(streams()), streams() + _AHEAD
    waiting: deque[Future[list[Answered[Tag]]]] = deque()
    try:
        while batch := _next_batch(frames, engine.batch, progress):
            waiting.append(pool.submit(_answered, engine, batch, with_heat))
            while waiting and (len(waiting) >= most or waiting[0].done()):
                yield from _result(waiting.popleft(), progress)
            drawn += len(batch)
            if drawn >= MANY and not engine.many:
                engine = Engine(model, many=True)
        while waiting:
            yield from _result(waiting.popleft(), progress)
    finally:
        pool.shutdown(cancel_futures=True)


def _next_batch(frames: Iterator[_Item[Tag]], most: int, progress: Progress) -> list[_Item[Tag]]:
    """Fewer if they are large, or slow to come."""
    batch, room, deadline = [], _BATCH_BYTES, time.monotonic() + _BATCH_SECONDS
    for tag, each in islice(frames, most):
        progress.check()
        batch.append((tag, each))
        room -= each.pixels.nbytes if isinstance(each, Frame) else 0
        if room <= 0 or time.monotonic() > deadline:
            break
    return batch


def _answered(engine: "Engine", batch: list[_Item[Tag]], with_heat: bool) -> list[Answered[Tag]]:
    frames = [each for _, each in batch if isinstance(each, Frame)]
    pictures = list(map(engine.model.picture, frames))
    answers = map(engine.explain, frames, pictures) if with_heat else engine.answer(pictures)
    found = zip(answers, map(_mean_colour, pictures), strict=True)
    return [
        Answered(tag, *next(found)) if isinstance(each, Frame) else Answered(tag, None, error=each)
        for tag, each in batch
    ]


def _mean_colour(picture: np.ndarray) -> tuple[int, ...]:
    channels = picture.shape[2]
    return tuple(map(round, cv2.mean(picture)[:channels])) * (3 // channels)


def _result(future: Future[list[Answered[Tag]]], progress: Progress) -> list[Answered[Tag]]:
    while not wait([future], timeout=0.1).done:
        progress.check()
    return future.result()
