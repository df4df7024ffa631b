"""The smoke test's checks of the real window."""

import os
import shutil
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from PIL import Image, ImageGrab

from smoke_commands import SOURCE
from smoke_sandbox import PATIENCE_SECONDS, Sandbox, SmokeError, expect

_STEP_SECONDS = 120
# Qt's own log says when it has painted, so the program needs no test switch.
_PAINT_LOG = {"QT_LOGGING_RULES": "qt.widgets.painting=true", "QT_FORCE_STDERR_LOGGING": "1"}


def can_be_driven() -> bool:
    return all(map(shutil.which, ("Xvfb", "xdotool")))


@contextmanager
def virtual_screen() -> Iterator[str]:
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1366x768x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


def start_up(box: Sandbox) -> str:
    """Both run outside the sandbox, as entering it takes time."""
    times = [(_until_painted(box, [str(box.program)]), _until_painted(box, SOURCE)) for _ in range(7)]
    built, plain = map(statistics.median, zip(*times, strict=True))
    return f"painted after {built:.2f} s; from source, {plain:.2f} s"


def _until_painted(box: Sandbox, command: list[str]) -> float:
    start, log, environment = time.perf_counter(), [], box.outside_environment() | _PAINT_LOG
    with subprocess.Popen(command, cwd=box.folder, env=environment, stderr=subprocess.PIPE) as window:
        deadline = threading.Timer(_STEP_SECONDS, window.kill)
        deadline.start()
        try:
            for line in window.stderr:
                if b"Flushing" in line:
                    return time.perf_counter() - start
                log.append(line.decode(errors="replace"))
        finally:
            deadline.cancel()
            window.kill()
    raise SmokeError(f"The window did not open.\n{''.join(log[-20:])}")


class Driver:
    """Presses keys and looks at the screen, as a user does. Each step leaves a screenshot."""

    def __init__(self, box: Sandbox, window: subprocess.Popen[bytes]) -> None:
        self._box, self._window, self._display = box, window, box.environment["DISPLAY"]

    def xdotool(self, *arguments: str) -> str:
        environment = os.environ | {"DISPLAY": self._display}
        return subprocess.run(["xdotool", *arguments], env=environment, capture_output=True, text=True).stdout

    def keys(self, *keys: str) -> None:
        self.xdotool("key", "--delay", "200", *keys)

    def screen(self) -> np.ndarray:
        return np.asarray(ImageGrab.grab(xdisplay=self._display), np.int16)

    def wait(self, what: str, happened: Callable[[], object], seconds: int = _STEP_SECONDS) -> None:
        deadline = time.monotonic() + seconds
        while not (done := happened()) and self._window.poll() is None and time.monotonic() < deadline:
            time.sleep(0.2)
        Image.fromarray(self.screen().astype(np.uint8)).save(self._box.folder / f"window, {what}.png")
        expect(done, f"The window never showed {what}.")

    def focus(self, title: str) -> None:
        search = ("search", "--onlyvisible", "--name", title)
        self.wait(title.strip("^$"), lambda: self.xdotool(*search))
        self.xdotool(*search, "windowfocus", "--sync")

    def press(self, what: str, *keys: str) -> None:
        """At least a hundredth of the screen must change."""
        before = self.screen()
        self.keys(*keys)
        self.wait(what, lambda: (abs(self.screen() - before).max(2) > 8).mean() > 0.01)

    def shows_colour(self) -> bool:
        """Where the pictures are, clear of the controls."""
        return bool((np.ptp(self.screen()[200:480, 300:], axis=2) > 20).mean() > 0.001)


@contextmanager
def _window(box: Sandbox, *paths: object) -> Iterator[Driver]:
    """It must then quit cleanly when asked to."""
    errors = box.folder / "window.log"
    with (
        errors.open("wb") as log,
        subprocess.Popen(box.command(*paths), cwd=box.folder, env=box.environment, stderr=log) as window,
    ):
        try:
            driver = Driver(box, window)
            driver.focus("^MedTL$")
            yield driver
            driver.keys("ctrl+q")
            expect(window.wait(_STEP_SECONDS) == 0, f"It quit with status {window.returncode}.")
        finally:
            window.kill()
    expect("Traceback" not in errors.read_text(errors="replace"), errors.read_text(errors="replace"))


def reading(box: Sandbox) -> str:
    """The scan is grey, so colour in the picture can only be the model's overlay."""
    with _window(box, "quick/model.medtl", sorted(box.folder.glob("data/*brain-lesion/*.jpg"))[0]) as driver:
        driver.wait("the overlay", driver.shows_colour)
        driver.keys("g")
        driver.wait("the overlay hidden", lambda: not driver.shows_colour())
        driver.press("the inverted scan", "i")
        for number in range(4, 0, -1):
            driver.press(f"tab {number}", f"ctrl+{number}")
        for key, title in (("ctrl+l", "library"), ("F1", "manual")):
            driver.keys(key)
            driver.focus(title)
            driver.press(f"the {title} closed", "Escape")
            driver.focus("^MedTL$")
    return "overlay, keys, every tab, the library, the manual and Quit"


def practice(box: Sandbox) -> str:
    before = set(box.home.rglob("results.json"))
    with _window(box) as driver:
        driver.keys("alt+h", "p")
        driver.wait(
            "the end of training", lambda: set(box.home.rglob("results.json")) - before, PATIENCE_SECONDS
        )
        driver.wait("the results", driver.shows_colour)
    return "the practice set is drawn, trained on and its results shown"
