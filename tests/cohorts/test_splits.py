from pathlib import Path

import numpy as np
import pytest

from medtl_gui.base.errors import MedTLError
from medtl_gui.cohorts.cohort import AuditedCohort, Sample
from medtl_gui.cohorts.grouping import numbered
from medtl_gui.cohorts.splits import grouped_folds, plan_splits


def cohort_of(entries):
    """From (label, patient, images) with, optionally, a ready-made part."""
    samples = tuple(
        Sample(Path(), "", label, 0, str(patient), *part)
        for label, patient, n, *part in entries
        for _ in range(n)
    )
    rows = np.arange(len(samples))
    groups = numbered(sample.patient or row for row, sample in enumerate(samples))
    return AuditedCohort(Path("data"), samples, groups=groups, duplicate_groups=rows // 2, fingerprints=rows)


def plan(cohort, **changes):
    usual = {"protocol": "hold-out", "by": "patient", "runs": 1, "folds": 5, "seed": 0}
    return plan_splits(cohort, **{**usual, "test_share": 0.2, "validation_share": 0.15, **changes})


def parts(split):
    return split.train, split.validation, split.test


def even(patients, images=3):
    return [(label, f"{label}{p}", images) for label in "ab" for p in range(patients)]


@pytest.mark.parametrize("protocol", ["hold-out", "k-fold"])
@pytest.mark.parametrize("seed", range(40))
def test_every_part_has_every_class_and_no_patient_of_another(seed, protocol):
    random = np.random.default_rng(seed)
    patients = random.integers(8, 30)
    cohort = cohort_of(
        (label, patient, int(random.lognormal(1.5, 1.2)) + 1)
        for label in "abcd"[: random.integers(2, 5)]
        for patient in random.choice(patients, random.integers(3, patients), replace=False)
    )
    planned = plan(cohort, protocol=protocol, runs=3, folds=int(random.integers(2, 7)), seed=seed)
    for split in planned.splits:
        assert sorted(np.concatenate(parts(split))) == list(range(len(cohort.samples)))
        assert sum(len(set(planned.groups[part])) for part in parts(split)) == len(set(planned.groups))
        for part in parts(split):
            assert sorted({cohort.samples[row].label for row in part}) == cohort.classes
    if protocol == "k-fold":
        assert sorted(np.concatenate([s.test for s in planned.splits])) == list(range(len(cohort.samples)))


def test_shares_are_met_in_each_class():
    cohort = cohort_of([("a", p, 1) for p in range(4000)] + [("b", f"b{p}", 1) for p in range(400)])
    [split] = plan(cohort).splits
    rare = [int((part >= 4000).sum()) for part in parts(split)]
    assert rare == pytest.approx([272, 48, 80], abs=1)
    assert [len(part) for part in parts(split)] == pytest.approx([2992, 528, 880], abs=2)


def test_the_test_part_is_set_aside_once_and_the_seed_decides():
    cohort = cohort_of(even(40))
    [single], several = plan(cohort).splits, plan(cohort, runs=4).splits
    assert {tuple(split.test) for split in several} == {tuple(single.test)}
    assert len({tuple(split.validation) for split in several}) == 4
    assert np.array_equal(several[0].train, single.train)
    assert not np.array_equal(plan(cohort, seed=1).splits[0].test, single.test)


def test_a_split_by_image_is_named_and_keeps_copies_together():
    planned = plan(cohort_of(even(1, images=40)), by="image")
    assert "Split by image" in planned.notes[0]
    assert set(np.unique(planned.splits[0].test // 2, return_counts=True)[1]) == {2}


def test_unknown_patients_are_named():
    assert "Patients were unknown" in plan(cohort_of([("a", "", 20), ("b", "", 20)])).notes[0]


def test_too_few_patients():
    planned = plan(cohort_of(even(4)), protocol="k-fold", folds=10)
    assert len(planned.splits) == 4
    assert planned.notes == ["4 folds were used instead of 10, because a has only 4 patients."]
    with pytest.raises(MedTLError, match=r"at least 3 patients.* c has 2"):
        plan(cohort_of([*even(5), ("c", 1, 50), ("c", 2, 50)]))
    with pytest.raises(MedTLError, match=r"only one class \(a\)"):
        plan(cohort_of(even(5)[:5]))


def test_ready_made_parts_are_respected():
    names = ["train", "train", "validation", "test"]
    cohort = cohort_of((*entry, names[i % 4]) for i, entry in enumerate(even(4)))
    [split] = plan(cohort).splits
    assert [{cohort.samples[row].part for row in part} for part in parts(split)] == [{n} for n in names[1:]]
    assert sum(map(len, parts(split))) == len(cohort.samples)


def test_a_patient_on_both_sides_leaves_training_and_validation_is_carved():
    cohort = cohort_of(
        [*((*entry, "train") for entry in even(6)), ("a", "a0", 2, "test"), ("b", "new", 2, "test")]
    )
    planned = plan(cohort)
    [split] = planned.splits
    assert split.test.tolist() == [36, 37, 38, 39]
    assert sorted([*split.train, *split.validation]) == list(range(3, 36))
    assert {cohort.samples[row].label for row in split.validation} == {"a", "b"}
    assert "3 images" in " ".join(planned.notes)


def test_a_ready_made_split_by_image_is_refused_with_a_way_on():
    cohort = cohort_of((*entry, part) for entry in even(5) for part in ("train", "test"))
    with pytest.raises(MedTLError, match="ready_made_split=false"):
        plan(cohort)


def test_grouped_folds_accept_a_class_with_one_group():
    labels, groups = np.repeat([0, 1], [60, 9]), np.append(np.arange(60) // 3, [99] * 9)
    folds = grouped_folds(labels, groups, 5, 0)
    assert all(len(set(folds[groups == group])) == 1 for group in set(groups))
    assert np.bincount(folds[:60]).tolist() == [12] * 5
    assert set(grouped_folds(labels, labels, 5, 0)) == {0, 1}
