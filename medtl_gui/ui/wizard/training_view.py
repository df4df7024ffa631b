"""What is on show while a model trains."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QPlainTextEdit, QVBoxLayout, QWidget

from medtl_gui.base.progress import Event, Note, Point, Step, TimeLeft, spoken_duration
from medtl_gui.ui.widgets import StepBar, button, label
from medtl_gui.ui.wizard.live_chart import LiveChart


class TrainingView(QWidget):
    cancel_requested = Signal()
    resume_requested = Signal()
    back_requested = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.title, self.time_left, self.problem = label(role="title"), label(), label(role="warning")
        self.time_left.setWordWrap(False)
        self.problem.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.bar = StepBar()
        self.charts = {name: LiveChart(name) for name in ("Loss", "Accuracy", "Genetic search")}
        self.notes = QPlainTextEdit(readOnly=True)
        self.notes.setMaximumHeight(96)
        self.notes.setAccessibleName("Notes")
        self.cancel = button("Cancel", self.cancel_requested.emit)
        self.back = button("Back to the wizard", self.back_requested.emit)
        self.resume = button("Resume", self.resume_requested.emit, "primary")
        top, charts, actions = QHBoxLayout(), QHBoxLayout(), QHBoxLayout()
        top.addWidget(self.title, 1)
        top.addWidget(self.time_left)
        for chart in self.charts.values():
            charts.addWidget(chart)
        actions.addStretch(1)
        for action in (self.back, self.resume, self.cancel):
            actions.addWidget(action)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(20, 16, 20, 12)
        layout.setSpacing(12)
        layout.addLayout(top)
        layout.addWidget(self.bar)
        layout.addWidget(self.problem)
        layout.addLayout(charts, 1)
        layout.addStretch(0)
        layout.addWidget(self.notes)
        layout.addLayout(actions)

    def begin(self, title: str) -> None:
        self.title.setText(title)
        self.bar.show_event(Step("Starting…"))
        self.notes.clear()
        self.notes.hide()
        for chart in self.charts.values():
            chart.clear()
            chart.hide()
        self._set_running(True)

    def show_event(self, event: Event) -> None:
        match event:
            case Step():
                self.bar.show_event(event)
            case Point(chart):
                self.charts[chart].add(event)
                self.charts[chart].show()
            case TimeLeft(seconds):
                self.time_left.setText(f"About {spoken_duration(seconds)} left")
            case Note(text):
                self.notes.appendPlainText(text)
                self.notes.show()

    def stopping(self) -> None:
        self.cancel.setEnabled(False)
        self.bar.show_event(Step("Stopping…"))

    def stopped(self, title: str, message: str, resume: str) -> None:
        self.title.setText(title)
        self.problem.setText(message)
        self.resume.setText(resume)
        self._set_running(False)
        self.resume.setFocus()

    def _set_running(self, running: bool) -> None:
        self.time_left.clear()
        self.cancel.setEnabled(running)
        for widget in (self.bar, self.cancel):
            widget.setVisible(running)
        for other in (self.problem, self.back, self.resume):
            other.setVisible(not running)
