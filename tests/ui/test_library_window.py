import pytest
from PySide6.QtCore import QMimeData, QPoint, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QFileDialog, QInputDialog, QLineEdit, QMessageBox

from medtl_gui.models import library
from medtl_gui.models.library import installed_models
from medtl_gui.ui.library.card_dialog import show_card
from medtl_gui.ui.main_window import MainWindow
from tests.models.made_models import saved

MARKUP = '<img src="x"><b>Why</b> & how?'


@pytest.fixture
def window(keep, tmp_path, monkeypatch):
    monkeypatch.setattr(library, "resource", (tmp_path / "shipped").joinpath)
    return keep(MainWindow())


@pytest.fixture
def settle(qtbot):
    return lambda dialog: qtbot.waitUntil(
        lambda: not (dialog.worker.busy or dialog.card_worker.busy), timeout=30_000
    )


def shown(parent, kind):
    [child] = (child for child in parent.findChildren(kind) if child.isVisible())
    return child


def test_a_model_is_imported_used_renamed_exported_removed_and_brought_back(window, settle, qtbot, tmp_path):
    source = saved(tmp_path / "theirs.medtl", question=MARKUP, weaknesses=[MARKUP])
    dialog = window.show_library()
    settle(dialog)
    assert "no model yet" in dialog.card.toPlainText() and not dialog.use_button.isEnabled()

    dialog.import_models([source, source])
    settle(dialog)
    assert dialog.news.text() == "Imported theirs. theirs.medtl is already in the library, as theirs."
    assert dialog.card.toPlainText().count(MARKUP) == 2
    dialog.use_button.click()
    assert window.read.settings.model == str(installed_models()[0].path) and not dialog.isVisible()

    settle(window.show_library())
    dialog.rename_button.click()
    asker = shown(dialog, QInputDialog)
    qtbot.keyClicks(asker.findChild(QLineEdit), "T1/T2")
    asker.accept()
    settle(dialog)
    assert dialog.current.name == "T1/T2" and window.read.settings.model == str(dialog.current.path)

    dialog.export_button.click()
    chooser = shown(dialog, QFileDialog)
    chooser.findChild(QLineEdit).setText(str(tmp_path / "copy"))
    chooser.accept()
    settle(dialog)
    assert (tmp_path / "copy.medtl").read_bytes() == source.read_bytes()

    dialog.remove_button.click()
    qtbot.keyClick(shown(dialog, QMessageBox), Qt.Key.Key_Return)
    settle(dialog)
    assert installed_models()
    dialog.remove_button.click()
    next(each for each in shown(dialog, QMessageBox).buttons() if each.text() == "Remove").click()
    settle(dialog)
    assert not installed_models() and window.read.settings.model == ""
    dialog.undo_button.click()
    settle(dialog)
    assert [model.name for model in installed_models()] == ["T1/T2"]


def test_a_damaged_model_is_not_imported_and_the_sound_one_beside_it_is(window, settle, tmp_path):
    good = saved(tmp_path / "good.medtl")
    (tmp_path / "bad.medtl").write_bytes(good.read_bytes()[:-1])
    dialog = window.show_library()
    files = QMimeData()
    files.setUrls([QUrl.fromLocalFile(path) for path in (tmp_path / "bad.medtl", good)])
    either = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
    drop = QDropEvent(QPoint(), either, files, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier)
    dialog.dropEvent(drop)
    assert (drop.proposedAction(), drop.dropAction()) == (Qt.DropAction.MoveAction, Qt.DropAction.CopyAction)
    settle(dialog)
    assert "bad.medtl is damaged" in shown(dialog, QMessageBox).text()
    assert [model.name for model in installed_models()] == ["good"]


def test_a_starter_can_be_read_but_not_changed(window, settle, qtbot, tmp_path):
    path = saved(tmp_path / "shipped" / "models" / "capsule.medtl", chosen_slices_only=True)
    dialog = window.show_library()
    settle(dialog)
    enabled = [
        each.isEnabled() for each in (dialog.export_button, dialog.rename_button, dialog.remove_button)
    ]
    assert dialog.current.starter and enabled == [True, False, False]
    dialog.reject()
    card = show_card(window.read, path).card
    qtbot.waitUntil(lambda: "no healthy class" in card.toPlainText())
