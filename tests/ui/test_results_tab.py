import subprocess
import sys
from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QLineEdit, QPushButton

from medtl_gui.experiments.result_list import known_runs, remember_run
from medtl_gui.ui.results.chart_view import ChartView
from medtl_gui.ui.results.results_tab import ResultsTab
from tests.outcomes import made_up_outcome, saved

PATIENCE = 60_000


@pytest.fixture
def tab(keep):
    tab = ResultsTab()
    tab.resize(1366, 700)
    return keep(tab)


def press(widget, text):
    next(b for b in widget.findChildren(QPushButton) if b.text() == text and b.isVisible()).click()


def first_view(qtbot, tab):
    def ready():
        views = [card.view for card in tab.page.cards[:1]]
        return bool(views) and views[0].isVisible() and getattr(views[0], "up_to_date", True)

    qtbot.waitUntil(ready, timeout=PATIENCE)
    return tab.page.cards[0].view


def opened(qtbot, tab, folder, outcome):
    results = saved(folder, outcome)
    tab.open_run(folder)
    first_view(qtbot, tab)
    return results


def save_as(qtbot, tab, target):
    dialog = next(dialog for dialog in tab.findChildren(QFileDialog) if dialog.isVisible())
    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(target))
    with qtbot.waitSignal(tab.page.saver.saved, timeout=PATIENCE) as saving:
        dialog.accept()
    return saving.args[0]


def test_the_import_is_light():
    code = "import sys, medtl_gui.ui.results.results_tab\n"
    code += "sys.exit(bool({'numpy', 'matplotlib', 'torch'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_with_no_runs_it_offers_training(qtbot, tab):
    qtbot.waitUntil(lambda: tab.notice_title.text() == "No results yet")
    with qtbot.waitSignal(tab.train_requested):
        press(tab, "Train a model")


def test_every_section_shows_and_only_visible_charts_are_drawn(qtbot, tab, tmp_path):
    (tmp_path / "model.medtl").touch()
    results = opened(qtbot, tab, tmp_path, made_up_outcome(runs=2, papers=True, scale="reduced"))
    assert f"{results.scores.overall['balanced_accuracy'].value:.1%}" in tab.page.headline.text()
    assert "reduced scale" in tab.page.cautions.text()
    for text, signal in (
        ("Use this model in Read", tab.model_requested),
        ("Test on other data…", tab.evaluation_requested),
    ):
        with qtbot.waitSignal(signal) as asked:
            press(tab, text)
        assert asked.args == [tmp_path / "model.medtl"]
    for index in range(1, tab.page.tabs.count()):
        tab.page.tabs.setCurrentIndex(index)
        view = first_view(qtbot, tab)
        assert not isinstance(view, ChartView) or not view.image.isNull()
        if tab.page.section_title == "Training":
            assert tab.page.cards[-1].view.image.isNull()
    press(tab, "Copy")
    assert "split by patient" in QGuiApplication.clipboard().text()
    assert tab.width() == 1366


def test_a_cell_opens_its_images_by_mouse_or_keyboard(qtbot, tab, tmp_path):
    outcome = made_up_outcome(skill=0.5)
    opened(qtbot, tab, tmp_path, outcome)
    run, view, dialog = outcome.runs[0], first_view(qtbot, tab), tab.page.cell_gallery

    def expected(true, predicted):
        return {
            (sample.path, sample.frame)
            for sample, part, called in zip(outcome.cohort.samples, run.parts, run.predicted, strict=True)
            if part == "test" and sample.label == outcome.classes[true] and called == predicted
        }

    def shown():
        return {(item.path, item.frame) for item in dialog.gallery.items}

    assert expected(2, 0) and expected(2, 1)
    qtbot.mouseClick(view, Qt.MouseButton.LeftButton, pos=view.cell_rect(2, 0).center().toPoint())
    qtbot.waitUntil(lambda: shown() == expected(2, 0))
    assert "no longer in" in dialog.remark.text()
    assert f"pituitary, predicted as glioma: {len(expected(2, 0))}" in view.toolTip()
    qtbot.keyClick(view, Qt.Key.Key_Right)
    qtbot.keyClick(view, Qt.Key.Key_Return)
    qtbot.waitUntil(lambda: shown() == expected(2, 1))
    dialog.gallery.setCurrentIndex(dialog.gallery.model().index(0))
    tab.page.shown = replace(tab.page.shown, tested_model=tmp_path / "model.medtl")
    with qtbot.waitSignal(tab.image_requested) as asked, qtbot.waitSignal(tab.model_requested) as model:
        dialog.gallery.activated.emit(dialog.gallery.currentIndex())
    assert tuple(asked.args) in expected(2, 1) and model.args == [tmp_path / "model.medtl"]


def test_what_is_on_show_is_what_is_saved(qtbot, tab, tmp_path):
    opened(qtbot, tab, tmp_path / "run", made_up_outcome())
    matrix, measures = tab.page.cards
    counts = matrix.view.image
    with qtbot.waitSignal(matrix.view.drawn, timeout=PATIENCE):
        press(matrix, "Rates")
    assert matrix.view.image != counts
    press(matrix, "Export…")
    assert "in percent" in save_as(qtbot, tab, tmp_path / "matrix.svg").read_text("utf-8")
    press(matrix, "Export…")
    assert save_as(qtbot, tab, tmp_path / "matrix.csv").read_text("utf-8").startswith("True class,glioma")
    press(measures, "Export…")
    assert save_as(qtbot, tab, tmp_path / "measures") == tmp_path / "measures.xlsx"
    press(tab, "Save report…")
    assert save_as(qtbot, tab, tmp_path / "report").read_bytes().startswith(b"%PDF")


def test_runs_switch_compare_and_leave_the_list(qtbot, tab, tmp_path):
    saved(tmp_path / "weak", made_up_outcome(skill=0.2))
    remember_run(tmp_path / "weak")
    opened(qtbot, tab, tmp_path / "strong", made_up_outcome(skill=3))
    weak = tab.runs.findItems("weak", Qt.MatchFlag.MatchStartsWith)[0]

    def click(modifier):
        place = tab.runs.visualItemRect(weak).center()
        qtbot.mouseClick(tab.runs.viewport(), Qt.MouseButton.LeftButton, modifier, place)

    click(Qt.KeyboardModifier.ControlModifier)
    qtbot.waitUntil(lambda: tab.page.headline.text() == "2 runs compared", timeout=PATIENCE)
    assert "A: strong" in tab.page.explanation.text() and "points lower" in tab.page.explanation.text()
    assert tab.page.cards[0].item.title == "Paired test"
    click(Qt.KeyboardModifier.NoModifier)
    qtbot.waitUntil(lambda: getattr(tab.page.shown.results, "folder", None) == tmp_path / "weak")
    press(tab, "Remove from list")
    qtbot.waitUntil(lambda: tab.page.shown.results.folder == tmp_path / "strong")
    assert [run.folder.name for run in known_runs()] == ["strong"]
    assert (tmp_path / "weak" / "results.json").exists()


def test_a_bad_folder_is_explained_and_the_tab_carries_on(qtbot, tab, tmp_path):
    saved(tmp_path / "broken", made_up_outcome())
    (tmp_path / "broken" / "results.npz").write_bytes(b"")
    for folder, words in ((tmp_path, "not a finished run"), (tmp_path / "broken", "results.npz is damaged")):
        tab.open_run(folder)
        qtbot.waitUntil(lambda words=words: words in tab.notice.text(), timeout=PATIENCE)
        assert not tab.page.isVisible()
    opened(qtbot, tab, tmp_path / "good", made_up_outcome())
    assert tab.page.isVisible()
