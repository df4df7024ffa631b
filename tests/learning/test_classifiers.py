import subprocess
import sys
import threading
from typing import get_args

import numpy as np
import pytest
from safetensors.numpy import load, save
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.stages_plain import plain_classifier
from medtl_gui.base.errors import Cancelled, MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.experiments.recipe import ClassifierName
from medtl_gui.learning.classifiers import (
    PAPER_CLASSIFIERS,
    TITLES,
    check_size,
    fit_classifiers,
    load_classifier,
)
from medtl_gui.learning.classifiers.logistic import C_TIMES_COLUMNS
from medtl_gui.learning.classifiers.points import Points
from medtl_gui.learning.classifiers.threads import map_in_threads
from medtl_gui.learning.rows import Rows

COLUMNS = 24
SVMS = [name for name in TITLES if name.endswith("svm")]
FOLDS = np.arange(400) % 3


def draw(count, seed, shares=(0.4, 0.3, 0.2, 0.1), apart=2.0, columns=COLUMNS):
    """Overlapping classes, in columns of very different scale, the last of them constant."""
    random = np.random.default_rng(seed)
    labels = random.choice(len(shares), count, p=shares)
    labels[: len(shares)] = range(len(shares))
    features = random.normal(size=(count, columns)) + apart * np.eye(len(shares), columns)[labels]
    features = features * np.geomspace(0.01, 100, columns) - 3
    features[:, -1] = 0.1
    return Rows(features.astype(np.float32), labels)


TRAIN, VALIDATION, TEST = draw(400, 0), draw(300, 1), draw(800, 2)


def fit(names=tuple(TITLES), train=TRAIN, validation=VALIDATION, **options):
    defaults = {"class_weighting": False, "seed": 0, "progress": Progress()}
    return fit_classifiers(names, train, validation, **defaults | options)


def calls(fitted, rows=TEST):
    return fitted.classifier.probabilities(rows.features).argmax(axis=1)


@pytest.fixture(scope="module")
def fitted():
    return fit(folds=FOLDS)


def test_the_catalogue_matches_the_recipe():
    assert set(TITLES) == set(get_args(ClassifierName)) - {"softmax"}
    assert len(PAPER_CLASSIFIERS) == 10


@pytest.mark.parametrize("name", PAPER_CLASSIFIERS[:-1])
def test_calls_agree_with_scikit_learn(fitted, name):
    plain = plain_classifier(name, COLUMNS)
    crossed = cross_val_predict(plain, TRAIN.features, TRAIN.labels, cv=PredefinedSplit(FOLDS))
    assert np.mean(fitted[name].cross_validated.argmax(axis=1) == crossed) >= 0.995
    assert (
        np.mean(calls(fitted[name]) == plain.fit(TRAIN.features, TRAIN.labels).predict(TEST.features))
        >= 0.995
    )


@pytest.mark.parametrize("shares", [(0.85, 0.15), (0.7, 0.2, 0.1)])
def test_weighted_svms_agree_with_scikit_learn(shares):
    train, test = draw(300, 0, shares), draw(600, 1, shares)
    for name, each in fit(SVMS, train, test, class_weighting=True).items():
        plain = plain_classifier(name, COLUMNS, "balanced").fit(train.features, train.labels)
        assert np.mean(calls(each, test) == plain.predict(test.features)) >= 0.995, name


def test_weighting_finds_more_of_a_rare_class(fitted):
    for name, each in fit(["logistic", "medium-knn", "weighted-knn"], class_weighting=True).items():
        rare = TEST.labels == 3
        assert np.sum(calls(each)[rare] == 3) > np.sum(calls(fitted[name])[rare] == 3), name


def test_logistic_regression_finds_scikit_learns_weights(fitted):
    plain = make_pipeline(StandardScaler(), LogisticRegression(C=C_TIMES_COLUMNS / COLUMNS, tol=1e-7))
    plain.fit(TRAIN.features.astype(float), TRAIN.labels)
    assert fitted["logistic"].classifier.to_arrays()["weights"] == pytest.approx(plain[-1].coef_, abs=0.02)


@pytest.mark.parametrize("columns", [COLUMNS, 300])
def test_trees_are_full_and_as_accurate_as_scikit_learns(columns):
    train, test = (draw(count, count, apart=3, columns=columns) for count in (600, 2000))
    trees = fit(["bagged-trees"], train, test)["bagged-trees"]
    plain = plain_classifier("bagged-trees", columns).fit(train.features, train.labels)
    assert np.mean(calls(trees, train) == train.labels) > 0.995
    assert np.mean(calls(trees, test) == test.labels) > plain.score(test.features, test.labels) - 0.03


@pytest.mark.parametrize("name", TITLES)
def test_confidence_matches_accuracy(fitted, name):
    probabilities = fitted[name].classifier.probabilities(TEST.features)
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities.max(axis=1).mean() == pytest.approx(
        np.mean(calls(fitted[name]) == TEST.labels), abs=0.08
    )


def test_a_tiny_perfect_validation_part_gives_no_certainty():
    train, validation = (draw(count, count, (0.5, 0.5), apart=8, columns=3) for count in (60, 4))
    for name, each in fit(train=train, validation=validation).items():
        assert np.array_equal(calls(each, validation), validation.labels), name
        assert each.classifier.probabilities(validation.features).max() < 0.95, name


def test_validation_rows_change_only_the_temperature(fitted):
    for name, each in fit(validation=Rows(TEST.features[:0], TEST.labels[:0])).items():
        expected = fitted[name].classifier.to_arrays()
        for key, array in each.classifier.to_arrays().items():
            assert key == "temperature" or np.array_equal(array, expected[key]), (name, key)


@pytest.mark.parametrize("name", TITLES)
def test_a_saved_classifier_answers_identically_in_any_batch(fitted, name):
    original = fitted[name].classifier
    loaded = load_classifier(name, load(save(original.to_arrays())))
    features = np.concatenate([TEST.features[:20], TRAIN.features[:10]])
    for answer in ("probabilities", "evidence"):
        together = getattr(original, answer)(features)
        assert np.array_equal(getattr(loaded, answer)(features), together)
        alone = np.concatenate([getattr(loaded, answer)(row[None]) for row in features])
        assert alone == pytest.approx(together, abs=5e-3)
    assert loaded.probabilities(features[:0]).shape == (0, 4)
    assert np.isfinite(loaded.probabilities(features * 1e20)).all()


def test_loading_needs_neither_scikit_learn_nor_scipy(fitted, tmp_path):
    for name, each in fitted.items():
        np.savez(tmp_path / name, **each.classifier.to_arrays())
    script = f"""
import sys, numpy as np
from medtl_gui.learning.classifiers import TITLES, load_classifier
for name in TITLES:
    load_classifier(name, np.load(sys.argv[1] + "/" + name + ".npz")).probabilities(np.zeros((1, {COLUMNS})))
assert not set(sys.modules) & {{"sklearn", "scipy", "torch"}}
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 0


@pytest.mark.parametrize("name", ["logistic", "cubic-svm", "medium-knn", "bagged-trees"])
def test_damaged_arrays_are_refused(fitted, name):
    arrays = fitted[name].classifier.to_arrays()
    for key, array in arrays.items():
        spoiled = np.full_like(array, np.nan) if array.dtype.kind == "f" else array.astype(int) + 10**6
        for damage in (None, array[:-1], array[None], array.astype(str), spoiled):
            with pytest.raises(MedTLError):
                load_classifier(name, arrays | {key: damage})


def test_a_tree_that_loops_is_refused(fitted):
    arrays = fitted["bagged-trees"].classifier.to_arrays()
    children = arrays["children"].copy()
    children[0] = 0
    with pytest.raises(MedTLError, match="children"):
        load_classifier("bagged-trees", arrays | {"children": children})


@pytest.mark.parametrize("name", TITLES)
def test_evidence_falls_smoothly_as_a_classs_column_is_hidden(fitted, name):
    rows = TEST.features[TEST.labels == 0]
    hidden = np.eye(1, COLUMNS)[0] * (rows[:, :1] - np.median(TEST.features[TEST.labels > 0, 0]))
    path = np.array(
        [fitted[name].classifier.evidence(rows - t * hidden)[:, 0] for t in np.linspace(0, 1, 11)]
    )
    assert np.all(np.diff(path.mean(axis=1)) < 0)
    assert np.mean(np.diff(path, axis=0) != 0) > 0.95


def test_a_fold_may_lack_classes_and_a_class_may_be_absent():
    labels = np.array([0, 0, 0, 0, 2, 2, 2, 3])
    train = Rows(TRAIN.features[:8], labels)
    for folds in ([0, 1, 0, 1, 0, 1, 0, 1], [0, 0, 0, 0, 1, 1, 1, 1]):
        for name, each in fit(train=train, folds=np.array(folds), class_weighting=True).items():
            assert each.cross_validated.sum(axis=1) == pytest.approx(1), name
            assert each.cross_validated[7, 3] == 0, name
            assert not each.classifier.probabilities(TEST.features)[:, 1].any(), name


def test_identical_rows_give_even_odds():
    rows = Rows(np.ones((10, 3), np.float32), np.arange(10) % 2)
    for name, each in fit(train=rows, validation=rows).items():
        assert each.classifier.probabilities(rows.features) == pytest.approx(0.5, abs=0.05), name


def test_a_gram_matrix_made_in_blocks_is_whole(monkeypatch):
    monkeypatch.setattr("medtl_gui.learning.classifiers.points._PRODUCTS_PER_BLOCK", 1)
    rows = np.random.default_rng(0).random((150, 7), np.float32)
    assert Points(rows).gram(Progress()) == pytest.approx(rows @ rows.T, abs=1e-5)


def test_cancel_does_not_wait_for_a_solver():
    progress, released, solved = Progress(), threading.Event(), []

    def solve(item):
        progress.cancel()
        released.wait(30)
        solved.append(item)

    with pytest.raises(Cancelled):
        map_in_threads(solve, range(3), progress)
    assert not solved
    released.set()


def test_impossible_jobs_are_refused_by_cause():
    with pytest.raises(MedTLError, match="two classes"):
        fit(train=Rows(TRAIN.features, TRAIN.labels * 0))
    with pytest.raises(MedTLError, match="diverged"):
        fit(train=Rows(TRAIN.features * np.nan, TRAIN.labels))
    with pytest.raises(MedTLError, match="classifier=logistic"):
        check_size(["cubic-svm"], 40_000)
