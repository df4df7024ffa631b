"""Any error that nothing dealt with ends in a dialog, and an unexpected one in the log as well."""

import os
import time
import traceback

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QApplication, QWidget

from medtl_gui.base.errors import Cancelled, describe, is_unexpected
from medtl_gui.base.log import catch_uncaught, log_error, trace
from medtl_gui.ui.widgets import show_error

_QUIET = 60  # seconds before one fault is shown again, as a fault in painting recurs when its dialog closes


def explain(error: BaseException) -> str:
    """Words for the window. An unexpected error's own may name a patient, so they are left out."""
    if not is_unexpected(error):
        return describe(error)
    if os.environ.get("MEDTL_DEBUG"):
        traceback.print_exception(error)
    return (
        f"Something unexpected went wrong ({type(error).__name__}), and what MedTL was doing did not finish. "
        f"If it happens again, restart MedTL and report it.\n\n{log_error(error)}"
    )


class UncaughtErrors(QObject):
    """Takes over the interpreter's hooks, so only the real application makes one."""

    _caught = Signal(str)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self._shown: dict[str, float] = {}
        self._caught.connect(self._show, Qt.ConnectionType.QueuedConnection)
        catch_uncaught(self._report)

    def _report(self, error: BaseException) -> None:
        if isinstance(error, KeyboardInterrupt | Cancelled):
            return
        if is_unexpected(error):
            fault, now = trace(error), time.monotonic()
            if now < self._shown.get(fault, 0):
                return
            self._shown[fault] = now + _QUIET
        self._caught.emit(explain(error))

    def _show(self, message: str) -> None:
        show_error(QApplication.activeModalWidget() or self._window, message)
