"""Someone at the Read tab."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QImage, QWheelEvent
from PySide6.QtWidgets import QApplication, QLabel, QMessageBox

from medtl_gui.models import library
from medtl_gui.ui.viewer import model_chooser
from medtl_gui.ui.viewer.rendering import Predictor

Key, Button, Modifier = Qt.Key, Qt.MouseButton, Qt.KeyboardModifier
PATIENCE = 30_000  # ms


class User:
    def __init__(self, qtbot, tab, monkeypatch, shipped):
        """`shipped` stands in for the resources, so that there are only the starters that a test makes."""
        monkeypatch.setattr(library, "resource", shipped.joinpath)
        self.qtbot, self.tab, self.monkeypatch = qtbot, tab, monkeypatch
        tab.resize(1366, 700)
        self.come_back()

    view = property(lambda self: self.tab.view)
    panes = property(lambda self: self.view.panes)
    shown = property(lambda self: self.view.reader.shown)
    index = property(lambda self: self.shown.request.index)

    def settle(self):
        self.qtbot.waitUntil(
            lambda: self.view is not None and self.view.reader.settled and self.shown is not None
        )

    def until_new_scan(self, action):
        before = self.view and self.view.study
        action()
        self.qtbot.waitUntil(
            lambda: self.view is not None and self.view.study is not before, timeout=PATIENCE
        )
        self.settle()

    def open(self, *paths, frame=None):
        self.until_new_scan(lambda: self.tab.open_paths(list(paths), frame))

    def choose(self, model):
        engine = SimpleNamespace(model=model, explain=model.explain)
        self.monkeypatch.setattr(model_chooser, "_load", lambda *_: Predictor(engine))
        self.tab.use_model(Path("fake.medtl"))
        self.qtbot.waitUntil(lambda: bool(model.seen))
        return model

    def press(self, key, modifier=Modifier.NoModifier, settle=True):
        self.qtbot.keyClick(QApplication.focusWidget(), key, modifier)
        if settle:
            self.settle()

    def drag(self, button, start, end, modifier=Modifier.NoModifier):
        pane = self.panes.original
        start, end = (pane.mapTo(self.tab, QPoint(*point)) for point in (start, end))
        window = self.tab.windowHandle()
        self.qtbot.mousePress(window, button, modifier, start)
        self.qtbot.mouseMove(window, end)
        self.qtbot.mouseRelease(window, button, modifier, end)
        self.settle()

    def wheel(self, turn, modifier=Modifier.NoModifier, at=(100, 200)):
        phase = Qt.ScrollPhase.NoScrollPhase
        event = QWheelEvent(
            QPointF(*at), QPointF(), QPoint(), QPoint(0, turn), Button.NoButton, modifier, phase, False
        )
        QApplication.sendEvent(self.panes.original, event)
        self.settle()

    def words(self):
        """All the text in the tab."""
        series = self.view.series_list
        lines = [line for pane in self.panes.all for corner in pane.scene.corners for line in corner]
        lines += [
            text
            for pane in self.panes.all
            for text in (pane.scene.title, pane.scene.message, pane.scene.alert)
        ]
        lines += [series.item(row).text() for row in range(series.count())]
        lines += [label.text() for label in self.tab.findChildren(QLabel) if label.isVisible()]
        return "\n".join(lines + self.view.notices.lines)

    def error(self):
        self.qtbot.waitUntil(lambda: self.tab.findChild(QMessageBox) is not None, timeout=PATIENCE)
        return self.tab.findChild(QMessageBox).text()

    def answer_box(self, words):
        self.error()
        next(each for each in self.tab.findChild(QMessageBox).buttons() if words in each.text()).click()
        self.qtbot.waitUntil(lambda: self.tab.findChild(QMessageBox) is None)
        self.come_back()

    def come_back(self):
        """With no window manager, nothing gives the keyboard back after a dialog."""
        with self.qtbot.waitActive(self.tab.window()):
            self.tab.activateWindow()


def painted(pane):
    image = pane.grab().toImage().convertToFormat(QImage.Format.Format_RGBX8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3]
