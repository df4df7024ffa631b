"""The sweep's jobs in the real window. Each has a new process, so its imports count as they do for a user."""

import resource
import statistics
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from benchmarks.measuring import Measured, peak_bytes, timed
from benchmarks.viewer import Driver
from benchmarks.window import (
    Stalls,
    select_run,
    showing_run,
    shown_wizard,
    until,
    visit_sections,
    walk_wizard,
)
from medtl_gui.ui.main_window import RESULTS, WORKLIST


@contextmanager
def opened_window() -> Iterator[Driver]:
    driver = Driver()
    try:
        yield driver
    finally:
        driver.close()


def watched(what: str, action: Callable[[], object], done: Callable[[], object] = lambda: True) -> Measured:
    stalls = Stalls(str)
    seconds = timed(lambda: (action(), until(done)))[1]
    peak = peak_bytes(resource.getrusage(resource.RUSAGE_SELF))
    return Measured(what, "window", seconds, peak, stalls.longest())


def each(what: str, once: Callable[[int], float], count: int, limit: float) -> Measured:
    """The median of the seconds that `once` returns."""
    times = []
    whole = watched(what, lambda: times.extend(map(once, range(count))))
    return replace(whole, seconds=statistics.median(times), limit=limit)


def opening(series: Path) -> Iterator[Measured]:
    with opened_window() as driver:
        yield each("first picture", lambda _: driver.open(series), 1, 0)


def scrolling(series: Path) -> Iterator[Measured]:
    with opened_window() as driver:
        driver.open(series)
        reader = driver.reader
        count = min(200, (reader.scan.frame_count - 1) // 2)
        yield each("next slice", lambda _: driver.painted(lambda: reader.step(1)), count, 1 / 60)
        yield each("window/level", lambda at: driver.painted(lambda: driver.drag(at)), 60, 1 / 60)


def enhancement(frames: Path) -> Iterator[Measured]:
    with opened_window() as driver:
        driver.tab.settings.enhancement = "ycbcr"
        driver.open(frames)
        reader = driver.reader

        def once(at: int) -> float:
            reader.go_to(at)
            until(lambda: reader.settled)
            assert reader.shown.enhanced.request.enhancement[0] == "ycbcr"
            return reader.shown.enhanced.seconds

        yield each("enhance", once, reader.scan.frame_count, 0.033)


def prediction(frames: Path, model: Path) -> Iterator[Measured]:
    with opened_window() as driver:
        reader = driver.reader

        def once(at: int) -> float:
            def answered() -> bool:
                return reader.shown.request.index == at and reader.shown.answer is not None

            return timed(lambda: (reader.go_to(at), driver.until(answered)))[1]

        yield _answered(driver, frames, model)
        yield each("next prediction, with overlay", once, reader.scan.frame_count // 2, 0.15)


def audit(cohort: Path) -> Iterator[Measured]:
    with opened_window() as driver:

        def read_and_audit() -> None:
            wizard = shown_wizard(driver.window)
            wizard.data.set_folder(cohort)
            until(wizard.data.isComplete)
            wizard.next()
            until(wizard.audit.isComplete)

        yield watched("audit", read_and_audit)


def training(cohort: Path, recipe: str, changes: list[str]) -> Iterator[Measured]:
    with opened_window() as driver:
        window = driver.window
        yield watched(f"{recipe}: the wizard", lambda: walk_wizard(window, cohort, recipe, changes))
        tab, offer = window.train, window.train.wizard.summary.offer
        trained = watched(f"{recipe}: training", tab.wizard.accept, lambda: not tab.busy)
        assert not tab.view.problem.text(), tab.view.problem.text()
        yield replace(trained, estimate=offer.timing.total(offer.plan))


def figures(run: Path, out: Path) -> Iterator[Measured]:
    from medtl_gui.experiments.result_list import remember_run

    run = run.resolve()
    remember_run(run)
    with opened_window() as driver:
        window = driver.window
        yield watched(
            "first figure",
            lambda: window.tabs.setCurrentIndex(RESULTS),
            lambda: showing_run(window.results, run),
        )
        tab, saved = window.results, []
        yield watched("every figure", lambda: visit_sections(tab))
        yield replace(watched("switch runs", lambda: select_run(tab, run)), limit=0.3)
        tab.page.saver.saved.connect(saved.append)
        tab.page.saver.report(tab.page.shown.results)
        dialog = window.findChild(QFileDialog)
        until(dialog.isVisible)
        yield watched("run report", lambda: dialog.fileSelected.emit(str(out / "a.pdf")), lambda: saved)
        dialog.reject()


def study(video: Path, model: Path, out: Path) -> Iterator[Measured]:
    with opened_window() as driver:
        _answered(driver, video, model)
        session = driver.view.study_tools.session
        yield watched("study scan", driver.view.frame_bar.scan.click, lambda: not session.scanning)
        until(lambda: session.settled)
        assert session.overview.scores.complete
        yield _handed_on(driver, "study report", lambda dialog: dialog.save_pdf(out / "a.pdf"))


def dicom(series: Path, model: Path, out: Path) -> Iterator[Measured]:
    with opened_window() as driver:
        _answered(driver, series, model)
        yield _handed_on(driver, "DICOM objects", lambda dialog: dialog.save_dicom(out))


def worklist(folder: Path, model: Path, out: Path) -> Iterator[Measured]:
    with opened_window() as driver:
        driver.window.tabs.setCurrentIndex(WORKLIST)
        tab = driver.window.worklist
        yield watched(
            "worklist", lambda: tab.open_paths([model, folder]), lambda: tab.worklist and not tab.busy
        )
        assert not tab.worklist.unscored

        def sort(column: int) -> float:
            return timed(lambda: (tab.view.order.activated.emit(column), driver.application.processEvents()))[
                1
            ]

        yield each("sort the worklist", sort, len(tab.view.model.columns), 0.1)
        yield watched("export the worklist", lambda: tab.export_to(out / "a.xlsx"), lambda: not tab.busy)


def _answered(driver: Driver, scan: Path, model: Path) -> Measured:
    reader = driver.reader
    return watched(
        "first prediction",
        lambda: driver.tab.open_paths([scan, model]),
        lambda: reader.shown and reader.shown.answer,
    )


def _handed_on(driver: Driver, what: str, save: Callable[..., None]) -> Measured:
    saved = []

    def hand_on() -> None:
        driver.view.tools.hand_on.click()
        dialog = driver.application.activeModalWidget()
        dialog.saved.connect(saved.append)
        until(dialog.pdf.isEnabled)
        save(dialog)
        until(dialog.pdf.isEnabled)
        assert saved, dialog.outcome.text()

    return watched(what, hand_on)
