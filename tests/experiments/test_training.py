import shutil
from collections import defaultdict

import numpy as np
import pytest
from filelock import FileLock
from PIL import Image
from safetensors.numpy import load_file
from sklearn.metrics import balanced_accuracy_score

from medtl_gui.base.errors import Cancelled, MedTLError
from medtl_gui.base.progress import Note, Point, Progress
from medtl_gui.experiments.classifying import choose_classifier
from medtl_gui.experiments.results import load_results
from medtl_gui.models.card import read_header
from medtl_gui.models.model_file import load_model
from tests.training import cancelling_at, make_plan, rows_of, run_training, write_sheet


def balanced_accuracy(folder):
    rows = [row for row in rows_of(folder / "predictions.csv") if row["part"] == "test"]
    return balanced_accuracy_score([row["label"] for row in rows], [row["prediction"] for row in rows])


@pytest.fixture
def two_classes(drawn, tmp_path):
    rows = [row | {"label": row["label"].split()[1].strip(",")} for row in rows_of(drawn / "labels.csv")]
    return {"labels": write_sheet(tmp_path / "two.csv", rows)}


def test_fine_tuning_learns_and_keeps_patients_apart(drawn, small, two_classes, tmp_path):
    run_training(drawn, tmp_path / "run", "standard", small | two_classes | {"epochs": 5, "batch_size": 8})
    rows, parts = rows_of(tmp_path / "run" / "predictions.csv"), defaultdict(set)
    for row in rows:
        parts[row["patient"]].add(row["part"])
    assert len(rows) == 64
    assert all(len(each) == 1 for each in parts.values())
    assert balanced_accuracy(tmp_path / "run") == 1
    assert not (tmp_path / "run" / "checkpoints").exists()
    decision = load_model(tmp_path / "run" / "model.medtl").decision
    assert all(
        (float(row["p_capsule"]) >= decision.threshold) == (row["prediction"] == "capsule") for row in rows
    )


@pytest.mark.parametrize("optimiser", ["adamw", "sgd"])
def test_a_resumed_run_ends_as_an_unbroken_one(drawn, small, tmp_path, optimiser):
    changes = small | {"epochs": 3, "runs": 2, "patience": 2, "optimiser": optimiser}
    run_training(drawn, tmp_path / "whole", "standard", changes)
    for stage in ("Run 1 of 2: Epoch 3", "Run 2 of 2: Epoch 2", "Working out"):
        with pytest.raises(Cancelled):
            run_training(drawn, tmp_path / "broken", "standard", changes, cancelling_at(stage))
    events = []
    run_training(drawn, tmp_path / "broken", "standard", changes, Progress(events.append))
    assert not any(isinstance(event, Point) for event in events)
    assert any(isinstance(event, Note) and "Resuming" in event.text for event in events)
    for name in ("predictions.csv", "model.medtl"):
        assert (tmp_path / "broken" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()


def test_other_work_is_never_overwritten(drawn, drawn_model, small, tmp_path):
    run = shutil.copytree(drawn_model.parent, tmp_path / "run")
    before = (run / "results.json").read_bytes()
    with pytest.raises(MedTLError, match="already holds a run with another seed"):
        run_training(drawn, run, "quick", small | {"seed": 5})
    run_training(drawn, run, "quick", small)
    assert (run / "results.json").read_bytes() == before
    (tmp_path / "predictions.csv").write_text("mine")
    with pytest.raises(MedTLError, match=r"other work \(predictions.csv\)"):
        run_training(drawn, tmp_path, "quick", small)


def test_a_second_training_in_one_folder_is_refused(drawn, small, tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(MedTLError, match="already training"):
        run_training(drawn, tmp_path, "quick", small)


def test_the_full_wang_protocol_is_fifty_trials_ten_tests_and_ten_without_augmentation(drawn, small):
    jobs = make_plan(drawn, "wang-2019", small | {"scale": "full"}).jobs
    assert [job.purpose for job in jobs] == ["setting"] * 50 + ["final"] * 10 + ["unaugmented"] * 10
    assert len({tuple(job.split.test) for job in jobs}) == 1
    assert len({tuple(job.split.validation) for job in jobs}) > 10


def test_wang_chooses_its_setting_on_validation_alone(drawn, small, two_classes, tmp_path):
    changes = small | two_classes | {"setting": "AE", "epochs": 1, "augmentation_share": 0.005}
    run_training(drawn, tmp_path / "run", "wang-2019", changes)
    results = load_results(tmp_path / "run")
    settings = [arm for arm in results.arms if arm.comparison == "setting"]
    scores = {
        arm.name: np.mean(
            [balanced_accuracy_score(results.images.labels[p.samples], p.predicted) for p in arm.predictions]
        )
        for arm in settings
    }
    (chosen,) = (arm.name for arm in settings if arm.chosen)
    assert scores[chosen] == pytest.approx(max(scores.values()))
    assert load_model(tmp_path / "run" / "model.medtl").card.recipe["setting"] == chosen
    assert [len(arm.predictions) for arm in results.arms] == [2, 2, 2, 2]
    assert all(set(p.parts) == {"validation"} for arm in results.arms for p in arm.predictions)


def test_nothing_that_nayyar_fits_depends_on_the_test_images(drawn, small, tmp_path):
    data = shutil.copytree(drawn, tmp_path / "data")
    changes = small | {"epochs": 1, "generations": 8}
    plan = run_training(data, tmp_path / "first", "nayyar-2021", changes)
    for row in plan.jobs[0].split.test:
        path = plan.cohort.samples[row].path
        Image.open(path).point(lambda value: value * 0.6).rotate(40).save(path)
    run_training(data, tmp_path / "second", "nayyar-2021", changes)
    first, second = (tmp_path / run / "model.medtl" for run in ("first", "second"))
    np.testing.assert_equal(load_file(first), load_file(second))
    for part in ("classifier", "decision", "familiarity"):  # the card alone holds the test's figures
        assert read_header(first).description[part] == read_header(second).description[part]

    arms = load_results(tmp_path / "first").arms
    assert sum(arm.comparison == "classifier" for arm in arms) == 10
    columns = [arm.columns for arm in arms if arm.comparison == "stage" and arm.columns]
    assert columns[0] == 256 + 512 and len(columns) == 4
    assert columns == sorted(set(columns), reverse=True)


def test_k_fold_tests_every_image_once(drawn, small, tmp_path):
    run_training(drawn, tmp_path, "quick", small | {"protocol": "k-fold", "folds": 4})
    tested = [row["file"] for row in rows_of(tmp_path / "predictions.csv") if row["part"] == "test"]
    assert sorted(tested) == sorted(row["file"] for row in rows_of(drawn / "labels.csv"))


def test_a_model_that_saw_the_test_patients_is_refused_as_starting_weights(drawn, drawn_model, small):
    with pytest.raises(MedTLError, match="trained on patients who are in this run's test part"):
        make_plan(drawn, "standard", small | {"weights": str(drawn_model), "seed": 3})


def test_the_usual_classifier_yields_only_to_a_clear_lead():
    labels, groups = np.arange(200) % 2, np.arange(200) // 5
    usual = np.arange(200) % 5 > 0
    lucky = usual | (groups < 3)
    assert choose_classifier("usual", {"usual": usual, "lucky": lucky}, labels, groups) == "usual"
    assert (
        choose_classifier("usual", {"usual": usual, "better": usual | (groups < 30)}, labels, groups)
        == "better"
    )


@pytest.mark.parametrize("recipe", ["quick", "nayyar-2021"])
def test_labels_drawn_at_random_per_patient_score_chance(shared, small, tmp_path, recipe):
    """The same labels split by image score far above chance, so a leak would show here."""
    data, slices = shared / "data" / "brain", defaultdict(list)
    for row in rows_of(data / "labels.csv"):
        slices[row["patient"]].append(row["file"])
    patients = [patient for patient, files in slices.items() if len(files) >= 5][:120]
    labels = np.random.default_rng(0).permutation(["heads", "tails"] * 60)
    rows = [
        {"file": file, "label": label, "patient": patient}
        for patient, label in zip(patients, labels, strict=True)
        for file in slices[patient][:5]
    ]
    changes = small | {"labels": write_sheet(tmp_path / "random.csv", rows), "protocol": "k-fold", "folds": 3}
    if recipe == "nayyar-2021":
        changes |= {"epochs": 1, "generations": 20, "compare_classifiers": False}
    for split in ("patient", "image"):
        run_training(data, tmp_path / split, recipe, changes | {"split": split})
    assert abs(balanced_accuracy(tmp_path / "patient") - 0.5) < 0.1
    assert balanced_accuracy(tmp_path / "image") > 0.63
