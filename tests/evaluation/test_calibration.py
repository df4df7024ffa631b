import numpy as np
import pytest
from sklearn.metrics import roc_curve
from sklearn.utils.class_weight import compute_class_weight

from medtl_gui.evaluation.calibration import balancing_weights, choose_threshold, fit_temperature, log_softmax


def test_the_temperature_undoes_overconfidence():
    random = np.random.default_rng(0)
    scores = random.normal(0, 2, (6000, 3))
    labels = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    assert fit_temperature(scores * 4, labels) == pytest.approx(4, rel=0.08)


def test_a_few_perfect_answers_do_not_make_certainty():
    scores, labels = np.array([[9.0, -9], [-9, 9]] * 4), np.array([0, 1] * 4)
    assert np.exp(log_softmax(scores / fit_temperature(scores, labels))).max() < 0.9


@pytest.mark.parametrize("seed", range(8))
def test_the_threshold_reaches_the_best_point_of_the_roc_curve(seed):
    random = np.random.default_rng(seed)
    positive = random.random(80) < 0.3
    probabilities = (random.random(80) * 0.6 + 0.25 * positive).round(2)
    called = probabilities >= choose_threshold(probabilities, positive)
    false, true, _ = roc_curve(positive, probabilities)
    assert called[positive].mean() - called[~positive].mean() == pytest.approx((true - false).max())


def test_class_weights_match_scikit_learn():
    labels = np.repeat([0, 1, 2], [5, 20, 75])
    expected = compute_class_weight("balanced", classes=np.arange(3), y=labels)
    assert balancing_weights(labels, 3) == pytest.approx(expected)
