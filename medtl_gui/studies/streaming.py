"""Frames in, answers out: the one way in which many frames meet a model."""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Generic, TypeVar

import cv2

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.imaging.scan import BadFile, Frame, Scan
from medtl_gui.models.answer import Answer

if TYPE_CHECKING:
    from medtl_gui.models.model import Model

Tag = TypeVar("Tag")


@dataclass(frozen=True)
class Answered(Generic[Tag]):
    """Has an answer or else an error."""

    tag: Tag
    answer: Answer | None
    error: MedTLError | None = None
    colour: tuple[int, ...] = (0, 0, 0)  # the frame's mean


def read_frames(scan: Scan, indices: Iterable[int] | None = None) -> Iterator[tuple[int, Frame | BadFile]]:
    """A frame that cannot be read gives its error, and the rest follow."""
    for index in range(scan.frame_count) if indices is None else indices:
        try:
            yield index, scan.frame(index)
        except BadFile as error:
            yield index, error.with_traceback(None)


def answer_frames(
    model: "Model",
    frames: Iterable[tuple[Tag, Frame | MedTLError]],
    progress: Progress,
    *,
    expected: int = 0,
    with_heat: bool = False,
) -> Generator[Answered[Tag], None, None]:
    """In order. `frames` is drawn on in another thread; `expected` is how many there are, if known."""
    pictures = ((tag, each if isinstance(each, MedTLError) else model.picture(each)) for tag, each in frames)
    while batch := list(islice(pictures, 16)):
        progress.check()
        sound = [each for _, each in batch if not isinstance(each, MedTLError)]
        answers = iter(model.answer(sound, with_heat) if sound else ())
        for tag, each in batch:
            if isinstance(each, MedTLError):
                yield Answered(tag, None, each)
            else:
                mean = cv2.mean(each)[: each.shape[2]] * (3 // each.shape[2])
                yield Answered(tag, next(answers), colour=tuple(map(round, mean)))
