"""Which model is asked. None is, until the user chooses one."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFileDialog

from medtl_gui.base.progress import Progress
from medtl_gui.models.library import SUFFIX, InstalledModel, installed_models, model_name
from medtl_gui.ui.viewer.controls import named
from medtl_gui.ui.viewer.rendering import Predictor
from medtl_gui.ui.viewer.settings import Settings
from medtl_gui.ui.worker import Worker

_NO_MODEL = "Choose a model below to see its prediction here, or train one on your own images."


class ModelChooser(QComboBox):
    changed = Signal()
    chosen = Signal()  # a model, as opposed to none

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        named(self, "Model")
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.predictor: Predictor | None = None
        self._settings = settings
        self._error = ""
        self._installed: list[InstalledModel] = []
        self._lister, self._loader = Worker(self), Worker(self)
        self._lister.succeeded.connect(self._list)
        self._loader.succeeded.connect(self._take)
        self._loader.failed.connect(self.give_up)
        self._loader.cancelled.connect(self.changed)
        self.activated.connect(self._pick)
        self._list([])

    @property
    def status(self) -> str:
        """Why there is no model to ask; empty if there is one."""
        if self.predictor:
            return ""
        return self._error or ("Loading the model…" if self._settings.model else _NO_MODEL)

    def refresh(self) -> None:
        self._lister.start(lambda _: installed_models())

    def choose(self, path: Path | None) -> None:
        self._loader.cancel()
        self._settings.model = str(path.absolute()) if path else ""
        self.predictor, self._error = None, ""
        self._list(self._installed)
        self.refresh()
        self.changed.emit()
        if path:
            self.chosen.emit()

    def load(self) -> None:
        """Call once a picture is up: importing torch takes seconds."""
        if self._settings.model and not (self.predictor or self._error or self._loader.busy):
            path = Path(self._settings.model)
            self._loader.start(lambda progress: _load(path, progress))

    def give_up(self, message: str) -> None:
        self.predictor, self._error = None, message
        self.changed.emit()

    def _take(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self.changed.emit()

    def _list(self, installed: list[InstalledModel]) -> None:
        self._installed = installed
        names = {"": "No model"} | {str(model.path.absolute()): model.name for model in installed}
        names.setdefault(self._settings.model, model_name(Path(self._settings.model)))
        self.clear()
        for path, name in names.items():
            self.addItem(name, path)
        self.addItem("Open a model file…")
        self.setCurrentIndex(list(names).index(self._settings.model))

    def _pick(self, row: int) -> None:
        path = self.itemData(row)
        if path is None:
            path, _ = QFileDialog.getOpenFileName(self, "Open a model", filter=f"MedTL models (*{SUFFIX})")
            if not path:
                self._list(self._installed)
                return
        if path != self._settings.model or self._error:
            self.choose(Path(path) if path else None)


def _load(path: Path, progress: Progress) -> Predictor:
    from medtl_gui.models.model_file import load_model

    progress.check()
    return Predictor(load_model(path))
