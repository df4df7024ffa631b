import csv
import shutil
import subprocess
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from openpyxl import load_workbook
from PIL import Image

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.cli.main import run_command
from medtl_gui.cohorts.audit import without_seen
from medtl_gui.cohorts.cohort import Finding
from medtl_gui.cohorts.splits import plan_splits
from medtl_gui.experiments.outcome import Predictions
from medtl_gui.reports import charts, tables
from medtl_gui.reports.caveats import caveats
from medtl_gui.reports.confusion import confusion_chart
from medtl_gui.reports.contents import sections
from medtl_gui.reports.drawing import picture, styled
from medtl_gui.reports.export import export_chart, export_table
from medtl_gui.reports.fonts import add_fallbacks, text_width, wrapped
from medtl_gui.reports.items import PRINT, Chart, Table, cell_text
from medtl_gui.reports.methods import methods_text
from medtl_gui.reports.privacy import publishable
from medtl_gui.reports.side_by_side import Comparison
from medtl_gui.reports.summary import summary_text
from medtl_gui.reports.typesetting import paginate, table_blocks, text_blocks, total_height
from medtl_gui.reports.wording import number
from tests.cohorts.made_up import read, write_nifti
from tests.outcomes import FOLDER, made_up_outcome, made_up_samples, saved


def items_of(found_sections):
    return {item.title: item for section in found_sections for item in section.build()}


def evaluation(outcome, kept):
    """The outcome's model, tested on some of its images alone."""
    rows, run = np.flatnonzero([kept(sample) for sample in outcome.cohort.samples]), outcome.runs[0]
    cohort = replace(
        outcome.cohort,
        samples=tuple(outcome.cohort.samples[row] for row in rows),
        fingerprints=outcome.cohort.fingerprints[rows],
    )
    parts = np.full(len(rows), "test")
    tested = Predictions(1, np.arange(len(rows)), parts, run.probabilities[rows], run.predicted[rows])
    return replace(
        outcome, kind="evaluation", cohort=cohort, groups=outcome.groups[rows], runs=[tested], curves=[]
    )


def test_the_summary_names_everything_that_flatters_a_result(tmp_path):
    plain = made_up_outcome(made_up_samples(patients=90))
    assert "Note" not in summary_text(saved(tmp_path, plain))

    samples = [replace(sample, patient="") for sample in made_up_samples()]
    outcome = made_up_outcome(samples, split="image", scale="reduced")
    cohort = replace(outcome.cohort, findings=(Finding("shortcut", "The border predicts the class.", ""),))
    text = summary_text(
        saved(tmp_path, replace(outcome, cohort=cohort, synthetic=True, notes=["Two folds."]))
    )
    for words in ("Split by image", "were unknown", "reduced scale", "Synthetic", "The border", "Two folds."):
        assert words in text


def test_the_summary_says_when_nothing_was_learnt_or_a_patient_leaked(tmp_path):
    outcome = made_up_outcome(skill=0)
    outcome.runs[0].parts[0] = "train"
    results = saved(tmp_path, outcome)
    assert "does not show that the model does better" in summary_text(results)
    assert "1 test patient also gave training images" in summary_text(results)
    assert "by patient" not in methods_text(results)


@pytest.mark.parametrize(("known", "by_image"), [(True, True), (False, False), (True, False)])
def test_the_splits_own_warnings_are_not_repeated(tmp_path, known, by_image):
    samples = [replace(s, patient=s.patient * known) for s in made_up_samples(patients=15)]
    outcome = made_up_outcome(samples, split="image" if by_image else "patient")
    shares = {"test_share": 0.2, "validation_share": 0.2, "runs": 1, "folds": 5, "seed": 0}
    notes = plan_splits(outcome.cohort, protocol="hold-out", by=outcome.recipe.split, **shares).notes
    plain = caveats(saved(tmp_path, outcome))
    assert notes and caveats(saved(tmp_path, replace(outcome, notes=notes))) == plain


def test_an_evaluation_says_what_it_left_out(tmp_path):
    outcome = made_up_outcome()
    cohort = without_seen(outcome.cohort, outcome.cohort.fingerprints[:2])
    outcome = evaluation(outcome, lambda sample: sample.patient != "PT000")
    text = summary_text(saved(tmp_path, replace(outcome, cohort=cohort)))
    assert "trained on 2 images of this set" in text and "3 other images" in text


def test_rounding_never_makes_a_score_perfect():
    assert [number(x) for x in (0.99996, 1, 0.00001, 0, float("nan"))] == [
        "99.9%", "100.0%", "0.1%", "0.0%", "undefined"
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("classes", "kept"),
    [
        ("abc", lambda sample: sample.label != "b"),
        ("ab", lambda sample: sample.label == "a"),
        ("abcdefghij", lambda sample: sample.file.endswith("_0_0.png")),
    ],
)
def test_a_cohort_that_lacks_classes_still_draws(tmp_path, classes, kept):
    results = saved(tmp_path, evaluation(made_up_outcome(made_up_samples(classes)), kept))
    assert "Not tested on b" in summary_text(results)
    items = items_of(sections(results))
    assert cell_text(items["Each class against the rest"].rows[1][3]) == "undefined"
    for item in items.values():
        if isinstance(item, Chart):
            assert picture(item, 500, 300, 1, Progress()).pixels.std() > 0
        if isinstance(item, Table):
            assert "nan" not in " ".join(cell_text(cell) for row in item.rows for cell in row)


def test_the_papers_tables(tmp_path):
    outcome = made_up_outcome(made_up_samples("ab"), runs=3, papers=True)
    items = items_of(sections(saved(tmp_path, outcome)))
    labels = np.array([sample.label == "b" for sample in outcome.cohort.samples])

    def accuracy(run, part):
        return (run.predicted == labels[run.samples])[run.parts == part].mean()

    def column(title, name):
        return [row[items[title].header.index(name)] for row in items[title].rows]

    expected = [accuracy(run, "validation") for run in outcome.arms[0].predictions]
    *each, mean = (cell.estimate for cell in column("Setting A: each run", "Accuracy"))
    assert [found.value for found in each] == pytest.approx(expected)
    assert (mean.value, mean.sd) == pytest.approx((np.mean(expected), np.std(expected)))
    classifiers = [arm.predictions[0] for arm in outcome.arms if arm.comparison == "classifier"]
    for title, part in (
        ("Classifiers on the test part", "test"),
        ("Classifiers in cross-validation (optimistic)", "cross-validation"),
    ):
        found = [cell.estimate.value for cell in column(title, "Accuracy")]
        assert found == pytest.approx([accuracy(run, part) for run in classifiers])
    assert column("Accuracy after each stage", "Columns kept") == [8192, 2640, 1283, 792]


def test_error_bars_span_the_intervals(tmp_path):
    results, figure = saved(tmp_path, made_up_outcome()), Figure()
    charts.sensitivity_chart(results).draw(figure, PRINT)
    spans = [segment[:, 0] for segment in figure.axes[0].collections[0].get_segments()]
    expected = [(each["sensitivity"].low, each["sensitivity"].high) for each in results.scores.per_class]
    assert np.allclose(spans, expected)


def test_the_methods_follow_the_recipe(tmp_path):
    recipe = {"backbone": "alexnet", "setting": "C", "optimiser": "sgd", "learning_rate": 1e-4, "seed": 41}
    results = saved(tmp_path, made_up_outcome(augmentation="flips", enhancement="ycbcr", **recipe))
    text = methods_text(results)
    for words in (
        "300 images of 60 patients",
        "by patient",
        "AlexNet",
        "setting C",
        "SGD",
        "0.0001",
        "YCbCr",
    ):
        assert words in text
    assert "flips and rotations" in text and "seed 41" in text and f"numpy {np.__version__}" in text
    assert "300 images" in methods_text(replace(results, recipe={}))


def test_charts_export_on_white_with_their_caveats(tmp_path):
    results = saved(tmp_path, made_up_outcome(made_up_samples((r"$\bad$", "_b", "c")), split="image"))
    for name in ("roc.png", "roc.svg", "roc.pdf"):
        export_chart(charts.roc_chart(results), caveats(results), tmp_path / name)
    with Image.open(tmp_path / "roc.png") as image:
        assert image.info["dpi"][0] > 599 and image.convert("RGB").getpixel((1, 1)) == (255, 255, 255)
    drawing = (tmp_path / "roc.svg").read_text("utf-8")
    assert all(words in drawing for words in ("Split by image", r"$\bad$ (AUC", "_b (AUC"))
    assert b"/Type3" not in (tmp_path / "roc.pdf").read_bytes()
    with pytest.raises(MedTLError, match=r"must end in \.png"):
        export_chart(charts.roc_chart(results), [], tmp_path / "roc.doc")


def test_tables_export_numbers_as_numbers_and_text_as_text(tmp_path):
    results = saved(tmp_path, made_up_outcome(made_up_samples(("=SUM(A1)", "b", "c")), scale="reduced"))
    expected = results.scores.per_class[0]["sensitivity"]
    for name in ("table.xlsx", "table.csv"):
        export_table(tables.class_table(results), caveats(results), tmp_path / name)
    sheet = load_workbook(tmp_path / "table.xlsx").active
    assert (sheet["A2"].value, sheet["A2"].data_type) == ("=SUM(A1)", "s")
    assert [c.value for c in sheet[2][3:6]] == pytest.approx(
        [expected.value, expected.low, expected.high], abs=1e-6
    )
    assert any("reduced scale" in str(cell.value) for cell in sheet["A"])
    text = (tmp_path / "table.csv").read_text("utf-8")
    row = next(csv.DictReader(text.splitlines()))
    assert row["Class"] == "'=SUM(A1)" and "reduced scale" in text
    assert float(row["Sensitivity 95% low"]) == pytest.approx(expected.low, abs=1e-6)


def test_private_words_are_withheld_and_others_are_not(tmp_path):
    results = saved(tmp_path, made_up_outcome(weights=r"C:\Users\Jo Bloggs\net.pt"))
    text = rf"PT004, (scans/img_1_1.png) {FOLDER}/x C:\Users\Jo Bloggs\net.pt other.dcm."
    assert publishable(text, results) == "[withheld], ([withheld]) [withheld] [withheld] [withheld]."
    harmless = "12 of 40 images (3/10) in train/test had glioma."
    assert publishable(harmless, results) == harmless


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler's pdftotext")
def test_the_report_has_everything_but_names(tmp_path):
    outcome = made_up_outcome(papers=True, split="image", labels=f"{FOLDER}/list.xlsx", weights="/jo/net.pt")
    results = saved(tmp_path / "private-run", replace(outcome, notes=["PT001 was left out."]))
    assert run_command(["report", str(results.folder), "--out", str(tmp_path / "new" / "r.pdf")]) == 0
    text = subprocess.check_output(["pdftotext", tmp_path / "new" / "r.pdf", "-"], encoding="utf-8")
    assert all(title in text for title in items_of(sections(results)))
    assert all("split by image" in page for page in text.split("\f")[:-1])
    for private in ("PT0", "img_", "Smith", "secret-export", "list.xlsx", "net.pt", "private-run"):
        assert private not in text


def test_the_command_names_a_folder_that_is_no_run(tmp_path, capsys):
    assert run_command(["report", str(tmp_path), "--out", str(tmp_path / "r.pdf")]) == 1
    assert f"{tmp_path} is not a finished run" in capsys.readouterr().err


def test_runs_side_by_side(tmp_path):
    outcomes = [made_up_outcome(skill=0.3, protocol="k-fold"), made_up_outcome(skill=3, protocol="k-fold")]
    outcomes.append(made_up_outcome(hospital=1, split="image"))
    comparison = Comparison([saved(tmp_path / str(n), outcome) for n, outcome in enumerate(outcomes)])
    better, apart = comparison.verdicts()
    assert "higher: more than chance explains" in better and "share no test images" in apart
    assert comparison.caveats()[0].text.startswith("C: Split by image")
    for index, item in enumerate(items_of(comparison.sections()).values()):
        export, suffix = (export_chart, "svg") if isinstance(item, Chart) else (export_table, "csv")
        export(item, comparison.caveats(), tmp_path / f"{index}.{suffix}")
        assert "C: Split by image" in (tmp_path / f"{index}.{suffix}").read_text("utf-8")


def test_a_long_table_repeats_its_header_and_loses_no_row():
    with styled(PRINT):
        header, *rows = table_blocks(Table("", "", ["n"], [[n] for n in range(150)]), 7)
        pages = paginate([*text_blocks("word " * 900, 7, 9), header, *rows], 10)
        assert all(text_width(line, 9) <= 2 for line in wrapped("潰瘍" * 40 + " some words" * 9, 2, 9))
    assert all(total_height(page) <= 10 and page.count(header) == 1 for page in pages[1:])
    assert [block for page in pages for block in page if block in rows] == rows


def test_another_font_supplies_missing_characters():
    with styled(PRINT), warnings.catch_warnings(action="error"):
        figure = Figure()
        figure.text(0, 0, "lesion \u24b6")  # not in DejaVu Sans, but in a font that ships with matplotlib
        add_fallbacks(figure)
        figure.draw_without_rendering()
    assert len(figure.texts[0].get_fontfamily()) == 2


def test_threads_do_not_disturb_each_others_drawings(tmp_path):
    chart = confusion_chart(saved(tmp_path, made_up_outcome()))
    alone = picture(chart, 400, 300, 2, Progress()).pixels
    assert alone.shape == (600, 800, 3)
    with ThreadPoolExecutor(2) as pool:
        exports = pool.submit(lambda: [export_chart(chart, [], tmp_path / "x.svg") for _ in range(2)])
        assert all(np.array_equal(picture(chart, 400, 300, 2, Progress()).pixels, alone) for _ in range(3))
        exports.result()


def test_the_methods_name_every_choice_that_shaped_the_result(tmp_path):
    write_nifti(tmp_path / "data/ill/1.nii", 9)
    outcome = made_up_outcome(
        made_up_samples(("a", "b")),
        papers=True,
        runs=2,
        patience=2,
        selection="genetic",
        classifier="cubic-svm",
    )
    results = saved(tmp_path / "run", outcome)
    for slices, words in (("middle 4", "the middle 4 slices were used"), ("2-5", "slices 2-5 were used")):
        assert words in methods_text(
            replace(results, findings=read(tmp_path / "data", slices=slices).findings)
        )
    text = methods_text(results)
    for words in ("best epoch’s weights", "peaking at 0.001", "2 separate runs", "cubic SVM was kept unless"):
        assert words in text
    assert "sensitivity plus specificity" in text and "had to be left out" not in text


def test_the_summary_gives_the_share_of_patients_judged_rightly(tmp_path):
    outcome = made_up_outcome(skill=0.6)
    run, samples = outcome.runs[0], outcome.cohort.samples
    tested = np.flatnonzero(run.parts == "test").reshape(-1, 5)
    right = [
        outcome.classes[run.probabilities[rows].sum(0).argmax()] == samples[rows[0]].label for rows in tested
    ]
    assert f"right on {np.mean(right):.1%} of the patients" in summary_text(saved(tmp_path, outcome))
