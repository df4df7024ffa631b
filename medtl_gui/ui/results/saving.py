"""Asks where to save a chart, a table or the report, and writes it in the background."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QWidget

from medtl_gui.base.progress import Event, Progress, Step
from medtl_gui.reports.items import Chart, Table
from medtl_gui.ui.save_dialogs import PDF_KIND, PNG_KIND, TABLE_KINDS, ask_where
from medtl_gui.ui.widgets import label, show_error
from medtl_gui.ui.worker import Worker

if TYPE_CHECKING:
    from medtl_gui.experiments.result_data import Results
    from medtl_gui.reports.caveats import Caveat

_CHART_KINDS = PNG_KIND | {"SVG drawing (*.svg)": "svg", "PDF drawing (*.pdf)": "pdf"}

Writer = Callable[[Path, Progress], None]


class Saver(QWidget):
    """A line that says what is being saved, and where it went."""

    saved = Signal(object)  # the path

    def __init__(self) -> None:
        super().__init__()
        self._status = label(role="muted")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._status)
        self.hide()

    def export(self, chart: Chart | None, table: Table | None, caveats: Sequence["Caveat"]) -> None:
        def write(target: Path, _progress: Progress) -> None:
            from medtl_gui.reports.export import export_chart, export_table

            if table and (not chart or target.suffix.lower()[1:] in TABLE_KINDS.values()):
                export_table(table, caveats, target)
            elif chart:
                export_chart(chart, caveats, target)

        kinds = (_CHART_KINDS if chart else {}) | (TABLE_KINDS if table else {})
        self._ask(next(item.title for item in (chart, table) if item), kinds, write)

    def report(self, results: "Results") -> None:
        def write(target: Path, progress: Progress) -> None:
            from medtl_gui.reports.document import write_report

            write_report(results, target, progress)

        self._ask("Report", PDF_KIND, write)

    def _ask(self, title: str, kinds: dict[str, str], write: Writer) -> None:
        name = re.sub(r"\W+", "-", title).strip("-").lower()
        ask_where(self.parentWidget() or self, f"Save “{title}”", name, kinds, partial(self._write, write))

    def _write(self, write: Writer, target: Path) -> None:
        def report(event: Event) -> None:
            if isinstance(event, Step):
                self._status.setText(
                    f"Saving {target.name}: {event.stage.lower()} ({event.done + 1} of {event.total})…"
                )

        def succeed() -> None:
            self._status.setText(f"Saved {target}")
            self.show()
            self.saved.emit(target)

        def fail(message: str) -> None:
            self.hide()
            show_error(self.window(), message)

        self._status.setText(f"Saving {target.name}…")
        self.show()
        worker = Worker(self)  # one for each file, so that a second does not cancel the first
        worker.reported.connect(report)
        worker.succeeded.connect(succeed)
        worker.failed.connect(fail)
        for end in (worker.succeeded, worker.failed):
            end.connect(worker.deleteLater)
        worker.start(lambda progress: write(target, progress))
