import shutil
from dataclasses import replace

import numpy as np
import pytest

from medtl_gui.base.errors import Cancelled
from medtl_gui.base.progress import Progress, Step
from medtl_gui.cli.main import run_command
from medtl_gui.cohorts.fingerprints import already_seen
from medtl_gui.experiments.final_fit import recalibrated
from medtl_gui.experiments.model_card import question_of
from medtl_gui.experiments.pictures import load_pictures
from medtl_gui.experiments.recipe import Recipe
from medtl_gui.experiments.results import load_results
from medtl_gui.imaging.preprocessing import Preparation
from medtl_gui.learning.classifiers.classifier import softmax
from medtl_gui.learning.inference import Readout
from medtl_gui.models.card import read_card
from medtl_gui.models.decision import Decision
from medtl_gui.models.engine import Engine
from medtl_gui.models.library import installed_models
from medtl_gui.models.model_file import load_model
from medtl_gui.reports.summary import summary_text
from tests.training import cancelling_at, rows_of, run_training, write_sheet


def test_a_final_fit_learns_from_everyone_and_leaves_the_evaluation_alone(drawn, small, tmp_path):
    changes = small | {"epochs": 3, "patience": 1, "batch_size": 8}
    later, at_once, events = tmp_path / "later", tmp_path / "at-once", []
    run_training(drawn, later, "standard", changes)
    before = {name: (later / name).read_bytes() for name in ("predictions.csv", "model.medtl")}
    changes["final_fit"] = True
    with pytest.raises(Cancelled):
        run_training(drawn, later, "standard", changes, cancelling_at("all images: Scoring"))
    assert (later / "model.medtl").read_bytes() == before["model.medtl"]
    assert not load_results(later).fitted_on_all
    plan = run_training(drawn, later, "standard", changes)
    run_training(drawn, at_once, "standard", changes, Progress(events.append))

    assert (later / "predictions.csv").read_bytes() == before["predictions.csv"]
    assert (later / "evaluated.medtl").read_bytes() == before["model.medtl"]
    assert (later / "model.medtl").read_bytes() == (at_once / "model.medtl").read_bytes()
    model, results = load_model(later / "model.medtl"), load_results(later)
    assert already_seen(plan.cohort.fingerprints, model.seen).all()
    assert model.card.training_counts == (16,) * 4
    assert model.card.figures == read_card(later / "evaluated.medtl").figures
    assert "sibling" in model.card.measured_on and "sibling" in summary_text(results)
    assert "sibling" not in read_card(later / "evaluated.medtl").measured_on

    accuracy, loss = (
        next(c.y for c in results.curves if (c.chart, c.series) == (chart, "validation"))
        for chart in ("Accuracy", "Loss")
    )
    best = np.lexsort((loss, -np.round(accuracy, 9)))[0] + 1
    stages = {event.stage for event in events if isinstance(event, Step)}
    assert f"Final fit on all images: Epoch 1 of {best}" in stages


def test_the_command_adds_a_final_fit_and_words_to_a_finished_run(drawn, drawn_model, small, tmp_path):
    run = shutil.copytree(drawn_model.parent, tmp_path / "mine")

    def command(**more):
        keys = [f"--set={key}={value}" for key, value in (small | more).items()]
        return run_command(["train", str(drawn), "--out", str(run), "--recipe", "quick", *keys])

    assert command(final_fit="true", credit="Drawn.") == 0
    assert command(weaknesses="Small.\nDrawn only.") == 0
    model = load_model(run / "model.medtl")
    assert (model.card.credit, model.card.weaknesses[:2]) == ("Drawn.", ("Small.", "Drawn only."))
    assert "sibling" in model.card.measured_on
    assert "mine" in [each.name for each in installed_models()]

    plan = run_training(drawn, run, "quick", small | {"final_fit": True})
    answers = model.answer(list(load_pictures(plan.cohort.samples, Preparation(64), Progress())))
    assert np.mean([a.label == s.label for a, s in zip(answers, plan.cohort.samples, strict=True)]) > 0.8
    noise = np.random.default_rng(0).integers(256, size=(4, 64, 64, 3), dtype=np.uint8)
    assert all(answer.unfamiliar for answer in model.answer(list(noise)))


def test_a_final_fit_leaves_its_sibling_scanning_with_its_own_network(drawn, small, tmp_path, monkeypatch):
    monkeypatch.setattr("medtl_gui.models.quantisation.FEWEST_PICTURES", 1)
    plan = run_training(drawn, tmp_path, "standard", small | {"epochs": 1, "final_fit": True})
    pictures = list(load_pictures(plan.cohort.samples[::8], Preparation(64), Progress()))
    for name in ("evaluated.medtl", "model.medtl"):
        model = replace(load_model(tmp_path / name), extras={})  # in float32
        for scanned, own in zip(
            Engine(model, many=True).answer(pictures), model.answer(pictures), strict=True
        ):
            assert scanned.probabilities == pytest.approx(own.probabilities, abs=1e-3)


def test_recalibration_finds_the_true_temperature_and_keeps_every_call():
    random = np.random.default_rng(0)
    scores = random.normal(0, 3, (5000, 2))
    labels = (random.random(5000) < softmax(scores, 2)[:, 1]).astype(int)
    readout, old = Readout(scores, scores, scores), Decision(0.7, positive=0, threshold=0.8)
    new = recalibrated(old, old.probabilities(readout), labels)
    assert new.temperature == pytest.approx(2, rel=0.1)
    assert np.array_equal(new.call(new.probabilities(readout)), old.call(old.probabilities(readout)))


def test_the_card_has_the_runs_figures_and_names_nobody(drawn, small, tmp_path):
    rows = [row | {"Dr Who name": f"Smith{len(row['label'])}"} for row in rows_of(drawn / "labels.csv")]
    changes = small | {"labels": write_sheet(tmp_path / "ward7.csv", rows), "scheduler": "tcp://127.0.0.1:9"}
    run_training(drawn, tmp_path / "run", "quick", changes)
    card, results = read_card(tmp_path / "run" / "model.medtl"), load_results(tmp_path / "run")
    figure, stored = card.figures[0], results.scores.overall["balanced_accuracy"]
    assert (figure.value, figure.low, figure.high) == (stored.value, stored.low, stored.high)
    trained = [row["label"] for row in rows_of(tmp_path / "run/predictions.csv") if row["part"] == "train"]
    assert card.training_counts == tuple(map(trained.count, card.classes))
    said = " ".join(card.weaknesses)
    assert "a column of the label sheet" in said and "learned from few patients" in said
    for private in ("Dr Who", "Smith", "ward7", "synthetic-0", "127.0.0.1", str(drawn), small["weights"]):
        assert private not in card.model_dump_json()


def test_the_question_of_many_classes_counts_them():
    assert question_of(Recipe(), list("abc")) == "Does this image look most like a, b or c?"
    assert question_of(Recipe(), list("abcdefg")).startswith("Which of the model’s 7 classes")
