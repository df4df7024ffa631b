"""Starts the window."""

import sys
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from medtl_gui import __version__
from medtl_gui.base.paths import resource
from medtl_gui.ui.importing import ease_imports
from medtl_gui.ui.main_window import MainWindow
from medtl_gui.ui.theme import apply_theme
from medtl_gui.ui.unexpected import UncaughtErrors

_SETTLED = 600  # milliseconds after the start, so that nothing holds up the first picture


def make_application() -> QApplication:
    # The GUI thread takes Python's lock for every event, and by default waits 5 ms each time for a worker.
    sys.setswitchinterval(0.001)
    ease_imports()
    application = QApplication(sys.argv[:1])
    application.setApplicationName("MedTL")
    application.setDesktopFileName("medtl")
    application.setApplicationVersion(__version__)
    application.setWindowIcon(QIcon(str(resource("icons", "medtl.svg"))))
    apply_theme(application)
    return application


def run_window(paths: list[Path]) -> int:
    application = make_application()
    window = MainWindow()
    UncaughtErrors(window)
    window.show()
    window.open_paths(paths)
    QTimer.singleShot(_SETTLED, window, window.offer_to_resume)
    return application.exec()
