"""The linked panes, and what each shows of the frame."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QWidget

from medtl_gui.imaging.overlay import heat_layer
from medtl_gui.studies import wording
from medtl_gui.ui.viewer import captions
from medtl_gui.ui.viewer.camera import Camera
from medtl_gui.ui.viewer.painting import Ruler, Scene
from medtl_gui.ui.viewer.pane import Pane
from medtl_gui.ui.viewer.rendering import Shown
from medtl_gui.ui.viewer.settings import ENHANCEMENTS, PANES, Settings


class Panes(QWidget):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.camera = Camera()
        self.all = self.original, self.enhanced, self.prediction = [Pane(name, self.camera) for name in PANES]
        self.maximised: Pane | None = None
        self._settings = settings
        self._rulers: dict[int, list[Ruler]] = defaultdict(list)  # by frame
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        for pane in self.all:
            layout.addWidget(pane, 1)
            pane.moved.connect(self.redraw)
            pane.measured.connect(self._measure)
        self.arrange()

    def showing(self) -> list[Pane]:
        return [self.maximised] if self.maximised else [p for p in self.all if p.name in self._settings.panes]

    def arrange(self) -> None:
        for pane in self.all:
            pane.setVisible(pane in self.showing())
        self.setFocusProxy(self.showing()[0])

    def redraw(self) -> None:
        for pane in self.all:
            pane.update()

    def set_measuring(self, on: bool) -> None:
        for pane in self.all:
            pane.measuring = on
            pane.setCursor(Qt.CursorShape.CrossCursor if on else Qt.CursorShape.ArrowCursor)

    def start_afresh(self) -> None:
        self.camera.fit()
        self._rulers.clear()

    def clear_rulers(self) -> None:
        self.original.scene.rulers.clear()
        self.redraw()

    def show_frame(self, shown: Shown | None, heat_class: int | None, model_status: str) -> None:
        """`heat_class` None: no heat. `model_status` says why there is no model to ask, if there is none."""
        if shown is None:
            scenes = [Scene(name) for name in PANES]
        else:
            error = captions.problem(shown.error, self._settings.hide_patient) if shown.error else ""
            plain = Scene(
                PANES[0], shown.frame, shown.picture, message=error, rulers=self._rulers[shown.request.index]
            )
            scenes = [
                plain,
                self._enhanced(plain, shown),
                self._predicted(plain, shown, heat_class, model_status),
            ]
            first = self.all.index(self.showing()[0])
            scenes[first] = replace(
                scenes[first],
                corners=captions.corners(shown, self._settings.hide_patient),
                alert="  ·  ".join(filter(None, (scenes[first].alert, captions.gap_beside(shown)))),
            )
        for pane, scene in zip(self.all, scenes, strict=True):
            pane.show_scene(scene)

    def _enhanced(self, plain: Scene, shown: Shown) -> Scene:
        if not (shown.enhanced and shown.enhanced.request.enhancement):
            return replace(plain, title="Enhanced: working…" if shown.picture else "Enhanced")
        name = ENHANCEMENTS[shown.enhanced.request.enhancement[0]]
        return replace(plain, title=f"Enhanced: {name}", picture=shown.enhanced.picture)

    def _predicted(self, plain: Scene, shown: Shown, heat_class: int | None, model_status: str) -> Scene:
        scene, answer = replace(plain, title="Prediction"), shown.answer
        if shown.error:
            return scene
        if model_status:
            return replace(scene, picture=None, message=model_status)
        if answer is None and shown.request.awaits_asking:
            return replace(scene, title="Prediction: not asked about this slice")
        if answer is None:
            return replace(scene, title="Prediction: working…")
        if answer.unfamiliar:
            return replace(scene, alert=wording.OUTSIDE_EXPERIENCE)
        if heat_class is None:
            return replace(scene, title="Prediction: heat map off")
        if answer.heat is None:
            return replace(scene, title="Prediction: working…")
        heat: np.ndarray = heat_layer(answer.heat[heat_class], self._settings.opacity / 100)
        title = f"Prediction: evidence for {answer.classes[heat_class]}{wording.UNUSUAL * answer.unusual}"
        return replace(scene, title=title, heat=heat)

    def _measure(self, ruler: Ruler, new: bool) -> None:
        rulers = self.original.scene.rulers
        rulers[len(rulers) if new else -1 :] = [ruler]
        self.redraw()
