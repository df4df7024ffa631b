import pytest

from medtl_gui.base.errors import MedTLError
from medtl_gui.cohorts.options import CohortOptions
from medtl_gui.cohorts.patients import from_pattern
from tests.cohorts.made_up import findings, read, rows, write_images, write_nifti, write_series

CASES = [("ill", "x1"), ("ill", "x2"), ("well", "x3"), ("well", "x4")]


@pytest.mark.parametrize(
    ("layout", "patient"),
    [
        ("{c}/{p}-{i}.png", ""),
        ("images/{c}/{p}-{i}.png", ""),
        ("{c}/images/{p}-{i}.png", ""),
        ("{c}/T{i}/{p}.png", ""),
        ("{c}/{p}/{i}.png", "{p}"),
        ("{c}/{p}/study/{i}.png", "{p}"),
        ("Patient {n}/{c}/{i}.png", "Patient {n}"),
        ("{c}/sub-{p}_{i}.png", "sub-{p}"),
    ],
)
def test_folders_give_labels_and_patients(tmp_path, layout, patient):
    fields = [{"c": c, "p": p, "n": p[1], "i": i} for c, p in CASES for i in range(4)]
    expected = [(layout.format(**each), each["c"], patient.format(**each)) for each in fields]
    write_images(tmp_path, [file for file, _, _ in expected])
    assert sorted(rows(read(tmp_path))) == sorted(expected)


@pytest.mark.parametrize("layout", ["{part}/{c}/1.png", "{c}/{part}/1.png", "export/{part}/{c}/1.png"])
def test_ready_made_parts(tmp_path, layout):
    names = {"Training": "train", "val": "validation", "test_set": "test"}
    expected = {
        layout.format(part=n, c=c): (c, part, "") for n, part in names.items() for c in ("ill", "well")
    }
    write_images(tmp_path, expected)
    assert {s.file: (s.label, s.part, s.patient) for s in read(tmp_path).samples} == expected
    assert {s.part for s in read(tmp_path, ready_made_split=False).samples} == {""}


def test_one_class_nested_by_patient_is_not_several_classes(tmp_path):
    write_images(tmp_path, ["ill/a/1.png", "ill/b/1.png"])
    cohort = read(tmp_path)
    assert (cohort.classes, cohort.patient_count) == (["ill"], 2)
    assert read(tmp_path, label_level=2).classes == ["a", "b"]


def test_loose_files_empty_folders_and_unused_sheets_are_reported(tmp_path):
    write_images(tmp_path, ["ill/1.png", "well/1.png", "stray.png"])
    (tmp_path / "other").mkdir()
    (tmp_path / "ages.csv").write_text("a,b\n1,2\n")
    assert {finding.kind for finding in read(tmp_path).findings} == {
        "unlabelled",
        "empty-folder",
        "unused-sheet",
    }


def test_bad_folders_are_named(tmp_path):
    with pytest.raises(MedTLError, match="absent does not exist"):
        read(tmp_path / "absent")
    with pytest.raises(MedTLError, match=f"{tmp_path.name} holds no images"):
        read(tmp_path)
    with pytest.raises(MedTLError, match="have no labels"):
        read(write_images(tmp_path, ["1.png"]))


@pytest.mark.parametrize(
    ("pattern", "patient"),
    [
        ("{patient}_*", "ab"),
        ("{patient}_#", "ab_07"),
        ("*_{patient}_#.png", "07"),
        ("{patient}/*", "x"),
        ("z{patient}", ""),
    ],
)
def test_patterns(pattern, patient):
    assert from_pattern("ill/x/ab_07_12.png", pattern) == patient


def test_a_chosen_source_that_finds_nobody_is_an_error(tmp_path):
    write_images(tmp_path, ["ill/a_1.png", "well/b_1.png"])
    assert [s.patient for s in read(tmp_path, patient_pattern="{patient}_#").samples] == ["a", "b"]
    with pytest.raises(MedTLError, match=r"fits \{patient\}-#"):
        read(tmp_path, patient_pattern="{patient}-#")


@pytest.mark.parametrize("bad", [{"slices": "9-3"}, {"slices": "middle 0"}, {"patient_pattern": "(.*)_"}])
def test_bad_options_say_what_to_write(bad):
    with pytest.raises(MedTLError, match="write"):
        CohortOptions.checked(bad)


@pytest.mark.parametrize(
    ("slices", "frames"),
    [("middle 3", [3, 4, 5]), ("2-3", [1, 2]), ("8-99", [7, 8]), ("all", list(range(9)))],
)
def test_a_volume_gives_its_chosen_slices_and_counts_as_a_patient(tmp_path, slices, frames):
    write_nifti(tmp_path / "ill/a.nii.gz", 9)
    write_nifti(tmp_path / "well/b.nii", 9)
    cohort = read(tmp_path, slices=slices)
    assert [(s.patient, s.frame) for s in cohort.samples] == [
        (p, f) for p in ("ill/a", "well/b") for f in frames
    ]
    assert bool(findings(cohort, "slices")) == (slices != "all")


def test_a_sheet_labels_volumes_or_single_frames(tmp_path):
    write_nifti(tmp_path / "a.nii.gz", 9)
    write_nifti(tmp_path / "b.nii.gz", 9)
    (tmp_path / "labels.csv").write_text("volume,frame,label\na,,ill\nb,0,well\nb,8,ill\nb,9,ill\n")
    cohort = read(tmp_path, slices="middle 1")
    found = [(s.file, s.frame, s.label) for s in cohort.samples]
    assert found == [("a.nii.gz", 4, "ill"), ("b.nii.gz", 0, "well"), ("b.nii.gz", 8, "ill")]
    assert findings(cohort, "unmatched")


def test_a_dicom_series_is_a_volume_in_the_order_of_its_positions(tmp_path):
    write_series(tmp_path / "ill/one", "A", 7)
    write_series(tmp_path / "ill/one", "A", 3, series=2)
    write_series(tmp_path / "well/two", "B", 7)
    cohort = read(tmp_path, slices="1-1")
    assert rows(cohort) == [("ill/one/A_1_7.dcm", "ill", "A"), ("well/two/B_1_7.dcm", "well", "B")]
    assert len(findings(cohort, "other-series")[0].files) == 3
    by_study = read(tmp_path, patient_source="dicom", patient_tag="StudyID")
    assert {sample.patient for sample in by_study.samples} == {"study-A", "study-B"}


def test_dicom_slices_sorted_into_class_folders_are_all_used(tmp_path):
    write_series(tmp_path / "ill", "A", 4)
    write_series(tmp_path / "well", "B", 4)
    assert len(read(tmp_path, slices="middle 1").samples) == 8


def test_patients_in_one_dicom_folder_are_labelled_by_their_tag(tmp_path):
    write_series(tmp_path / "export", "A", 5)
    write_series(tmp_path / "export", "B", 3)
    for number, path in enumerate(sorted((tmp_path / "export").iterdir())):
        path.rename(path.with_name(f"IM{number}"))
    (tmp_path / "labels.csv").write_text("patient,label\nA,ill\nB,well\n")
    assert rows(read(tmp_path, slices="middle 1")) == [
        ("export/IM2", "ill", "A"),
        ("export/IM6", "well", "B"),
    ]


def test_an_anonymisers_single_id_is_not_a_patient(tmp_path):
    for label, patient in CASES:
        write_series(tmp_path / label / patient, "0000", 3)
    assert {sample.patient for sample in read(tmp_path).samples} == {patient for _, patient in CASES}


def test_masks_are_not_images(tmp_path):
    masks = ("ill/1_mask.png", "well/masks/2.png")
    cohort = read(write_images(tmp_path, ["ill/1.png", "well/2.png", *masks]))
    assert [sample.file for sample in cohort.samples] == ["ill/1.png", "well/2.png"]
    assert findings(cohort, "masks")[0].files == masks


def test_studies_stand_in_for_patients_whose_ids_were_removed(tmp_path):
    for series, (label, _) in enumerate(CASES):
        write_series(tmp_path / label, "", 2, series)
    assert read(tmp_path).patient_count == 4


def test_a_sheet_that_only_describes_patients_does_not_replace_the_class_folders(tmp_path):
    write_images(tmp_path, ["ill/P1/1.png", "well/P2/1.png"])
    (tmp_path / "clinical.csv").write_text("patient,group\nP1,morning\nP2,evening\n")
    assert read(tmp_path).classes == ["ill", "well"]
