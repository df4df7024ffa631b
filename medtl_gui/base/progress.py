"""How long work reports on itself and learns that it should stop."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from medtl_gui.base.errors import Cancelled


@dataclass(frozen=True)
class Step:
    stage: str
    done: int = 0
    total: int = 0  # 0: unknown


@dataclass(frozen=True)
class Point:
    """One more point of a live curve. An x that does not advance starts the curve anew."""

    chart: str
    series: str
    x: float
    y: float


@dataclass(frozen=True)
class Note:
    text: str


@dataclass(frozen=True)
class TimeLeft:
    seconds: float


Event = Step | Point | Note | TimeLeft


class Progress:
    """Every report is also a point at which the work can be cancelled."""

    def __init__(self, listener: Callable[[Event], None] | None = None) -> None:
        self._listener = listener
        self._cancelled = threading.Event()

    def cancel(self) -> None:
        self._cancelled.set()

    def check(self) -> None:
        if self._cancelled.is_set():
            raise Cancelled

    def report(self, event: Event) -> None:
        self.check()
        if self._listener:
            self._listener(event)

    def step(self, stage: str, done: int = 0, total: int = 0) -> None:
        self.report(Step(stage, done, total))

    def note(self, text: str) -> None:
        self.report(Note(text))


def spoken_duration(seconds: float) -> str:
    """A duration no more precise than an estimate deserves."""
    if seconds < 55:
        return f"{max(5, 5 * round(seconds / 5))} seconds"
    for unit, length, limit in (("minute", 60, 90), ("hour", 3600, 48)):
        count = round(seconds / length)
        if count < limit:
            return f"{count} {unit}{'' if count == 1 else 's'}"
    return f"{round(seconds / 86400)} days"
