import csv
import shutil

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWizard

from medtl_gui.base.errors import Cancelled
from medtl_gui.experiments import practice
from medtl_gui.experiments.results import load_results
from medtl_gui.experiments.unfinished import unfinished_runs
from medtl_gui.models.card import read_card
from medtl_gui.models.library import installed_models
from medtl_gui.ui.main_window import READ, RESULTS, TRAIN, MainWindow
from medtl_gui.ui.wizard import jobs
from medtl_gui.ui.wizard.outside_wizard import OutsideWizard
from tests.training import cancelling_at, rows_of, run_training

PATIENCE = 180_000  # ms


@pytest.fixture
def window(keep):
    return keep(MainWindow())


def advance(qtbot, wizard, to):
    while True:
        qtbot.waitUntil(wizard.currentPage().isComplete, timeout=PATIENCE)
        wizard.button(QWizard.WizardButton.NextButton).click()
        if wizard.currentPage() is to:
            return


def type_in(qtbot, field, text):
    field.setFocus()
    field.selectAll()
    qtbot.keyClicks(field, str(text))


def open_method(qtbot, window, data, method="standard"):
    window.tabs.setCurrentIndex(TRAIN)
    wizard = window.train.wizard
    wizard.data.set_folder(data)
    advance(qtbot, wizard, wizard.method)
    wizard.method.methods[method].click()
    qtbot.waitUntil(wizard.method.isComplete, timeout=PATIENCE)
    return wizard


def fill_method(qtbot, window, data, small, epochs):
    wizard = open_method(qtbot, window, data)
    controls = wizard.method.controls
    controls["backbone"].setCurrentText("ResNet-18")
    for key, value in {"weights": small["weights"], "image_size": 64, "epochs": epochs}.items():
        type_in(qtbot, controls[key], value)
    return wizard


def start_training(qtbot, window, data, small, epochs):
    return finish(qtbot, window, fill_method(qtbot, window, data, small, epochs))


def finish(qtbot, window, wizard):
    advance(qtbot, wizard, wizard.summary)
    qtbot.waitUntil(wizard.summary.isComplete, timeout=PATIENCE)
    assert wizard.summary.offer.lines["Estimated time"].startswith("about")
    wizard.button(QWizard.WizardButton.FinishButton).click()
    return window.train


def test_from_the_wizard_to_results_and_a_reading(qtbot, window, drawn, small):
    wizard = fill_method(qtbot, window, drawn, small, epochs=2)
    type_in(qtbot, wizard.method.controls["applies_to"], '"Drawn" pictures')
    wizard.method.controls["weaknesses"].setPlainText("Small.\nDrawn only.")
    wizard.method.controls["chosen_slices_only"].click()
    train = finish(qtbot, window, wizard)
    with qtbot.waitSignal(train.trained, timeout=PATIENCE) as signal:
        pass
    trained = signal.args[0]
    assert window.tabs.currentIndex() == RESULTS
    assert [x for x, _ in train.view.charts["Accuracy"].series["validation"]] == [1, 2]
    assert load_results(trained.folder).recipe["epochs"] == 2
    assert trained.model in [model.path for model in installed_models()]
    card = read_card(trained.model)
    assert (card.applies_to, card.weaknesses[:2]) == ('"Drawn" pictures', ("Small.", "Drawn only."))
    assert card.chosen_slices_only
    assert window.read.settings.model == str(trained.model)

    unseen = next(row for row in rows_of(trained.folder / "predictions.csv") if row["part"] == "test")
    window.results.image_requested.emit(drawn / unseen["file"], 0)
    assert window.tabs.currentIndex() == READ
    qtbot.waitUntil(lambda: bool(window.read.view and answer_of(window)), timeout=PATIENCE)
    answer = answer_of(window)
    assert answer.probabilities == pytest.approx([float(unseen[f"p_{c}"]) for c in answer.classes], abs=1e-3)


def test_cancel_stops_training_and_resume_finishes_it_without_disturbing_a_reader(
    qtbot, window, drawn, small
):
    train = start_training(qtbot, window, drawn, small, epochs=12)
    qtbot.waitUntil(lambda: len(train.view.charts["Loss"].series.get("validation", ())) > 1, timeout=PATIENCE)
    with qtbot.waitSignal(train.worker.cancelled, timeout=PATIENCE):
        qtbot.mouseClick(train.view.cancel, Qt.MouseButton.LeftButton)
    assert not (train.wizard.summary.folder / "results.json").exists()
    with qtbot.waitSignal(train.trained, timeout=PATIENCE):
        qtbot.mouseClick(train.view.resume, Qt.MouseButton.LeftButton)
        window.tabs.setCurrentIndex(READ)
    assert "Resuming after epoch" in train.view.notes.toPlainText()
    assert window.tabs.currentIndex() == READ
    assert not window.read.settings.model


def test_closing_during_training_asks_first(qtbot, window, drawn, small, monkeypatch):
    train = start_training(qtbot, window, drawn, small, epochs=1000)
    answers = [QMessageBox.StandardButton.Yes, QMessageBox.StandardButton.No]
    monkeypatch.setattr(QMessageBox, "question", lambda *_: answers.pop())
    assert not window.close()
    assert train.busy
    with qtbot.waitSignal(train.worker.cancelled, timeout=PATIENCE):
        assert window.close()


def test_wang_previews_its_kinds_and_names_missing_settings_before_the_start(
    qtbot, window, drawn, alexnet_weights
):
    wizard = open_method(qtbot, window, drawn, "wang-2019")
    type_in(qtbot, wizard.method.controls["weights"], alexnet_weights)
    type_in(qtbot, wizard.method.controls["batch_size"], 2)
    advance(qtbot, wizard, wizard.augmentation)
    preview, summary = wizard.augmentation.preview, wizard.summary
    qtbot.waitUntil(lambda: preview.count() > 0, timeout=PATIENCE)
    kinds = [preview.item(row).text().split()[0] for row in range(6)]
    assert kinds == ["Original", "Noise,", "Scale", "Shift", "Rotation", "Gamma"]
    advance(qtbot, wizard, summary)
    qtbot.waitUntil(lambda: "settings D and E" in summary.problem.text(), timeout=PATIENCE)
    assert not summary.isComplete()
    summary.other_setting.click()
    qtbot.waitUntil(summary.isComplete, timeout=PATIENCE)
    for scale, networks in (("reduced", 3 * 2 + 4), ("full", 3 * 10 + 20)):
        summary.choices[scale].click()
        qtbot.waitUntil(summary.isComplete, timeout=PATIENCE)
        assert len(summary.offer.plan.jobs) == networks


def test_effort_and_the_final_fit_reach_the_plan(qtbot, window, drawn, small):
    wizard = fill_method(qtbot, window, drawn, small, epochs=1)
    advance(qtbot, wizard, summary := wizard.summary)
    assert summary.choices["normal"].isChecked() and not summary.choices["full"].isVisible()
    summary.choices["low"].click()
    summary.final_fit.click()
    qtbot.waitUntil(summary.isComplete, timeout=PATIENCE)
    assert (summary.offer.plan.recipe.effort, summary.offer.plan.jobs[-1].purpose) == ("low", "all")
    assert "about" in summary.choices["low"].text()


def test_only_an_address_typed_and_chosen_names_a_cluster(qtbot, window, drawn, tmp_path):
    (tmp_path / "theirs.toml").write_text('scheduler = "theirs"')
    wizard = open_method(qtbot, window, drawn)
    wizard.method.choose(str(tmp_path / "theirs.toml"))
    advance(qtbot, wizard, device := wizard.device)
    qtbot.waitUntil(device.isComplete, timeout=PATIENCE)
    draft = wizard.method.draft
    assert not (draft.scheduler or device.address.text() or device.cluster.isChecked())
    device.cluster.click()
    assert not device.isComplete()
    type_in(qtbot, device.address, " ours ")
    assert device.isComplete() and draft.scheduler == "ours"
    device.choices["cpu"].click()
    assert device.isComplete() and not draft.scheduler

    device.cluster.click()
    draft.change("question", "Is it drawn?")
    wizard.restart()
    wizard.data.set_folder(shutil.copytree(drawn, tmp_path / "other"))
    advance(qtbot, wizard, device)
    assert not (draft.scheduler or device.cluster.isChecked() or draft.value("question"))


def test_the_next_start_resumes_a_run_and_results_adds_its_final_fit(qtbot, window, drawn, small, tmp_path):
    for name in ("unwanted", "wanted"):
        with pytest.raises(Cancelled):
            run_training(drawn, tmp_path / name, "quick", small, cancelling_at("Working out"))
    offer = window.offer_to_resume()
    qtbot.waitUntil(offer.isVisible, timeout=PATIENCE)
    offer.discard_buttons[1].click()
    accept(offer)
    qtbot.waitUntil(lambda: len(offer.resume_buttons) == 1, timeout=PATIENCE)
    assert not (tmp_path / "unwanted" / "checkpoints").exists()
    with qtbot.waitSignal(window.train.trained, timeout=PATIENCE):
        offer.resume_buttons[0].click()
    assert "Resuming" in window.train.view.notes.toPlainText()
    assert not (offer.isVisible() or unfinished_runs())

    page = window.results.page
    qtbot.waitUntil(page.final_fit_button.isVisible, timeout=PATIENCE)
    with qtbot.waitSignal(window.train.trained, timeout=PATIENCE) as signal:
        page.final_fit_button.click()
        accept(page)
    assert load_results(tmp_path / "wanted").fitted_on_all
    assert sum(read_card(signal.args[0].model).training_counts) == 64
    qtbot.waitUntil(page.final_fit_button.isHidden, timeout=PATIENCE)


def test_a_bad_value_blocks_the_method_page_and_says_why(qtbot, window, drawn):
    method = open_method(qtbot, window, drawn).method
    type_in(qtbot, method.controls["epochs"], "lots")
    assert not method.isComplete()
    assert 'epochs cannot be "lots"' in method.problem.text()
    type_in(qtbot, method.controls["epochs"], "3")
    assert method.isComplete()


def test_the_practice_button_ends_on_results_marked_synthetic(qtbot, window, small, monkeypatch):
    for key, value in (small | {"epochs": 1}).items():
        monkeypatch.setitem(practice.RECIPE_CHANGES, key, value)
    with qtbot.waitSignal(window.train.trained, timeout=PATIENCE) as signal:
        window.read.practice_requested.emit()
    assert window.tabs.currentIndex() == RESULTS
    assert load_results(signal.args[0].folder).synthetic


def test_a_model_is_tested_on_an_outside_set_of_one_class(qtbot, window, drawn_model, tmp_path):
    practice.make_practice_set(tmp_path, practice.Progress(), patients=12, images=1)
    rows = [row for row in rows_of(tmp_path / "labels.csv") if row["label"] == practice.CLASSES[3]]
    with (tmp_path / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows([list(rows[0]), *(row.values() for row in rows)])
    window.results.evaluation_requested.emit(drawn_model)
    wizard = window.findChild(OutsideWizard)
    wizard.data.set_folder(tmp_path)
    with qtbot.waitSignal(wizard.tested, timeout=PATIENCE) as signal:
        advance(qtbot, wizard, wizard.test)
    assert len(rows_of(signal.args[0] / "predictions.csv")) == 12
    assert not wizard.isVisible()


def test_a_library_that_cannot_be_written_does_not_fail_a_training(medtl_home, tmp_path, monkeypatch):
    monkeypatch.setattr("medtl_gui.experiments.training.train", lambda *_: None)
    (tmp_path / "model.medtl").touch()
    (medtl_home / "models").touch()
    assert jobs._train(None, None, tmp_path, None).model == tmp_path / "model.medtl"


def accept(parent):
    box = parent.findChild(QMessageBox)
    next(each for each in box.buttons() if box.buttonRole(each) == QMessageBox.ButtonRole.AcceptRole).click()


def answer_of(window):
    shown = window.read.view.reader.shown
    return shown and shown.answer
