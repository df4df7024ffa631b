"""The tabs, and the paths between them."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QSettings, QSize
from PySide6.QtGui import QCloseEvent, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMessageBox, QTabWidget, QVBoxLayout, QWidget

from medtl_gui import RESEARCH_USE, __version__
from medtl_gui.base.paths import user_path
from medtl_gui.ui.viewer.read_tab import ReadTab
from medtl_gui.ui.widgets import label
from medtl_gui.ui.worker import Worker, stop_workers

if TYPE_CHECKING:
    from medtl_gui.experiments.unfinished import UnfinishedRun
    from medtl_gui.ui.help import HelpWindow
    from medtl_gui.ui.library.library_dialog import LibraryDialog
    from medtl_gui.ui.results.results_tab import ResultsTab
    from medtl_gui.ui.resuming import ResumeOffer
    from medtl_gui.ui.wizard.jobs import Trained
    from medtl_gui.ui.wizard.train_tab import TrainTab
    from medtl_gui.ui.worklist.worklist_tab import WorklistTab

_TABS = ("Read", "Train", "Results", "Worklist")
READ, TRAIN, RESULTS, WORKLIST = range(len(_TABS))


class MainWindow(QMainWindow):
    """All but Read is built when first wanted, so that the window is up at once."""

    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("MedTL")
        self.read = ReadTab()
        self._train: TrainTab | None = None
        self._results: ResultsTab | None = None
        self._worklist: WorklistTab | None = None
        self._library: LibraryDialog | None = None
        self._manual: HelpWindow | None = None
        self._importer = Worker(self)
        self._importer.succeeded.connect(lambda _: self.train.show())
        self.tabs = QTabWidget(documentMode=True)
        self._pages = (self.read, *(QWidget() for _ in _TABS[1:]))
        for name, page in zip(_TABS, self._pages, strict=True):
            self.tabs.addTab(page, name)
        self.setCentralWidget(self.tabs)
        self._activity = label(role="muted")
        self._activity.setWordWrap(False)
        self.statusBar().addWidget(label(f" {RESEARCH_USE}", "muted"), 1)
        self.statusBar().addPermanentWidget(self._activity)
        self._add_menus()

        self._stored = QSettings(str(user_path("window.ini")), QSettings.Format.IniFormat)
        if not ((geometry := self._stored.value("geometry")) and self.restoreGeometry(geometry)):
            self.resize(self.screen().availableSize().boundedTo(QSize(1500, 900)))
        self.tabs.currentChanged.connect(self._entered)
        self.read.practice_requested.connect(self._practise)
        self.read.train_requested.connect(self._show_train)
        self.read.cohort_exported.connect(self._train_on)

    @property
    def train(self) -> "TrainTab":
        if self._train is None:
            from medtl_gui.ui.wizard.train_tab import TrainTab

            self._train = TrainTab()
            self._train.trained.connect(self._trained)
            self._train.activity.connect(self._activity.setText)
            self._train.image_requested.connect(self._show_image)
            self._fill(TRAIN, self._train)
        return self._train

    @property
    def results(self) -> "ResultsTab":
        if self._results is None:
            from medtl_gui.ui.results.results_tab import ResultsTab

            self._results = ResultsTab()
            self._results.image_requested.connect(self._show_image)
            self._results.model_requested.connect(self._use_model)
            self._results.evaluation_requested.connect(self._test_elsewhere)
            self._results.final_fit_requested.connect(self._continue_run)
            self._results.train_requested.connect(self._show_train)
            self._fill(RESULTS, self._results)
        return self._results

    @property
    def worklist(self) -> "WorklistTab":
        if self._worklist is None:
            from medtl_gui.ui.worklist.worklist_tab import WorklistTab

            self._worklist = WorklistTab(self.read.settings.model)
            self._worklist.open_requested.connect(self._show_case)
            self._fill(WORKLIST, self._worklist)
        return self._worklist

    def adopt_library(self, library: "LibraryDialog") -> None:
        self._library = library
        library.use_requested.connect(self._use_model)
        library.changed.connect(self._models_changed)

    def show_library(self) -> "LibraryDialog":
        from medtl_gui.ui.library.library_dialog import show_library

        return show_library(self, Path(self.read.settings.model) if self.read.settings.model else None)

    def show_manual(self, page: str) -> "HelpWindow":
        from medtl_gui.ui.help import HelpWindow

        self._manual = self._manual or HelpWindow(self)
        self._manual.show_page(page)
        self._manual.show()
        self._manual.raise_()
        self._manual.activateWindow()
        return self._manual

    def offer_to_resume(self) -> "ResumeOffer":
        from medtl_gui.ui.resuming import ResumeOffer

        return ResumeOffer(self, self._continue_run)

    def open_paths(self, paths: list[Path]) -> None:
        self.read.open_paths(paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self._may_quit():
            event.ignore()
            return
        self._stored.setValue("geometry", self.saveGeometry())
        self._stored.sync()
        self.hide()
        stop_workers(self)
        self.read.save_settings()

    def _may_quit(self) -> bool:
        if self._train and self._train.busy:
            question = "A model is still training. Stop it and quit?\n\nThe next start offers to resume it."
        elif self._worklist and self._worklist.busy:
            question = "The worklist has not finished. Stop it and quit?"
        else:
            return True
        buttons = QMessageBox.StandardButton
        return (
            QMessageBox.question(self, "MedTL", question, buttons.Yes | buttons.No, buttons.No) == buttons.Yes
        )

    def _add_menus(self) -> None:
        file = self.menuBar().addMenu("&File")
        self.read.fill_file_menu(file)
        file.addSeparator()
        leave = file.addAction("&Quit", QKeySequence("Ctrl+Q"), self.close)
        file.triggered.connect(lambda action: None if action is leave else self.tabs.setCurrentIndex(READ))
        view = self.menuBar().addMenu("&View")
        for index, name in enumerate(_TABS):
            action = view.addAction(name)
            action.setShortcut(QKeySequence(f"Ctrl+{index + 1}"))
            action.triggered.connect(lambda _=False, index=index: self.tabs.setCurrentIndex(index))
        models = self.menuBar().addMenu("&Models")
        models.addAction("&Library…", QKeySequence("Ctrl+L"), self.show_library)
        models.addAction("&Import…", lambda: self.show_library().ask_to_import())
        help_ = self.menuBar().addMenu("&Help")
        help_.addAction("For &radiologists", QKeySequence("F1"), lambda: self.show_manual("radiologists.md"))
        help_.addAction("For r&esearchers", lambda: self.show_manual("researchers.md"))
        help_.addSeparator()
        help_.addAction("&Mouse and keys", self.read.show_shortcuts)
        help_.addAction("Try it with &practice data", self._practise)
        about = f"MedTL {__version__}\nTransfer learning for medical images.\n\n{RESEARCH_USE}"
        help_.addAction("&About MedTL", lambda: QMessageBox.about(self, "About MedTL", about))

    def _fill(self, index: int, tab: QWidget) -> None:
        layout = QVBoxLayout(self._pages[index])
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(tab)

    def _entered(self, index: int) -> None:
        if index == TRAIN:
            self._importer.start(lambda _: import_module("medtl_gui.ui.wizard.train_tab"))  # 0.25 s
        elif index == RESULTS:
            self.results.refresh()
        elif index == WORKLIST:
            self.worklist.show()

    def _models_changed(self, moved: dict[Path, Path | None]) -> None:
        self.read.models_changed(moved)
        if self._worklist:
            self._worklist.models.follow(moved)

    def _show_train(self) -> None:
        self.tabs.setCurrentIndex(TRAIN)

    def _practise(self) -> None:
        self._show_train()
        self.train.practise()

    def _train_on(self, folder: Path) -> None:
        self._show_train()
        self.train.wizard.restart()
        self.train.wizard.data.set_folder(folder)
        if not self.train.busy:
            self.train.setCurrentWidget(self.train.wizard)

    def _continue_run(self, run: "UnfinishedRun") -> None:
        self._show_train()
        self.train.continue_run(run)

    def _trained(self, trained: "Trained") -> None:
        if self._library and self._library.isVisible():
            self._library.refresh()
        # Someone who is reading keeps their scan, their model and their tab.
        if self.tabs.currentIndex() == READ:
            self._activity.setText("Training has finished: see Results.")
        else:
            self.read.use_model(trained.model)
            if trained.example:
                self.read.open_paths([trained.example])
            self.tabs.setCurrentIndex(RESULTS)
        self.results.open_run(trained.folder)

    def _show_image(self, path: Path, frame: int) -> None:
        self.tabs.setCurrentIndex(READ)
        self.read.open_paths([path], frame)

    def _show_case(self, paths: list[Path], frame: int, model: Path) -> None:
        self._use_model(model)
        self.read.open_paths(paths, frame)

    def _use_model(self, path: Path) -> None:
        self.tabs.setCurrentIndex(READ)
        self.read.use_model(path)

    def _test_elsewhere(self, model: Path) -> None:
        from medtl_gui.ui.wizard.outside_wizard import OutsideWizard

        wizard = OutsideWizard(model, self)
        wizard.tested.connect(self.results.open_run)
        wizard.open()
