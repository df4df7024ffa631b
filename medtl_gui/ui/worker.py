"""Runs work off the GUI thread and hands the result back on it."""

import time
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, QThread, Signal
from PySide6.QtWidgets import QWidget

from medtl_gui.base.errors import Cancelled, is_unexpected
from medtl_gui.base.progress import Event, Progress, Step
from medtl_gui.ui.unexpected import explain
from medtl_gui.ui.widgets import show_error

Job = Callable[[Progress], Any]
_STEP_INTERVAL = 0.05  # seconds; more reports than this only load the event loop


class _JobThread(QThread):
    reported = Signal(object)

    def __init__(self, job: Job, parent: QObject) -> None:
        super().__init__(parent)
        self.setStackSize(16 << 20)  # importing torch overflows macOS's default of 512 kB
        self.progress = Progress(self._relay)
        self.result: Any = None
        self.cancelled, self.unexpected, self.failure = False, False, ""
        self._job = job
        self._last_step = ("", 0.0)

    def run(self) -> None:
        try:
            self.result = self._job(self.progress)
        except Cancelled:
            self.cancelled = True
        except BaseException as error:  # only its words are kept: its traceback holds all that the job held
            self.failure, self.unexpected = explain(error), is_unexpected(error)

    def _relay(self, event: Event) -> None:
        if isinstance(event, Step):
            stage, then = self._last_step
            now = time.monotonic()
            if event.stage == stage and event.done < event.total and now - then < _STEP_INTERVAL:
                return
            self._last_step = (event.stage, now)
        self.reported.emit(event)


class Worker(QObject):
    """One job at a time. A newer job cancels the one before it, whose result is never delivered."""

    reported = Signal(object)  # an Event
    succeeded = Signal(object)  # the job's result
    failed = Signal(str)
    cancelled = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._thread: _JobThread | None = None
        self._waiting: Job | None = None
        self._dropped = False

    @property
    def busy(self) -> bool:
        return self._thread is not None

    def start(self, job: Job) -> None:
        if self._thread:
            self.cancel()
            self._waiting = job
            return
        self._dropped = False
        self._thread = _JobThread(job, self)
        self._thread.reported.connect(self._report)
        self._thread.finished.connect(self._finish)
        self._thread.start()

    def cancel(self) -> None:
        self._waiting = None
        if self._thread:
            self._dropped = True
            self._thread.progress.cancel()

    def wait(self) -> None:
        if self._thread:
            self._thread.wait()

    def _report(self, event: Event) -> None:
        if not self._dropped:
            self.reported.emit(event)

    def _finish(self) -> None:
        thread, self._thread = self._thread, None
        assert thread is not None
        thread.wait()
        thread.deleteLater()
        if self._waiting:
            job, self._waiting = self._waiting, None
            self.start(job)
        elif self._dropped or thread.cancelled:
            self.cancelled.emit()
        elif thread.failure:
            self.failed.emit(thread.failure)
            if thread.unexpected:  # many jobs have nowhere to show a failure
                self._show(thread.failure)
        else:
            self.succeeded.emit(thread.result)

    def _show(self, message: str) -> None:
        owner = self.parent()
        while owner and not (isinstance(owner, QWidget) and owner.isVisible()):
            owner = owner.parent()
        if isinstance(owner, QWidget):
            show_error(owner, message)


def stop_workers(root: QObject) -> None:
    """End every job below `root`. Qt aborts if a running thread is destroyed."""
    workers = root.findChildren(Worker)
    for worker in workers:
        worker.cancel()
    for worker in workers:
        worker.wait()
