import numpy as np
import pytest

from medtl_gui.learning.sampling import draw_rows, patient_chances


def test_a_patient_counts_as_the_root_of_their_images_and_classes_count_equally():
    groups, labels = np.repeat([0, 1, 2], [100, 4, 9]), np.repeat([0, 0, 1], [100, 4, 9])
    assert np.bincount(groups, patient_chances(labels, groups, False)) == pytest.approx(
        [10 / 15, 2 / 15, 3 / 15]
    )
    assert np.bincount(groups, patient_chances(labels, groups, True)) == pytest.approx(
        [5 / 12, 1 / 12, 1 / 2]
    )


@pytest.mark.parametrize("seed", range(20))
def test_each_image_is_drawn_as_often_as_is_due(seed):
    random = np.random.default_rng(seed)
    count = random.integers(1, 200)
    chances = random.dirichlet(np.ones(count))
    drawn = draw_rows(np.arange(count) + 7, chances, random)
    assert len(drawn) == count
    assert (abs(np.bincount(drawn - 7, minlength=count) - chances * count) < 1 + 1e-9).all()
