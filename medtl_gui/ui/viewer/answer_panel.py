"""Below the panes: the enhancement, the model and its answer, and room for the reader's own."""

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QScrollArea, QVBoxLayout, QWidget

from medtl_gui.base.colours import ACCENT, MUTED, RAISED, TEXT
from medtl_gui.models.answer import Answer
from medtl_gui.studies import wording
from medtl_gui.studies.findings import Finding
from medtl_gui.ui.viewer.controls import choice, slider, tool
from medtl_gui.ui.viewer.model_chooser import ModelChooser
from medtl_gui.ui.viewer.settings import ENHANCEMENTS, Settings
from medtl_gui.ui.widgets import label

_PRACTICE = "Practice model, trained on synthetic pictures: its answers mean nothing for a real scan."
_UNFAMILIAR = "This image is unlike those that the model learnt from, so it gives no answer."
_POINT = "This model has no healthy class. Go to a slice that shows the lesion, then ask."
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
        self.enhancement = choice("Enhancement", "Kind of enhancement (E)", 9)
        for view, name in ENHANCEMENTS.items():
            self.enhancement.addItem(name, view)
        self.enhancement.setCurrentIndex(self.enhancement.findData(settings.enhancement))
        self.strength = slider("Strength of the enhancement", 200, settings.strength)
        self.models = ModelChooser(settings)
        self.train = tool("Train…", "Train a model on your own images")
        self.card = tool("Card", "What this model is for, how good it is and where it fails")
        self.library = tool("Library…", "Import, export, rename or remove models")
        self.ask = tool("Ask about this slice", "Ask the model about the slice on show (A)")
        self._asking = QWidget()
        self.heat = tool("Heat map", "Show the heat map (G)", True)
        self.heat_class = choice("Class of the heat map", letters=8)
        self.opacity = slider("Opacity of the heat map", 100, settings.opacity)
        self.question, self.practice = label(role="muted"), label(_PRACTICE, "warning")
        self.no_healthy_class = label("This model cannot tell whether there is a lesion.", "warning")
        self.verdict, self.explanation = label(role="heading"), label(_UNFAMILIAR, "muted")
        self.probabilities = Probabilities()
        self._strength_label = QLabel()
        self._strength_label.setFixedWidth(self.fontMetrics().horizontalAdvance("Strength 200% "))
        self._lay_out()
        self.show_model()
        self._note_settings()
        self.card.clicked.connect(self._show_card)
        self.library.clicked.connect(self._show_library)
        for signal in (
            self.enhancement.currentIndexChanged,
            self.strength.valueChanged,
            self.heat.toggled,
            self.heat_class.activated,
            self.opacity.valueChanged,
        ):
            signal.connect(self._note_settings)

    def add_column(self, column: QWidget) -> None:
        self._columns.addWidget(column, 1)

    def shown_class(self, answer: Answer | None, finding: Finding | None) -> int | None:
        """Within a finding it is the finding's class that is in question, even where another leads."""
        if answer is None or not self.heat.isChecked():
            return None
        if (chosen := self.heat_class.currentIndex()) > 0:
            return chosen - 1
        if finding and finding.label in answer.classes:
            return answer.classes.index(finding.label)
        return answer.predicted

    def show_model(self) -> None:
        model = self.models.predictor.model if self.models.predictor else None
        self.question.setText(model.question if model else "")
        self.practice.setVisible(bool(model and model.synthetic))
        self.no_healthy_class.setVisible(bool(model and model.card.chosen_slices_only))
        self.heat_class.clear()
        self.heat_class.addItems(["Predicted", *(model.classes if model else ())])
        for control in (self.heat, self.heat_class, self.opacity):
            control.setEnabled(model is not None)
        self.card.setEnabled(self.models.path is not None)
        self._show(None)

    def show_answer(self, answer: Answer | None, awaits_asking: bool) -> None:
        self._asking.setVisible(awaits_asking)
        if answer is not self._answer:
            self._show(answer)

    def _show_card(self) -> None:
        from medtl_gui.ui.library.card_dialog import show_card

        if self.models.path:
            show_card(self, self.models.path)

    def _show_library(self) -> None:
        from medtl_gui.ui.library.library_dialog import show_library

        show_library(self, self.models.path)

    def _show(self, answer: Answer | None) -> None:
        self._answer = answer
        words, cautious = wording.verdict(answer) if answer else ("", False)
        self.verdict.setText(words)
        self.verdict.setProperty("role", "warning" if cautious or (answer and answer.unusual) else "heading")
        self.verdict.style().polish(self.verdict)
        self.explanation.setVisible(bool(answer and answer.unfamiliar))
        self.probabilities.show_answer(answer)

    def _note_settings(self) -> None:
        self._settings.enhancement = self.enhancement.currentData()
        self._settings.strength, self._settings.opacity = self.strength.value(), self.opacity.value()
        self._strength_label.setText(f"Strength {self.strength.value()}%")
        self.changed.emit()

    def _lay_out(self) -> None:
        choosing = QVBoxLayout()
        choosing.setSpacing(4)
        for controls in (
            (self.models, self.card, self.library, self.train),
            (self.heat, self.heat_class, QLabel("Opacity"), self.opacity),
            (self.enhancement, self._strength_label, self.strength),
        ):
            row = QHBoxLayout()
            row.setSpacing(4)
            for control in controls:
                row.addWidget(control, control in (self.models, self.opacity, self.strength))
            choosing.addLayout(row)
        choosing.addWidget(self.practice)
        choosing.addWidget(self.no_healthy_class)
        choosing.addStretch()

        asking = QVBoxLayout(self._asking)
        asking.setContentsMargins(0, 0, 0, 0)
        asking.addWidget(label(_POINT))
        asking.addWidget(self.ask, alignment=Qt.AlignmentFlag.AlignLeft)
        self._asking.hide()

        answer = QWidget()
        parts = QVBoxLayout(answer)
        parts.setContentsMargins(0, 0, 6, 0)
        parts.setSpacing(2)
        for part in (self.question, self._asking, self.verdict, self.explanation, self.probabilities):
            parts.addWidget(part)
        parts.addStretch()
        scroller = QScrollArea(widgetResizable=True)
        scroller.setWidget(answer)
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        scroller.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        scroller.setAccessibleName("The model's answer")

        self._columns = QHBoxLayout(self)
        self._columns.setContentsMargins(0, 2, 0, 0)
        self._columns.setSpacing(18)
        self._columns.addLayout(choosing, 1)
        self._columns.addWidget(scroller, 1)
        # Fixed, so that the panes hold still as answers come and go.
        self.setFixedHeight(_LINES * (self.fontMetrics().height() + 1))
