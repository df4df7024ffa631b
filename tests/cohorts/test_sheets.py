import json
import os
import random
import subprocess
import sys

import openpyxl
import pytest

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.base.tables import write_csv
from medtl_gui.cohorts.sheets import read_sheet
from tests.cohorts.made_up import findings, read, rows, write_images

CLEAN = [
    ("glioma/001.png", "glioma", "007"),
    ("glioma/002.png", "glioma", "007"),
    ("glioma/010.png", "glioma", "012"),
    ("méningiome/003.png", "méningiome", "A3"),
    ("méningiome/004.png", "méningiome", "A3"),
    ("méningiome/005.png", "méningiome", "A3"),
]


def sheet(change=lambda *row: row, header="file,label,patient", delimiter=","):
    lines = [header.split(","), *(change(*row) for row in CLEAN)]
    return "".join(delimiter.join(line) + "\n" for line in lines)


def name(file):
    return file.partition("/")[2]


@pytest.fixture
def folder(tmp_path):
    return write_images(tmp_path, [file for file, _, _ in CLEAN])


UNTIDY = {
    "clean": sheet().encode(),
    "semicolons": sheet(delimiter=";").encode(),
    "tabs, as Excel's Unicode text": sheet(delimiter="\t").encode("utf-16"),
    "byte-order mark and CRLF": sheet().replace("\n", "\r\n").encode("utf-8-sig"),
    "Windows encoding": sheet(delimiter=";").encode("cp1252"),
    "title with commas": ("Tumours, 2024, second export, final\n\n" + sheet(delimiter=";")).encode(),
    "blank rows": sheet().replace("\n", "\n,,\n\n").encode(),
    "other headings": sheet(header=" File Name ,DIAGNOSIS,Patient_ID").encode(),
    "case and spaces": sheet(lambda f, c, p: (f" {f.upper()} ", f"{c.upper()}\xa0", f" {p}")).encode(),
    "one row spelt otherwise": sheet().replace("004.png,méningiome,A3", "004.png,Méningiome.,a3").encode(),
    "no extension": sheet(lambda f, c, p: (f[:-4], c, p)).encode(),
    "other extension": sheet(lambda f, c, p: (f[:-4] + ".dcm", c, p)).encode(),
    "bare names": sheet(lambda f, c, p: (name(f), c, p)).encode(),
    "zeros lost": sheet(lambda f, c, p: (name(f)[:-4].lstrip("0"), c, p), "id,label,patient").encode(),
    "backslashes": sheet(lambda f, c, p: (".\\" + f.replace("/", "\\"), c, p)).encode(),
    "another computer": sheet(lambda f, c, p: ("D:\\export\\" + f.replace("/", "\\"), c, p)).encode(),
    "joined sheets": sheet().replace("méningiome/003", "file,label,patient\nméningiome/003").encode(),
    "file column by content": sheet(header="Aufnahme,label,patient").encode(),
}


@pytest.mark.parametrize("form", UNTIDY)
def test_an_untidy_sheet_gives_the_clean_cohort(folder, form):
    (folder / "labels.csv").write_bytes(UNTIDY[form])
    for clutter in (".DS_Store", "glioma/._001.png", "glioma/Thumbs.db", "~$labels.xlsx"):
        (folder / clutter).write_bytes(b"clutter")
    cohort = read(folder)
    assert rows(cohort) == CLEAN
    assert cohort.findings == ()


def test_row_order_does_not_matter(folder):
    header, *lines = sheet().splitlines()
    for seed in range(5):
        random.Random(seed).shuffle(lines)
        (folder / "labels.csv").write_text("\n".join([header, *lines]), encoding="utf-8")
        assert rows(read(folder)) == CLEAN


def test_a_workbook_is_read_as_excel_shows_it(folder):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the study"])
    page = book.create_sheet("Cases")
    for row in (["Tumours"], [], [None, "File", "Label", "Patient"]):
        page.append(row)
    for file, label, patient in CLEAN:
        page.append([None, int(name(file)[:-4]), label, int(patient) if patient.isdigit() else patient])
        page.cell(page.max_row, 4).number_format = "000"
    book.save(folder / "study.xlsx")
    assert rows(read(folder)) == CLEAN


def test_columns_can_be_corrected_and_boxes_are_no_description(folder):
    text = sheet(
        lambda *row: (*row, "x", "A", "0", "0", "1", "1"), "file,Befund,Nr,label,site,left,top,right,bottom"
    )
    (folder / "labels.csv").write_text(text, encoding="utf-8")
    cohort = read(folder, label_column="befund", patient_column="Nr")
    assert rows(cohort) == CLEAN
    assert cohort.samples[0].columns == {"label": "x", "site": "A"}


def test_nothing_is_dropped_silently(folder):
    write_images(folder, ["glioma/extra.png", "glioma/same.png", "méningiome/same.png"])
    lines = [
        "file,label",
        "glioma/001.png,glioma",
        "glioma/001.png,glioma",
        "glioma/002.png,glioma",
        "glioma/002.png,méningiome",
        "glioma/010.png,N/A",
        "glioma/003.png,glioma",  # the other folder's 003.png is another image
        "same.png,other",
        "méningiome/004.png,méningiome",
        "méningiome/005.png,glioma",
    ]
    (folder / "labels.csv").write_text("\n".join(lines), encoding="utf-8")
    cohort = read(folder)
    assert [s.file for s in cohort.samples] == ["glioma/001.png", "méningiome/004.png", "méningiome/005.png"]
    assert {finding.kind: set(finding.files) for finding in cohort.findings} == {
        "repeated-rows": {"glioma/001.png"},
        "conflicting-labels": {"glioma/002.png"},
        "unlabelled": {"glioma/010.png"},
        "unmatched": {"glioma/003.png"},
        "ambiguous": {"same.png"},
        "unlisted": {"glioma/extra.png", "glioma/same.png", "méningiome/same.png", "méningiome/003.png"},
        "folder-disagrees": {"méningiome/005.png"},
    }
    assert "row 7" in findings(cohort, "unmatched")[0].message


def test_a_bare_name_is_found_in_its_patients_folder(tmp_path):
    write_images(tmp_path, ["A/1.png", "B/1.png"])
    (tmp_path / "labels.csv").write_text("image,patient,class\n1,B,well\n1,A,ill\n")
    assert rows(read(tmp_path)) == [("A/1.png", "ill", "A"), ("B/1.png", "well", "B")]


@pytest.mark.parametrize("heading", ["patient", "ID"])
@pytest.mark.parametrize("layout", ["scans/{}/{}.png", "{}_{}.png"])
def test_a_row_per_patient_labels_all_their_images(tmp_path, layout, heading):
    write_images(tmp_path, [layout.format(patient, i) for patient in ("01", "02", "010") for i in (7, 8)])
    (tmp_path / "labels.csv").write_text(f"{heading},diagnosis\n1,ill\n2,well\n10,well\n")
    cohort = read(tmp_path)
    assert [sample.label for sample in cohort.samples] == ["ill"] * 2 + ["well"] * 4
    assert cohort.patient_count == 3


def test_a_split_column_gives_the_parts(folder):
    parts = iter(["Train", "val", "TEST"] * 2)
    (folder / "labels.csv").write_text(sheet(lambda *r: (*r, next(parts)), "file,label,patient,set"), "utf-8")
    assert [sample.part for sample in read(folder).samples] == ["train", "validation", "test"] * 2


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("labels.csv", b"", "is empty"),
        ("labels.csv", b"file,age\nglioma/001.png,3\n", "No label column .* file and age"),
        ("labels.csv", b"file,label\nglioma/001.png,\n", "holds no labels"),
        ("labels.csv", b"file,label\nnothing.png,a\n", 'Row 2, "nothing.png", matches none'),
        ("labels.csv", b'file,label\nglioma/001.png,"a\nglioma/002.png,b\n', "never closed in row 2"),
        ("labels.csv", b"file,note,label\nglioma/001.png,left, small,a\n", "Row 2 .* more cells"),
        ("labels.csv", b"\0\1\2\3" * 9, "not a text sheet"),
        ("labels.xlsx", b"not a workbook", "damaged"),
    ],
)
def test_a_bad_sheet_is_named_with_the_cause(folder, file, content, cause):
    (folder / file).write_bytes(content)
    with pytest.raises(MedTLError, match=cause) as raised:
        read(folder)
    assert file in str(raised.value)


@pytest.mark.parametrize(
    "heading", ["Patient Name", "Patient-Nr.", "Person", "Subject code", "Hospital number"]
)
def test_patients_are_found_under_other_headings(folder, heading):
    (folder / "labels.csv").write_text(sheet(header=f"file,label,{heading}"), "utf-8")
    assert rows(read(folder)) == CLEAN


def test_a_recurring_id_stands_in_for_patients_that_nothing_else_names(tmp_path):
    write_images(tmp_path, [f"{n}.png" for n in range(24)])
    lines = [f"{n}.png,{'ab'[n // 12]},S{n // 2},E{n // 4},{n},{n // 12}" for n in range(24)]
    (tmp_path / "labels.csv").write_text("\n".join(["file,label,Series,Study ID,ID,Name", *lines]))
    assert [sample.patient for sample in read(tmp_path).samples] == [f"E{n // 4}" for n in range(24)]
    assert not read(tmp_path, patient_column="none").patients_known


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, file names do not follow the locale")
def test_accented_names_are_read_alike_in_an_ascii_locale(folder):
    (folder / "labels.csv").write_text(sheet(), "utf-8")
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "medtl_gui", "inspect", str(folder), "--json"]
    printed = subprocess.run(command, env=ascii_only, capture_output=True, check=True).stdout
    assert json.loads(printed)["classes"] == {"glioma": 3, "méningiome": 3}


def test_a_sheet_without_labels_gives_patients_to_class_folders(folder):
    (folder / "labels.csv").write_text(sheet(lambda f, _, p: (f, p), "file,patient"), "utf-8")
    assert rows(read(folder)) == CLEAN
    (folder / "labels.csv").write_text(sheet(lambda f, _, p: (f, p, "x"), "file,patient,Befund"), "utf-8")
    with pytest.raises(MedTLError, match="No label column"):
        read(folder)
    assert rows(read(folder, label_column="none")) == CLEAN


def test_a_sheet_that_medtl_wrote_reads_back_with_its_own_labels(tmp_path):
    labels = ["+ve", "-ve", "=", "'tis"]
    write_csv(tmp_path / "labels.csv", ["file", "label"], [["a.png", label] for label in labels])
    assert [row["label"] for row in read_sheet(tmp_path / "labels.csv", Progress()).rows] == labels
