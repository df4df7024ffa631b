"""One model's card, in a window of its own."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QVBoxLayout, QWidget

from medtl_gui.models.names import model_name
from medtl_gui.ui.library.card_view import CardView, card_page
from medtl_gui.ui.widgets import button
from medtl_gui.ui.worker import Worker, stop_workers


class CardDialog(QDialog):
    def __init__(self, parent: QWidget, path: Path) -> None:
        super().__init__(parent)
        self.setWindowTitle("Model card")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(700, 640)
        self.card = CardView()
        self.card.show_message("Reading the card…")
        layout = QVBoxLayout(self)
        layout.addWidget(self.card)
        layout.addWidget(button("Close", self.reject), alignment=Qt.AlignmentFlag.AlignRight)
        self.worker = Worker(self)
        self.worker.succeeded.connect(self.card.setHtml)
        self.worker.failed.connect(self.card.show_message)
        self.worker.start(lambda _: card_page(path, model_name(path)))

    def done(self, result: int) -> None:
        stop_workers(self)
        super().done(result)


def show_card(parent: QWidget, path: Path) -> CardDialog:
    dialog = CardDialog(parent.window(), path)
    dialog.open()
    return dialog
