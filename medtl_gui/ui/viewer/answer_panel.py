"""Below the panes: the enhancement, the model, and its answer under the prediction."""

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QHBoxLayout, QLabel, QScrollArea, QVBoxLayout, QWidget

from medtl_gui.base.colours import ACCENT, MUTED, RAISED, TEXT
from medtl_gui.models.answer import Answer
from medtl_gui.studies import wording
from medtl_gui.ui.viewer.controls import choice, slider, tool
from medtl_gui.ui.viewer.model_chooser import ModelChooser
from medtl_gui.ui.viewer.settings import ENHANCEMENTS, Settings
from medtl_gui.ui.widgets import label

_PRACTICE = "Practice model, trained on synthetic pictures: its answers mean nothing for a real scan."
_UNFAMILIAR = "This image is unlike those that the model learnt from, so it gives no answer."
_ROWS = 4  # classes that show without scrolling
_LINES = 8  # the panel's height


class Probabilities(QWidget):
    """A bar for each class: likeliest first if there are many, else in an order that holds still."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[tuple[str, float, bool]] = []

    def show_answer(self, answer: Answer | None) -> None:
        self.rows = []
        if answer and not answer.unfamiliar:
            pairs = enumerate(zip(answer.classes, answer.probabilities, strict=True))
            self.rows = [(name, float(chance), at == answer.predicted) for at, (name, chance) in pairs]
        if len(self.rows) > _ROWS:
            self.rows.sort(key=lambda row: -row[1])
        self.setMinimumHeight(len(self.rows) * (self.fontMetrics().height() + 2))
        self.setAccessibleName(", ".join(f"{name} {wording.percentage(p)}" for name, p, _ in self.rows))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics, middle = self.fontMetrics(), Qt.AlignmentFlag.AlignVCenter
        line, figures = metrics.height() + 2, metrics.horizontalAdvance(" >99% ")
        names = min(
            max((metrics.horizontalAdvance(row[0]) for row in self.rows), default=0) + 12, self.width() // 2
        )
        with QPainter(self) as painter:
            for at, (name, chance, predicted) in enumerate(self.rows):
                row = QRectF(0, at * line, self.width(), line)
                painter.setPen(QColor(TEXT if predicted else MUTED))
                painter.drawText(
                    row, middle, metrics.elidedText(name, Qt.TextElideMode.ElideRight, names - 6)
                )
                painter.drawText(row, middle | Qt.AlignmentFlag.AlignRight, wording.percentage(chance))
                bar = QRectF(names, row.center().y() - 4, self.width() - names - figures, 8)
                painter.fillRect(bar, QColor(RAISED))
                bar.setWidth(bar.width() * chance)
                painter.fillRect(bar, QColor(ACCENT if predicted else MUTED))


class AnswerPanel(QWidget):
    changed = Signal()

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings
        self._answer: Answer | None = None
        self.enhancement = choice("Enhancement", "Kind of enhancement (E)")
        for view, name in ENHANCEMENTS.items():
            self.enhancement.addItem(name, view)
        self.enhancement.setCurrentIndex(self.enhancement.findData(settings.enhancement))
        self.strength = slider("Strength of the enhancement", 200, settings.strength)
        self.models = ModelChooser(settings)
        self.train = tool("Train…", "Train a model on your own images")
        self.heat = tool("Heat map", "Show the heat map (G)", True)
        self.heat_class = choice("Class of the heat map", letters=8)
        self.opacity = slider("Opacity of the heat map", 100, settings.opacity)
        self.question, self.practice = label(role="muted"), label(_PRACTICE, "warning")
        self.verdict, self.explanation = label(role="heading"), label(_UNFAMILIAR, "muted")
        self.probabilities = Probabilities()
        self._strength_label = QLabel()
        self._strength_label.setFixedWidth(self.fontMetrics().horizontalAdvance("Strength 200% "))
        self._lay_out()
        self.show_model()
        self._note_settings()
        for signal in (
            self.enhancement.currentIndexChanged,
            self.strength.valueChanged,
            self.heat.toggled,
            self.heat_class.activated,
            self.opacity.valueChanged,
        ):
            signal.connect(self._note_settings)

    def shown_class(self, answer: Answer | None) -> int | None:
        if answer is None or not self.heat.isChecked():
            return None
        chosen = self.heat_class.currentIndex()
        return chosen - 1 if chosen > 0 else answer.predicted

    def show_model(self) -> None:
        model = self.models.predictor.model if self.models.predictor else None
        self.question.setText(model.question if model else "")
        self.practice.setVisible(bool(model and model.synthetic))
        self.heat_class.clear()
        self.heat_class.addItems(["Predicted class", *(model.classes if model else ())])
        for control in (self.heat, self.heat_class, self.opacity):
            control.setEnabled(model is not None)
        self._show(None)

    def show_answer(self, answer: Answer | None) -> None:
        if answer is not self._answer:
            self._show(answer)

    def _show(self, answer: Answer | None) -> None:
        self._answer = answer
        words, cautious = wording.verdict(answer) if answer else ("", False)
        self.verdict.setText(words)
        self.verdict.setProperty("role", "warning" if cautious else "heading")
        self.verdict.style().polish(self.verdict)
        self.explanation.setVisible(bool(answer and answer.unfamiliar))
        self.probabilities.show_answer(answer)

    def _note_settings(self) -> None:
        self._settings.enhancement = self.enhancement.currentData()
        self._settings.strength, self._settings.opacity = self.strength.value(), self.opacity.value()
        self._strength_label.setText(f"Strength {self.strength.value()}%")
        self.changed.emit()

    def _lay_out(self) -> None:
        enhancing, asking = QGridLayout(), QGridLayout()
        for grid, rows in (
            (enhancing, [(QLabel("Enhancement"), self.enhancement), (self._strength_label, self.strength)]),
            (
                asking,
                [
                    (QLabel("Model"), self.models, self.train),
                    (self.heat, self.heat_class),
                    (QLabel("Opacity"), self.opacity),
                ],
            ),
        ):
            for row, controls in enumerate(rows):
                for column, control in enumerate(controls):
                    grid.addWidget(control, row, column, 1, 2 if column == 1 == len(controls) - 1 else 1)
            grid.setColumnStretch(1, 1)
            grid.setRowStretch(4, 1)
            grid.setSpacing(5)
        asking.addWidget(self.practice, 3, 0, 1, 3)

        answer = QWidget()
        parts = QVBoxLayout(answer)
        parts.setContentsMargins(0, 0, 6, 0)
        parts.setSpacing(2)
        for part in (self.question, self.verdict, self.explanation, self.probabilities):
            parts.addWidget(part)
        parts.addStretch()
        scroller = QScrollArea(widgetResizable=True)
        scroller.setWidget(answer)
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        scroller.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        scroller.setAccessibleName("The model's answer")

        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 2, 0, 0)
        layout.setSpacing(24)
        layout.addLayout(enhancing, 4)
        layout.addLayout(asking, 5)
        layout.addWidget(scroller, 5)
        # Fixed, so that the panes hold still as answers come and go.
        self.setFixedHeight(_LINES * (self.fontMetrics().height() + 1))
