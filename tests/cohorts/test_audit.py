import shutil
from dataclasses import replace

import numpy as np
import pytest

from medtl_gui.base.errors import Cancelled, MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.cohorts import look_alikes
from medtl_gui.cohorts.audit import audit_cohort, without_seen
from medtl_gui.cohorts.splits import plan_splits
from tests.cohorts.made_up import audit, findings, read, save, texture, write_images, write_patients


def group_of(cohort, groups=None):
    return dict(
        zip((s.file for s in cohort.samples), cohort.groups if groups is None else groups, strict=True)
    )


def test_a_sound_cohort_has_no_findings(tmp_path):
    cohort = audit(write_patients(tmp_path, patients=12))
    assert cohort.findings == ()
    assert len(set(cohort.groups)) == 24
    assert len(set(cohort.duplicate_groups)) == 48


def test_unreadable_and_blank_images_are_named_and_left_out(tmp_path):
    write_patients(tmp_path)
    (tmp_path / "ill/I0/0.png").write_bytes((tmp_path / "ill/I0/0.png").read_bytes()[:200])
    (tmp_path / "ill/I1/text.dcm").write_text("not an image")
    save(tmp_path / "well/W0/0.png", np.zeros((64, 64), np.uint8))
    cohort = audit(tmp_path)
    [unreadable] = findings(cohort, "unreadable")
    assert unreadable.files == ("ill/I0/0.png", "ill/I1/text.dcm")
    assert "0.png is damaged" in unreadable.message
    assert findings(cohort, "blank")[0].files == ("well/W0/0.png",)
    assert len(cohort.samples) == len(cohort.fingerprints) == 14


def test_a_cohort_with_nothing_readable_is_an_error(tmp_path):
    (tmp_path / "ill").mkdir()
    (tmp_path / "ill/1.png").write_text("not an image")
    with pytest.raises(MedTLError, match=r"1\.png"):
        audit(tmp_path)


def test_one_class_is_accepted_with_a_finding(tmp_path):
    assert findings(audit(write_patients(tmp_path, classes=["ill"])), "one-class")


def test_copies_stay_together_and_conflicting_ones_are_left_out(tmp_path):
    write_patients(tmp_path, patients=9)
    shutil.copy(tmp_path / "ill/I0/0.png", tmp_path / "ill/I1/exact.png")
    save(tmp_path / "ill/I3/near.jpg", texture("ill/I2/0.png", 100)[:, ::-1])
    save(tmp_path / "well/W0/conflict.bmp", texture("ill/I4/0.png"))
    cohort = audit(tmp_path)
    assert findings(cohort, "conflicting-labels")[0].files == ("ill/I4/0.png", "well/W0/conflict.bmp")
    assert findings(cohort, "near-duplicates")[0].files == ("ill/I2/0.png", "ill/I3/near.jpg")
    assert "I0 = I1 and I2 = I3" in findings(cohort, "linked-patients")[0].message
    patient, copy = group_of(cohort), group_of(cohort, cohort.duplicate_groups)
    assert "ill/I4/0.png" not in patient
    assert patient["ill/I0/1.png"] == patient["ill/I1/1.png"] != patient["ill/I2/1.png"]
    assert copy["ill/I2/0.png"] == copy["ill/I3/near.jpg"] != copy["ill/I2/1.png"]


def test_a_title_card_does_not_chain_the_patients(tmp_path):
    write_patients(tmp_path, patients=6)
    for patient in range(6):
        save(tmp_path / f"ill/I{patient}/card.png", texture("card"))
    cohort = audit(tmp_path)
    assert len(findings(cohort, "common-picture")[0].files) == 6
    assert len(set(cohort.groups)) == 12


def test_resemblance_never_swallows_a_class(tmp_path):
    noise = np.random.default_rng(0)
    for label in ("ill", "well"):
        for i in range(30):
            save(
                tmp_path / f"{label}/{i}.png", texture(label) // 2 + noise.integers(0, 3, (64, 64), np.uint8)
            )
    cohort = audit(tmp_path)
    assert np.bincount(cohort.groups).max() <= 10
    assert findings(cohort, "too-alike")


def test_ids_that_differ_in_zeros_stay_together(tmp_path):
    cohort = audit(write_images(tmp_path, ["ill/007/1.png", "ill/7/1.png", "ill/70/1.png", "well/8/1.png"]))
    assert (cohort.patient_count, len(set(cohort.groups))) == (4, 3)


def test_a_patient_on_both_sides_of_a_ready_made_split(tmp_path):
    files = ["train/ill/P1/1.png", "test/ill/P1/2.png", "train/well/P2/1.png", "test/well/P3/1.png"]
    [leak] = findings(audit(write_images(tmp_path, files)), "split-leak")
    assert set(leak.files) == set(files[:2])
    assert "P1" in leak.message


@pytest.mark.parametrize("clue", ["size", "border", "site"])
def test_a_shortcut_is_found_and_only_that_one(tmp_path, clue):
    lines = ["file,label,site,age"]
    for i in range(60):
        ill = i % 2
        picture = texture(i, 80 if ill and clue == "size" else 64)
        if ill and clue == "border":
            picture[:4] = 0
        save(tmp_path / f"{i}.png", picture)
        lines.append(f"{i}.png,{ill},{'AB'[ill if clue == 'site' else i // 30]},{40 + i // 2}")
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    [shortcut] = findings(audit(tmp_path), "shortcut")
    assert clue in shortcut.message


def test_imbalance(tmp_path):
    write_images(tmp_path, [f"ill/{i}.png" for i in range(9)] + ["well/1.png"])
    assert "ill has 9 images and well has 1" in findings(audit(tmp_path), "imbalance")[0].message


def test_cancelling_stops_the_audit(tmp_path):
    stages = []
    progress = Progress(lambda step: (stages.append(step.stage), progress.cancel()))
    with pytest.raises(Cancelled):
        audit_cohort(read(write_patients(tmp_path)), progress)
    assert stages == ["Checking the images"]


def test_seen_images_go_with_their_patients_but_a_shared_id_proves_nothing(tmp_path):
    trained = audit(write_patients(tmp_path / "trained"))
    write_images(tmp_path / "outside", [f"ill/I{p}/new{i}.png" for p in range(3) for i in range(2)])
    save(tmp_path / "outside/ill/I1/renamed.jpg", texture("well/W2/1.png", 128))
    outside = without_seen(audit(tmp_path / "outside"), trained.fingerprints)
    assert {sample.patient for sample in outside.samples} == {"I0", "I2"}
    assert len(outside.groups) == len(outside.fingerprints) == 4
    assert findings(outside, "already-seen")[0].files[0] == "ill/I1/renamed.jpg"
    with pytest.raises(MedTLError, match="no patient there is new"):
        without_seen(trained, trained.fingerprints)


def test_look_alikes_are_found_in_a_set_too_large_to_compare_whole(monkeypatch):
    monkeypatch.setattr(look_alikes, "_LEAF", 600)
    random = np.random.default_rng(0)
    pictures = random.normal(0, 20, (1000, look_alikes.LIKENESS_LENGTH)).repeat(2, axis=0)
    likenesses = (pictures + random.normal(0, 8, pictures.shape)).astype(np.int8)
    pairs = look_alikes.look_alike_pairs(likenesses, np.zeros(2000), Progress())
    assert (pairs[:, 0] // 2 == pairs[:, 1] // 2).all()
    assert len(set(pairs[:, 0] // 2)) > 900


def test_the_capsule_sets_known_faults(shared):
    cohort = audit(shared / "data/capsule")
    assert len(findings(cohort, "duplicates")[0].files) == 2 * 18
    assert len(findings(cohort, "conflicting-labels")[0].files) == 2 * 7
    assert "ulcer has 3" in findings(cohort, "few-patients")[0].message
    border, source = findings(cohort, "shortcut")
    assert "border" in border.message and "source" in source.message
    assert len(set(cohort.groups)) >= 100
    shares = {"test_share": 0.2, "validation_share": 0.15}
    plan = plan_splits(cohort, protocol="hold-out", by="patient", runs=3, folds=5, seed=0, **shares)
    for split in plan.splits:
        assert sum(cohort.samples[row].label == "ulcer" for row in split.train) == 582


def test_without_ids_look_alike_slices_of_a_patient_stay_together(shared):
    known = read(shared / "data/brain")
    known = replace(known, samples=known.samples[:400])
    cohort = audit_cohort(
        replace(known, samples=tuple(replace(s, patient="") for s in known.samples)), Progress()
    )
    patients = np.array([sample.patient for sample in known.samples])
    together = (cohort.groups[:, None] == cohort.groups) & ~np.eye(400, dtype=bool)
    assert (together & (patients[:, None] == patients)).any(axis=1).mean() > 0.8
    assert np.bincount(cohort.groups).max() <= 40
    assert findings(cohort, "unknown-patients")
