"""Which model is asked: the user's choice or, until they make one, a starter that suits the scan."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFileDialog

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.imaging.preprocessing import normalised_picture
from medtl_gui.imaging.scan import Frame
from medtl_gui.models.library import InstalledModel, installed_models
from medtl_gui.models.names import SUFFIX, model_name
from medtl_gui.ui.importing import preload_torch
from medtl_gui.ui.viewer.controls import named
from medtl_gui.ui.viewer.rendering import Predictor
from medtl_gui.ui.viewer.settings import Settings
from medtl_gui.ui.worker import Worker

_NO_MODEL = "Choose a model below to see its prediction here, or train one on your own images."


class ModelChooser(QComboBox):
    changed = Signal()
    switched = Signal()  # to another file, or to the same one read afresh
    chosen = Signal()  # a model, as opposed to none

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        named(self, "Model")
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.predictor: Predictor | None = None
        self.awaited: Callable[[], None] | None = None  # called once the model is loaded
        self._settings = settings
        self._error = self._suggested = self._offer = ""
        self._installed: list[InstalledModel] = []
        self._lister, self._loader, self._suggester = Worker(self), Worker(self), Worker(self)
        self._lister.succeeded.connect(self._list)
        self._loader.succeeded.connect(self._take)
        self._loader.failed.connect(self.give_up)
        self._loader.cancelled.connect(self._resume_loading)
        self._suggester.succeeded.connect(self._take_suggestion)
        self.activated.connect(self._pick)
        self._list([])

    @property
    def path(self) -> Path | None:
        return Path(self._file) if self._file else None

    @property
    def name(self) -> str:
        return model_name(self.path) if self.path else ""

    @property
    def status(self) -> str:
        """Why there is no model to ask; empty if there is one."""
        if self.predictor:
            return ""
        return self._error or ("Loading the model…" if self._file else _NO_MODEL + self._offer)

    @property
    def _file(self) -> str:
        return self._settings.model or self._suggested

    def refresh(self) -> None:
        self._lister.start(lambda _: installed_models())

    def choose(self, path: Path | None) -> None:
        self._settings.model = str(path.absolute()) if path else ""
        self._settings.suggest_model, self._suggested, self._offer = path is not None, "", ""
        self._switch()
        if path:
            self.chosen.emit()

    def suggest_for(self, frame: Frame) -> None:
        if self._settings.suggest_model and not self._settings.model:
            self._suggester.start(lambda _: _suitable_starter(frame))

    def follow(self, moved: Mapping[Path, Path | None]) -> None:
        """After a change in the library."""
        if self._settings.follow(moved):
            self._switch()
        else:
            self.refresh()

    def load(self) -> None:
        """Call once a picture is up: importing torch takes seconds."""
        if (path := self.path) and not (self.predictor or self._error or self._loader.busy):
            self._loader.start(lambda progress: _load(path, progress))

    def when_loaded(self, action: Callable[[], None]) -> None:
        """Also when it turns out that the model cannot be loaded."""
        if self.predictor or self._error or not self._file:
            action()
        else:
            self.awaited = action
            self._resume_loading()

    def give_up(self, message: str) -> None:
        self._error = message
        self._take(None)

    def _switch(self) -> None:
        self._loader.cancel()
        self.predictor, self.awaited, self._error = None, None, ""
        self._list(self._installed)
        self.refresh()
        self.switched.emit()
        self.changed.emit()

    def _resume_loading(self) -> None:
        if self.awaited:
            self.load()
        self.changed.emit()

    def _take(self, predictor: Predictor | None) -> None:
        self.predictor, action, self.awaited = predictor, self.awaited, None
        self.changed.emit()
        if action:
            action()

    def _take_suggestion(self, suggestion: tuple[str, str]) -> None:
        if self._settings.suggest_model and not self._settings.model:
            file, self._offer = suggestion
            if file != self._suggested:
                self._suggested = file
                self._switch()
            else:
                self.changed.emit()

    def _list(self, installed: list[InstalledModel]) -> None:
        self._installed = installed
        names = {"": "No model"} | {str(model.path.absolute()): model.name for model in installed}
        names.setdefault(self._file, self.name)
        self.clear()
        for path, name in names.items():
            self.addItem(name, path)
        self.addItem("Open a model file…")
        self.setCurrentIndex(list(names).index(self._file))

    def _pick(self, row: int) -> None:
        path = self.itemData(row)
        if path is None:
            path, _ = QFileDialog.getOpenFileName(self, "Open a model", filter=f"MedTL models (*{SUFFIX})")
            if not path:
                self._list(self._installed)
                return
        if path != self._file or self._error:
            self.choose(Path(path) if path else None)


def _suitable_starter(frame: Frame) -> tuple[str, str]:
    """The file of one that learnt from grey or colour as this is. One for chosen slices is only spoken of."""
    offer = ""
    for model in installed_models():
        if model.starter:
            from medtl_gui.models.card import read_card

            with suppress(MedTLError):
                card, in_colour = read_card(model.path), normalised_picture(frame, 32).ndim == 3
                if card.colour if in_colour else not card.colour:
                    if not card.chosen_slices_only:
                        return str(model.path.absolute()), ""
                    offer += f"\n\n“{model.name}” comes with MedTL. It answers: {card.question}"
    return "", offer


def _load(path: Path, progress: Progress) -> Predictor:
    preload_torch()
    from medtl_gui.models.engine import Engine
    from medtl_gui.models.model_file import load_model

    progress.check()
    return Predictor(Engine(load_model(path)))
