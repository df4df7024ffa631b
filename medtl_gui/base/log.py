"""Unexpected errors are logged by their type and their place in the code.

A message, a file name or a variable may name a patient, so none is ever written.
"""

import platform
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from medtl_gui import __version__
from medtl_gui.base.paths import user_path

MOST_BYTES = 256 << 10  # in the log, and in the one before it
_MOST_FRAMES = 40
_MOST_CAUSES = 5
_writing = threading.Lock()


def log_file() -> Path:
    return user_path("logs", "errors.log")


def trace(error: BaseException) -> str:
    lines: list[str] = []
    link: BaseException | None = error
    for depth in range(_MOST_CAUSES):
        if link is None:
            break
        lines.append(f"{'after ' if depth else ''}{type(link).__module__}.{type(link).__qualname__}")
        lines += [
            f"  {frame.f_globals.get('__name__', '?')}, line {line}, in {frame.f_code.co_qualname}"
            for frame, line in list(traceback.walk_tb(link.__traceback__))[-_MOST_FRAMES:]
        ]
        link = link.__cause__ or link.__context__
    return "\n".join(lines)


def log_error(error: BaseException) -> str:
    """Write it down, and return a sentence that says where."""
    system = f"Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    entry = f"{time.strftime('%Y-%m-%d %H:%M:%S')} MedTL {__version__}, {system}\n{trace(error)}\n\n"
    file = log_file()
    try:
        with _writing:
            file.parent.mkdir(parents=True, exist_ok=True)
            if file.exists() and file.stat().st_size + len(entry) > MOST_BYTES:
                file.replace(file.with_name("earlier-errors.log"))
            with file.open("a", encoding="utf-8") as log:
                log.write(entry)
    except OSError:
        return "No log could be written."
    return f"A log with no patient details is in {file}."


def catch_uncaught(report: Callable[[BaseException], None]) -> None:
    """Hand over whatever nothing catches, on any thread."""

    def in_thread(failure: threading.ExceptHookArgs) -> None:
        if failure.exc_value and not isinstance(failure.exc_value, SystemExit):
            report(failure.exc_value)

    sys.excepthook = lambda _kind, error, _traceback: report(error)
    threading.excepthook = in_thread
