"""The Worklist tab and the Hand on dialog, through their widgets."""

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QMessageBox, QWidget

from medtl_gui.imaging.opening import open_scan
from medtl_gui.studies.worklist_rows import Status
from medtl_gui.ui.main_window import READ, MainWindow
from medtl_gui.ui.study.handing_on import HandOnDialog
from medtl_gui.ui.widgets import to_image
from medtl_gui.ui.worklist.worklist_tab import WorklistTab
from tests.models.made_models import made_model, saved
from tests.reports.readings import patient_series, pdf_text, scores_of
from tests.studies.test_worklist import clinic, rows_of, write_picture  # noqa: F401

PATIENCE = 60_000


def finish(qtbot, tab):
    qtbot.waitUntil(lambda: tab.worklist is not None and not tab.busy, timeout=PATIENCE)


def column(tab, title):
    model = tab.view.model
    at = [each.title for each in model.columns].index(title)
    return [model.index(row, at).data() for row in range(model.rowCount())]


def test_a_dropped_folder_is_listed_sorted_filtered_exported_and_read(qtbot, keep, clinic, tmp_path):  # noqa: F811
    window = keep(MainWindow())
    tab, data = window.worklist, QMimeData()
    window.tabs.setCurrentWidget(tab.parentWidget())
    data.setUrls([QUrl.fromLocalFile(clinic)])
    buttons = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    tab.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, data, *buttons))
    assert "choose a model" in tab.message.text()
    tab.models.choose(saved(tmp_path / "m.medtl"))
    finish(qtbot, tab)
    view = tab.view
    assert view.counts.text().startswith("8 cases")
    assert [view.failures.topLevelItem(at).childCount() for at in range(2)] == [2, 1]

    assert column(tab, "Status")[-1] in ("Declined", "Nothing flagged")
    view.table.selectRow(column(tab, "File or folder").index("Okonkwo_Adaeze"))
    view.order.activated.emit([each.title for each in view.model.columns].index("Images"))
    assert column(tab, "Images") == ["4", "3", "1", "1", "1"]
    assert view.table.currentIndex().row() == 0
    qtbot.keyClicks(view.search, "jones")
    assert sorted(column(tab, "File or folder")) == ["Jones/chest.png", "Jones/photo.png"]
    view.only.setCurrentText("Declined")
    view.only.activated.emit(view.only.currentIndex())
    assert (column(tab, "File or folder"), column(tab, "normal")) == (["Jones/photo.png"], [""])

    tab.export_to(tmp_path / "list.csv")
    finish(qtbot, tab)
    assert len(rows_of(tmp_path / "list.csv")) == 8
    assert "Jones" not in (tmp_path / "list.csv").read_text("utf-8")
    tab.export_key_to(tmp_path / "key.csv")
    finish(qtbot, tab)
    assert "Jones/chest.png" in [row["file"] for row in rows_of(tmp_path / "key.csv")]

    volume = next(row for row in tab.worklist.rows if row.images == 4)
    view.chosen.emit(volume)
    qtbot.waitUntil(lambda: bool(window.read.view and window.read.view.reader.shown), timeout=PATIENCE)
    reader = window.read.view.reader
    assert window.tabs.currentIndex() == READ
    assert (reader.scan.frame_count, reader.scan.source(reader.request.index)) == (4, volume.key)


def test_volumes_wait_for_a_yes_with_a_model_for_chosen_slices(qtbot, keep, clinic, tmp_path):  # noqa: F811
    tab = keep(WorklistTab(str(saved(tmp_path / "m.medtl", chosen_slices_only=True))))
    tab.open_paths([clinic])
    finish(qtbot, tab)
    assert column(tab, "Images") == ["1"] * 3
    tab.sweep.click()
    box = tab.findChild(QMessageBox)
    next(each for each in box.buttons() if each.text() == "Score every slice").click()
    finish(qtbot, tab)
    assert sorted(column(tab, "Images")) == ["1", "1", "1", "3", "4"]
    assert Status.CLEAR not in {row.status for row in tab.worklist.rows}
    assert not tab.sweep.isVisible()


def test_a_stopped_list_says_so_and_continues_without_loss_or_repeat(qtbot, keep, tmp_path):
    for number in range(100):
        write_picture(tmp_path / f"many/{number}.png", number)
    tab = keep(WorklistTab(str(saved(tmp_path / "m.medtl"))))
    tab.view.model.modelReset.connect(lambda: tab.stop.click(), Qt.ConnectionType.QueuedConnection)
    tab.open_paths([tmp_path / "many"])
    finish(qtbot, tab)
    assert "still to do" in tab.message.text()
    tab.resume.click()
    finish(qtbot, tab)
    assert sorted(column(tab, "File or folder")) == sorted(f"{number}.png" for number in range(100))


@pytest.fixture
def dialog_for(qtbot, keep):
    def dialog_for(scan, model, scores=None):
        hidden = []

        def picture(hide):
            hidden.append(hide)
            return to_image(np.full((40, 601, 3), 200, np.uint8))

        reading = {"scores": scores, "review": None, "frame": 0, "window": None}
        dialog = HandOnDialog(keep(QWidget()), scan=scan, model=model, picture=picture, **reading)
        dialog.open()
        qtbot.waitUntil(lambda: bool(dialog.privacy.text()))
        return dialog, hidden

    return dialog_for


def test_the_dialog_saves_each_kind_without_the_patient(qtbot, dialog_for, tmp_path):
    dialog, hidden = dialog_for(open_scan(patient_series(tmp_path, 4)), made_model(), scores_of(".U__"))
    assert "Only 2 of 4" in dialog.partial.text()
    for save, name in ((dialog.save_pdf, "a.pdf"), (dialog.save_dicom, "dicom"), (dialog.save_png, "a.png")):
        with qtbot.waitSignal(dialog.saved, timeout=PATIENCE):
            save(tmp_path / name)
    assert hidden == [True]
    picture = np.asarray(Image.open(tmp_path / "a.png"))
    assert (picture[:40] == 200).all()
    assert picture[40:].max() > 200  # the caption
    assert len(list((tmp_path / "dicom").iterdir())) == 2
    text = pdf_text(tmp_path / "a.pdf")
    assert "Partial scan" in text
    assert "Okonkwo" not in text


def test_the_dialog_offers_only_what_it_can_save_and_tells_a_failure(qtbot, dialog_for, tmp_path):
    dialog, _ = dialog_for(open_scan(patient_series(tmp_path, 1, Modality="US")), None)
    assert not any(each.isEnabled() for each in (dialog.pdf, dialog.dicom, dialog.png))
    dialog.identify.click()
    assert dialog.png.isEnabled()
    (tmp_path / "file").touch()
    dialog.save_png(tmp_path / "file/a.png")
    qtbot.waitUntil(lambda: dialog.outcome.text().startswith("Nothing was saved."), timeout=PATIENCE)
