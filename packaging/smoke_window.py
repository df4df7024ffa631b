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

from edition import ROOT
from smoke_commands import SOURCE
from smoke_sandbox import Sandbox, SmokeError, expect

_PATIENCE_SECONDS = 120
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
    source = {name: str(box.folder / "source") for name in ("HOME", "MEDTL_HOME")} | {"PYTHONPATH": str(ROOT)}
    times = [(_until_painted(box, box.command(), {}), _until_painted(box, SOURCE, source)) for _ in range(5)]
    built, plain = map(statistics.median, zip(*times, strict=True))
    return f"painted after {built:.2f} s; from source, {plain:.2f} s"


def _until_painted(box: Sandbox, command: list[str], changes: dict[str, str]) -> float:
    start, log, environment = time.perf_counter(), [], box.environment | _PAINT_LOG | changes
    with subprocess.Popen(command, cwd=box.folder, env=environment, stderr=subprocess.PIPE) as window:
        deadline = threading.Timer(_PATIENCE_SECONDS, window.kill)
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

    def screen(self) -> np.ndarray:
        return np.asarray(ImageGrab.grab(xdisplay=self._display), np.int16)

    def wait(self, what: str, happened: Callable[[], object]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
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
        self.xdotool("key", "--delay", "200", *keys)
        self.wait(what, lambda: (abs(self.screen() - before).max(2) > 8).mean() > 0.01)

    def colourful_share(self) -> float:
        return float((np.ptp(self.screen(), axis=2) > 40).mean())


def reading(box: Sandbox) -> str:
    """The scan is grey, so colour in the picture can only be the model's overlay."""
    scan = sorted(box.folder.glob("data/*brain-lesion/*.jpg"))[0]
    errors = box.folder / "window.log"
    command = box.command("quick/model.medtl", scan)
    with (
        errors.open("wb") as log,
        subprocess.Popen(command, cwd=box.folder, env=box.environment, stderr=log) as window,
    ):
        try:
            driver = Driver(box, window)
            driver.focus("^MedTL$")
            driver.wait("the overlay", lambda: driver.colourful_share() > 0.006)
            driver.press("the inverted scan", "i")
            for number in range(4, 0, -1):
                driver.press(f"tab {number}", f"ctrl+{number}")
            for keys, title in ((("ctrl+l",), "[Ll]ibrary"), (("alt+h", "r"), "manual")):
                driver.xdotool("key", "--delay", "200", *keys)
                driver.focus(title)
                driver.press(f"the {title} closed", "Escape")
                driver.focus("^MedTL$")
            driver.xdotool("key", "ctrl+q")
            expect(window.wait(_PATIENCE_SECONDS) == 0, f"It quit with status {window.returncode}.")
        finally:
            window.kill()
    expect("Traceback" not in errors.read_text(errors="replace"), errors.read_text(errors="replace"))
    return "overlay, keys, every tab, the library, the manual and Quit"
