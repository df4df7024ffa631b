import subprocess
import sys

import pytest
from PySide6.QtWidgets import QMessageBox

from medtl_gui.experiments.result_format import CLAIM
from medtl_gui.experiments.unfinished import UnfinishedRun, note_unfinished
from medtl_gui.ui.main_window import READ, TRAIN, WORKLIST, MainWindow
from medtl_gui.ui.wizard.train_tab import TrainTab
from medtl_gui.ui.worklist.worklist_tab import WorklistTab

HEAVY_ONCE_SHOWN = """
import os, sys
from PySide6.QtWidgets import QApplication
def shown(_):
    print(sorted({"numpy", "pydicom", "torch"} & set(sys.modules)), flush=True)
    os._exit(0)
QApplication.exec = shown
from medtl_gui.__main__ import main
main()
"""


@pytest.fixture
def window(keep):
    return keep(MainWindow())


def test_the_window_is_up_before_any_heavy_library_is_imported():
    assert subprocess.check_output([sys.executable, "-c", HEAVY_ONCE_SHOWN], text=True).strip() == "[]"


def test_an_unfinished_run_is_offered_and_goes_to_the_train_tab(window, qtbot, tmp_path, monkeypatch):
    resumed, run = [], UnfinishedRun(tmp_path, tmp_path / "images", final_fit=False)
    monkeypatch.setattr(TrainTab, "continue_run", lambda _, run: resumed.append(run.folder))
    offer = window.offer_to_resume()
    qtbot.waitUntil(lambda: not offer.worker.busy)
    assert not offer.isVisible()

    (tmp_path / CLAIM).write_text("{}")
    note_unfinished(run)
    offer = window.offer_to_resume()
    qtbot.waitUntil(offer.isVisible)
    offer.resume_buttons[0].click()
    assert resumed == [tmp_path] and window.tabs.currentIndex() == TRAIN


def test_reviewed_frames_open_in_the_wizard(window, qtbot, drawn):
    window.read.cohort_exported.emit(drawn)
    page = window.train.wizard.data
    qtbot.waitUntil(page.isComplete, timeout=30_000)
    assert page.isVisible() and page.cohort.folder == drawn


def test_a_row_of_the_worklist_opens_in_read_with_its_model(window, qtbot, drawn, tmp_path):
    picture, model = next(drawn.rglob("*.jpg")), tmp_path / "m.medtl"
    window.tabs.setCurrentIndex(WORKLIST)
    window.worklist.open_requested.emit([picture], 0, model)
    qtbot.waitUntil(lambda: bool(window.read.view and window.read.view.study), timeout=30_000)
    assert window.tabs.currentIndex() == READ and window.read.view.panel.models.path == model
    assert window.read.view.study.scan.source(0)[0] == picture


def test_quitting_during_a_worklist_asks_first(window, monkeypatch):
    window.tabs.setCurrentIndex(WORKLIST)
    with monkeypatch.context() as patch:
        patch.setattr(WorklistTab, "busy", True)
        patch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.No)
        assert not window.close()
        patch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Yes)
        assert window.close()
