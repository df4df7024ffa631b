import sys
import threading

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QMessageBox, QWidget

from medtl_gui.base import log
from medtl_gui.base.errors import MedTLError
from medtl_gui.base.log import log_error, log_file
from medtl_gui.cli import models
from medtl_gui.cli.main import run_command
from medtl_gui.ui.unexpected import UncaughtErrors
from medtl_gui.ui.widgets import show_error
from medtl_gui.ui.worker import Worker


def fault(*_):
    patient = "/scans/Jane Doe/1.dcm"
    try:
        {}[patient]
    except KeyError as error:
        error.add_note(patient)
        raise ValueError(patient) from error


def check_log(entries=1):
    text = log_file().read_text()
    assert text.count("builtins.ValueError") == text.count("after builtins.KeyError") == entries
    assert "in fault" in text and "Jane" not in text and "/" not in text


@pytest.fixture
def window(keep, monkeypatch):
    for module in (sys, threading):
        monkeypatch.setattr(module, "excepthook", module.excepthook)
    window = keep(QWidget())
    UncaughtErrors(window)
    return window


@pytest.mark.parametrize("place", ["window", "thread", "silent worker", "worker with a dialog"])
def test_a_fault_anywhere_shows_one_dialog_and_logs_no_patient(qtbot, window, place):
    if place == "window":
        for _ in range(3):
            QTimer.singleShot(0, fault)
    elif place == "thread":
        threading.Thread(target=fault, name="Jane Doe").start()
    else:
        worker = Worker(window)
        if "dialog" in place:
            worker.failed.connect(lambda message: show_error(window, message))
        worker.start(fault)
    qtbot.waitUntil(lambda: bool(window.findChildren(QMessageBox)))
    [box] = window.findChildren(QMessageBox)
    assert str(log_file()) in box.text() and "Jane" not in box.text()
    check_log()


def test_a_failure_with_a_known_cause_is_shown_and_not_logged(qtbot, window):
    def refuse():
        raise MedTLError("The disk is full.")

    QTimer.singleShot(0, refuse)
    qtbot.waitUntil(lambda: bool(window.findChildren(QMessageBox)))
    assert window.findChild(QMessageBox).text() == "The disk is full." and not log_file().exists()


def test_a_command_logs_a_fault(monkeypatch, capsys):
    monkeypatch.setattr(models, "run", fault)
    assert run_command(["models"]) == 1
    assert str(log_file()) in capsys.readouterr().err
    check_log()


def test_the_log_is_bounded_even_by_endless_recursion(monkeypatch):
    def endless():
        endless()

    monkeypatch.setattr(log, "MOST_BYTES", 10_000)
    with pytest.raises(RecursionError) as caught:
        endless()
    for _ in range(30):
        log_error(caught.value)
    sizes = [path.stat().st_size for path in log_file().parent.iterdir()]
    assert len(sizes) == 2 and max(sizes) <= 10_000


def test_a_log_that_cannot_be_written_is_no_second_fault():
    log_file().parent.write_text("in the way")
    assert log_error(ValueError()) == "No log could be written."
