"""The wizard's data page, and the audit page that follows it."""

import shutil

import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QLabel, QWizard

from medtl_gui.ui.wizard.audit_page import AuditPage
from medtl_gui.ui.wizard.data_page import DataPage
from tests.cohorts.made_up import read, write_images, write_nifti, write_patients


@pytest.fixture
def wizard(keep):
    wizard = QWizard()
    wizard.addPage(DataPage())
    wizard.addPage(AuditPage(wizard.page(0)))
    return keep(wizard)


@pytest.fixture
def page(wizard):
    return wizard.page(0)


def finishing(qtbot, page):
    return qtbot.waitSignal(page.worker.succeeded, timeout=60_000)


def test_a_dropped_folder_shows_its_classes(qtbot, page, tmp_path):
    assert not page.isComplete()
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(write_patients(tmp_path)))])
    either = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
    drop = QDropEvent(QPointF(), either, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.ShiftModifier)
    with finishing(qtbot, page):
        page.dropEvent(drop)
    assert drop.dropAction() == Qt.DropAction.CopyAction  # after a move, the source would delete the images
    assert page.isComplete()
    assert "ill: 8 images of 4 patients" in [
        each.text() for each in page.findChildren(QLabel) if each.isVisible()
    ]


@pytest.mark.parametrize(("files", "cause"), [([], "holds no images"), (["ill/1.png"], "only one class")])
def test_bad_data_is_explained_and_the_page_carries_on(qtbot, page, tmp_path, files, cause):
    (tmp_path / "bad").mkdir()
    with finishing(qtbot, page):
        page.set_folder(write_images(tmp_path / "bad", files))
    assert cause in page.problem.text() and page.problem.isVisible()
    assert not page.isComplete()
    with finishing(qtbot, page):
        page.set_folder(write_patients(tmp_path / "good"))
    assert page.isComplete() and not page.problem.isVisible()


def test_an_unrecognised_column_is_chosen_by_keyboard(qtbot, page, tmp_path):
    write_images(tmp_path, ["1.png", "2.png"])
    (tmp_path / "sheet.txt").write_text("Befund;file\nill;1\nwell;2\n")
    with finishing(qtbot, page):
        page.set_sheet(tmp_path / "sheet.txt")
    assert "No label column" in page.problem.text()
    with finishing(qtbot, page):
        qtbot.keyClick(page.corrections.columns["label"], Qt.Key.Key_Down)
    assert page.cohort.classes == ["ill", "well"]
    assert read(tmp_path, **page.options.model_dump()) == page.cohort


def test_a_pattern_is_previewed_as_it_is_typed(qtbot, page, tmp_path):
    with finishing(qtbot, page):
        page.set_folder(write_images(tmp_path, ["ill/1-a.png", "ill/2-a.png", "well/1-b.png"]))
    corrections = page.corrections
    with finishing(qtbot, page):
        corrections.source.setCurrentText("File names")
        qtbot.keyClicks(corrections.pattern, "#-{patient}")
        assert corrections.preview.topLevelItem(0).text(1) == "a"
        assert not page.isComplete()
    assert page.cohort.patient_count == 2


def test_slices_are_chosen_for_volumes(qtbot, page, tmp_path):
    write_nifti(tmp_path / "ill/a.nii", 12)
    write_nifti(tmp_path / "well/b.nii", 12)
    with finishing(qtbot, page):
        page.set_folder(tmp_path)
    assert page.corrections.middle.isVisible() and len(page.cohort.samples) == 20
    with finishing(qtbot, page):
        page.corrections.slice_choice.setCurrentText("A range")
        page.corrections.first.setValue(11)
    assert [sample.frame for sample in page.cohort.samples] == [10, 11] * 2


def test_the_audit_shows_findings_and_is_reused_until_the_data_changes(qtbot, wizard, page, tmp_path):
    write_patients(tmp_path)
    shutil.copy(tmp_path / "ill/I0/0.png", tmp_path / "well/W0/copy.png")
    audit_page = wizard.page(1)
    with finishing(qtbot, page):
        page.set_folder(tmp_path)
    with finishing(qtbot, audit_page):
        wizard.next()
        assert not audit_page.isComplete()
    assert audit_page.isComplete() and len(audit_page.audited.samples) == 15
    [conflict] = audit_page.findings.findItems("Conflicting labels", Qt.MatchFlag.MatchExactly)
    audit_page.findings.setCurrentItem(conflict)
    assert [item.path.name for item in audit_page.gallery.items] == ["0.png", "copy.png"]
    assert "left out" in audit_page.action.text()

    wizard.back()
    wizard.next()
    assert audit_page.isComplete() and not audit_page.worker.busy
    wizard.back()
    page.corrections.source.setCurrentText("Unknown")
    assert audit_page.audited is None


def test_the_audit_stops_the_wizard_when_a_class_is_unreadable(qtbot, wizard, page, tmp_path):
    write_images(tmp_path, ["ill/1.png", "well/1.png"])
    (tmp_path / "well/1.png").write_text("not an image")
    with finishing(qtbot, page):
        page.set_folder(tmp_path)
    with finishing(qtbot, wizard.page(1)):
        wizard.next()
    assert not wizard.page(1).isComplete()
    assert "only one class" in wizard.page(1).problem.text()
    assert "1.png" in wizard.page(1).message.text()
