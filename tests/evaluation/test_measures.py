import math

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

from medtl_gui.evaluation.answers import RESAMPLES, SEED, Answers
from medtl_gui.evaluation.measures import score
from medtl_gui.evaluation.ranking import GRID, precision_recall_band, roc_band
from medtl_gui.evaluation.reliability import calibration_error, reliability


def answers_of(seed, classes=3, patients=40, images=6, runs=1, ties=False):
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(patients), images)
    truth = groups % classes
    logits = random.normal(size=(patients, classes))[groups] + 1.5 * np.eye(classes)[truth]
    scores = np.exp(logits + random.normal(size=(runs, len(truth), classes)))
    probabilities = scores / scores.sum(axis=2, keepdims=True)
    probabilities = probabilities.round(1) if ties else probabilities
    return Answers(truth, 7 * groups, probabilities, probabilities.argmax(axis=2))


def decided(truth, predicted, groups, classes):
    truth, predicted = np.array(truth), np.array([predicted])
    return Answers(truth, np.array(groups), np.eye(classes)[predicted], predicted)


@pytest.mark.parametrize("seed", range(8))
def test_measures_match_scikit_learn(seed):
    answers = answers_of(seed, classes=2 + seed % 4, ties=seed % 2)
    truth, predicted, classes = answers.truth, answers.predicted[0], range(answers.class_count)
    scores = score(answers, resamples=0)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(truth, predicted)
    specificity = np.array([metrics.recall_score(truth != c, predicted != c) for c in classes])
    per_class = {
        "sensitivity": recall,
        "specificity": specificity,
        "false_positive_rate": 1 - specificity,
        "precision": precision,
        "f1": f1,
        "auc": [metrics.roc_auc_score(truth == c, answers.probabilities[0, :, c]) for c in classes],
    }
    for name, expected in per_class.items():
        assert [each[name].value for each in scores.per_class] == pytest.approx(expected)
        assert scores.overall[name].value == pytest.approx(np.mean(expected))
        assert score(answers, positive=1, resamples=0).overall[name].value == pytest.approx(expected[1])
    for name, reference in (
        ("accuracy", metrics.accuracy_score),
        ("balanced_accuracy", metrics.balanced_accuracy_score),
        ("mcc", metrics.matthews_corrcoef),
    ):
        assert scores.overall[name].value == pytest.approx(reference(truth, predicted))


def test_the_sd_over_runs_is_the_papers():
    accuracies = [96.86, 96.23, 95.61, 98.11, 98.73, 98.11, 98.12, 98.12, 96.84, 97.48]
    truth = np.arange(10_000) % 2
    predicted = np.array([np.where(np.arange(10_000) < round(100 * a), truth, 1 - truth) for a in accuracies])
    found = score(Answers(truth, truth, np.eye(2)[predicted], predicted), resamples=0).overall["accuracy"]
    assert (round(100 * found.value, 2), round(100 * found.sd, 2)) == (97.42, 0.95)


def test_the_interval_is_a_slightly_wider_plain_patient_bootstrap():
    answers = answers_of(0, patients=90)
    right = (answers.predicted[0] == answers.truth).reshape(90, -1).mean(axis=1)
    drawn = np.random.default_rng(SEED).integers(90, size=(RESAMPLES, 90))
    low, high = np.percentile(right[drawn].mean(axis=1), [2.5, 97.5])
    found = score(answers).overall["accuracy"]
    assert low - 0.006 < found.low <= low and high <= found.high < high + 0.006


def test_more_images_or_runs_of_the_same_patients_do_not_narrow_an_interval():
    once = answers_of(1)
    more_images = once.only(np.tile(np.arange(len(once.truth)), 5))
    more_runs = Answers(
        once.truth, once.groups, once.probabilities.repeat(10, 0), once.predicted.repeat(10, 0)
    )
    for name, expected in score(once).overall.items():
        for other in (more_images, more_runs):
            found = score(other).overall[name]
            assert (found.low, found.high) == pytest.approx((expected.low, expected.high))


def test_a_perfect_score_is_not_certain():
    groups = np.repeat(np.arange(20), 50)
    overall = score(decided(groups % 2, groups % 2, groups, 2)).overall
    assert overall["accuracy"].low == pytest.approx(stats.beta.ppf(0.05, 20, 1))
    assert all(found.high - found.low > 0.05 for found in overall.values())


def test_a_class_with_one_patient_has_no_interval_and_widens_the_mean():
    groups = np.repeat(np.arange(201), 5)
    truth = np.where(groups == 200, 2, groups % 2)
    scores = score(decided(truth, truth, groups, 3))
    assert scores.per_class[2]["sensitivity"].value == 1
    assert math.isnan(scores.per_class[2]["sensitivity"].low)
    assert scores.overall["balanced_accuracy"].low < 2 / 3


def test_what_is_undefined_is_not_a_number():
    scores = score(decided([0, 0, 1, 1], [0, 2, 0, 0], range(4), 3))
    assert all(math.isnan(scores.per_class[2][name].value) for name in ("sensitivity", "precision", "auc"))
    assert math.isnan(scores.per_class[1]["precision"].value)
    assert scores.overall["balanced_accuracy"].value == 0.25
    assert scores.overall["specificity"].value == pytest.approx((0 + 1 + 3 / 4) / 3)

    one_class = score(decided([1, 1, 1], [1, 1, 0], [5, 5, 5], 2), positive=1).overall
    defined = {name for name, found in one_class.items() if not math.isnan(found.value)}
    assert defined == {"accuracy", "sensitivity"}
    assert all(math.isnan(found.low) for found in one_class.values())


@pytest.mark.parametrize("seed", range(25))
def test_every_interval_holds_its_value_and_has_width(seed):
    random = np.random.default_rng(seed)
    count, classes = random.integers(1, 40), random.integers(2, 6)
    truth, predicted = random.integers(classes, size=(2, count))
    scores = score(decided(truth, predicted, random.integers(12, size=count), classes), resamples=200)
    for name, found in (item for each in (scores.overall, *scores.per_class) for item in each.items()):
        if not math.isnan(found.low):
            assert -(name == "mcc") - 1e-9 <= found.low <= found.value + 1e-9
            assert found.value - 1e-9 <= found.high <= 1 + 1e-9
            assert found.high > found.low


@pytest.mark.parametrize("ties", [False, True])
def test_curves_match_scikit_learn(ties):
    answers = answers_of(3, patients=41, images=7, ties=ties)
    positive, scores = answers.truth == 1, answers.probabilities[0, :, 1]
    roc, curve = roc_band(answers, 1), precision_recall_band(answers, 1)
    rates, found, _ = metrics.roc_curve(positive, scores)
    assert roc.curve == pytest.approx(np.interp(GRID, rates, found))
    precision, recall, _ = metrics.precision_recall_curve(positive, scores)
    assert curve.curve[1:] == pytest.approx([precision[recall >= x - 1e-9].max() for x in GRID[1:]])
    assert curve.area == pytest.approx(metrics.average_precision_score(positive, scores))
    for band in (roc, curve):
        assert np.all((band.low <= band.curve) & (band.curve <= band.high))
        assert (band.high - band.low).mean() > 0.05
    assert roc_band(answers.only(answers.truth != 1), 1) is None


def test_reliability_matches_scikit_learn():
    answers = answers_of(4, classes=2)
    observed, stated = calibration_curve(answers.truth, answers.probabilities[0, :, 1], n_bins=10)
    found = reliability(answers, 1)
    assert found.observed == pytest.approx(observed)
    assert found.stated == pytest.approx(stated)
    expected = np.average(np.abs(observed - stated), weights=found.images)
    assert calibration_error(answers, 1) == pytest.approx(expected)
