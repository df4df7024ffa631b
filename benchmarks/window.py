"""Start-up, and the event loop during training, through the real window: `python -m benchmarks.window`.

With no data named, it presses the practice button. With DATA it goes through the wizard, cancels once,
resumes, and scrolls through a series in Read until training ends.
"""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

from PySide6.QtCore import QEventLoop, QItemSelectionModel, Qt, QTimer
from PySide6.QtTest import QTest

from benchmarks.measuring import SERIES
from medtl_gui.base.memory import share_one_heap
from medtl_gui.ui.app import make_application
from medtl_gui.ui.main_window import READ, TRAIN, MainWindow
from medtl_gui.ui.worker import Worker

LEAVE_ONCE_PAINTED = """
import os, sys
from PySide6.QtWidgets import QApplication, QMainWindow
def painted(*_):
    for window in QApplication.topLevelWidgets():
        window.repaint()
    QApplication.processEvents()
    os._exit("torch" in sys.modules)
QApplication.exec = painted
"""
STARTS = {
    "bare": "application = QApplication([]); window = QMainWindow(); window.show(); application.exec()",
    "medtl": "from medtl_gui.__main__ import main; main()",
}


def start_up(repeats):
    """The seconds until a bare window is painted, and until MedTL's is."""
    times = {name: [] for name in STARTS}
    for _ in range(repeats):
        for name, program in STARTS.items():
            start = time.perf_counter()
            subprocess.run([sys.executable, "-c", LEAVE_ONCE_PAINTED + program], check=True)
            times[name].append(time.perf_counter() - start)
    return [statistics.median(each) for each in times.values()]


def until(condition):
    loop, timer = QEventLoop(), QTimer(interval=10)
    timer.timeout.connect(lambda: condition() and loop.quit())
    timer.start()
    loop.exec()


class Stalls:
    def __init__(self, stage):
        self.gaps, self._last, self._stage = [], time.perf_counter(), stage
        self._timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self._timer.start()

    def _tick(self):
        now = time.perf_counter()
        self.gaps.append((now - self._last, self._stage()))
        self._last = now

    def longest(self):
        self._timer.stop()
        self._tick()
        return max(self.gaps)[0]

    def report(self):
        worst = "; ".join(f"{gap * 1000:.0f} ms ({stage})" for gap, stage in sorted(self.gaps)[:-4:-1])
        print(f"| longest stalls during training | {worst} | 100 ms |")


def practise(window):
    start = time.perf_counter()
    window.read.practice_requested.emit()
    until(lambda: not window.train.busy)
    assert not window.train.view.problem.text(), window.train.view.problem.text()
    print(f"| practice button to Results | {time.perf_counter() - start:.0f} s | about a minute |")


def showing_run(tab, folder):
    page = tab.page
    return page.shown and page.shown.results.folder == folder and page.cards and page.cards[0].view.up_to_date


def select_run(tab, folder):
    """Until its confusion matrix is drawn anew."""
    before, names = (
        tab.page.shown,
        [tab.runs.item(at).text().split("\n")[0] for at in range(tab.runs.count())],
    )
    tab.runs.clearSelection()
    tab.runs.setCurrentRow(names.index(folder.name), QItemSelectionModel.SelectionFlag.ClearAndSelect)
    until(lambda: tab.page.shown is not before and showing_run(tab, folder))


def visit_sections(tab):
    for index in [*range(1, tab.page.tabs.count()), 0]:
        tab.page.tabs.setCurrentIndex(index)
        for _ in range(5):  # a section's charts are placed row by row
            until(lambda: not any(worker.busy for worker in tab.findChildren(Worker)))


def shown_wizard(window):
    window.tabs.setCurrentIndex(TRAIN)
    until(window.tabs.currentWidget().layout)
    return window.train.wizard


def walk_wizard(window, data, recipe, changes):
    """Up to its last page, with the estimate made."""
    from medtl_gui.experiments.recipe_files import parse_changes

    wizard = shown_wizard(window)
    wizard.data.set_folder(data)
    while wizard.currentPage() is not wizard.summary:
        if wizard.currentPage() is wizard.method:
            wizard.method.choose(recipe)
            until(wizard.method.isComplete)
            wizard.method.draft.changes |= parse_changes(changes)
        until(wizard.currentPage().isComplete)
        wizard.next()
    until(lambda: not wizard.summary.worker.busy)
    assert wizard.summary.offer, wizard.summary.problem.text()


def train(window, data, recipe, changes):
    window.read.open_paths([SERIES])
    walk_wizard(window, data, recipe, changes)
    tab, wizard = window.train, window.train.wizard
    offer, folder = wizard.summary.offer, wizard.summary.folder
    stalls = Stalls(tab.view.bar.stage.text)
    wizard.accept()
    until(lambda: not tab.busy or tab.view.bar.stage.text().count("Epoch"))
    start = time.perf_counter()
    until(lambda: time.perf_counter() > start + 2)
    tab.view.cancel.click()
    until(lambda: not tab.busy)
    print(f"| cancel | {time.perf_counter() - start - 2:.2f} s | 2 s |")
    start = time.perf_counter()
    tab.view.resume.click()
    until(lambda: not tab.busy or tab.view.charts["Loss"].series.get("validation"))
    window.tabs.setCurrentIndex(READ)
    scroller = QTimer(interval=100)
    scroller.timeout.connect(lambda: QTest.keyClick(window.focusWidget() or window, Qt.Key.Key_Down))
    scroller.start()
    reading = time.perf_counter()
    until(lambda: time.perf_counter() > reading + 5)
    scroller.stop()
    window.tabs.setCurrentIndex(TRAIN)
    until(lambda: not tab.busy)
    stalls.report()
    estimate = offer.timing.total(offer.plan)
    print(f"| training | {time.perf_counter() - start:.0f} s; estimated {estimate:.0f} s | |")
    print(f"\nThe run is in {folder}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, metavar="DATA")
    parser.add_argument("--recipe", default="standard")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    print("| what | measured | target |\n|---|---|---|")
    if not options.data:
        bare, ours = start_up(7)
        print(
            f"| window up, without torch | {ours:.2f} s: {ours / bare:.1f}x a bare one's {bare:.2f} s | 4x |"
        )
    share_one_heap()
    _application, window = make_application(), MainWindow()
    window.show()
    if options.data:
        train(window, options.data, options.recipe, options.set)
    else:
        practise(window)
    window.close()


if __name__ == "__main__":
    main()
