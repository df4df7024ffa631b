import math

import numpy as np
import pytest
from scipy import stats

from medtl_gui.evaluation.answers import Answers
from medtl_gui.evaluation.paired import holm, paired_difference, sign_flip_p


def model(right, groups):
    truth = groups % 2
    predicted = np.where(right, truth, 1 - truth)[None]
    return Answers(truth, groups, np.eye(2)[predicted], predicted)


@pytest.mark.parametrize(("gained", "lost"), [(9, 2), (30, 17)])
def test_with_one_image_per_patient_it_is_mcnemars_test(gained, lost):
    first = np.r_[np.zeros(gained), np.ones(lost + 50)].astype(bool)
    second = np.r_[np.ones(gained), np.zeros(lost), np.ones(50)]
    found = paired_difference(model(first, np.arange(len(first))), second, balanced=False)
    assert found.p_value == pytest.approx(stats.binomtest(gained, gained + lost).pvalue, abs=0.01)
    assert found.change.value == pytest.approx((gained - lost) / len(first))
    assert found.change.low < found.change.value < found.change.high


def test_many_images_of_one_patient_are_one_piece_of_evidence():
    groups = np.repeat(np.arange(20), 100)
    assert paired_difference(model(groups != 0, groups), np.ones(2000), balanced=True).p_value == 1


def test_equal_models_differ_one_time_in_twenty():
    random = np.random.default_rng(0)
    alarms = [sign_flip_p(random.normal(size=12) * random.integers(1, 30, 12)) < 0.05 for _ in range(600)]
    assert 0.025 < np.mean(alarms) < 0.075


def test_identical_answers_do_not_prove_equality():
    groups = np.arange(30)
    found = paired_difference(model(groups > 3, groups), 1.0 * (groups > 3), balanced=True)
    assert found.p_value == 1
    assert found.change.low < -0.05 and found.change.high > 0.05


def test_holm():
    *adjusted, undefined = holm([0.04, 0.01, 0.03, math.nan])
    assert adjusted == pytest.approx([0.06, 0.03, 0.06])
    assert math.isnan(undefined)
