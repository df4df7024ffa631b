import csv
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

from medtl_gui.base.errors import Cancelled, MedTLError
from medtl_gui.base.progress import Progress, Step
from medtl_gui.experiments.result_columns import categorical_columns
from medtl_gui.experiments.result_list import forget_run, known_runs, remember_run
from medtl_gui.experiments.result_pairs import pair_runs
from medtl_gui.experiments.results import load_results, save_results
from tests.outcomes import made_up_outcome, made_up_samples, saved


def csv_rows(folder):
    with (folder / "predictions.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_a_moved_run_reads_back_whole(tmp_path):
    samples = made_up_samples(("007", "潰瘍", "=1+1"))
    samples[0] = replace(samples[0], path=tmp_path / "M\udcfcller.png", file="M\udcfcller.png")
    outcome = made_up_outcome(samples, runs=2, papers=True)
    save_results(tmp_path / "a", outcome, Progress())
    results = load_results((tmp_path / "a").rename(tmp_path / "b"))
    assert results.classes == outcome.classes
    assert results.curves == outcome.curves
    assert results.recipe == outcome.recipe.model_dump()
    assert [results.images.path(i) for i in range(300)] == [s.path for s in outcome.cohort.samples]
    assert [replace(a, predictions=[]) for a in results.arms] == [
        replace(a, predictions=[]) for a in outcome.arms
    ]
    everything = ([*o.runs, *(p for a in o.arms for p in a.predictions)] for o in (results, outcome))
    for found, expected in zip(*everything, strict=True):
        for name, value in vars(expected).items():
            assert np.array_equal(getattr(found, name), value)


@pytest.mark.parametrize("recipe", [{}, {"runs": 3}, {"protocol": "k-fold"}])
def test_the_headline_follows_from_the_test_rows_of_the_csv(tmp_path, recipe):
    results = saved(tmp_path, made_up_outcome(papers=True, **recipe))
    rows = csv_rows(tmp_path)
    assert list(rows[0])[:7] == ["run", "file", "patient", "part", "label", "prediction", "p_glioma"]
    assert len(rows) == 300 * len(results.runs)
    runs = {}
    for row in (row for row in rows if row["part"] == "test"):
        runs.setdefault("protocol" in recipe or row["run"], []).append((row["label"], row["prediction"]))
    each = [metrics.balanced_accuracy_score(*zip(*pairs, strict=True)) for pairs in runs.values()]
    stored = json.loads((tmp_path / "results.json").read_text("utf-8"))["test"]["measures"][
        "balanced_accuracy"
    ]
    assert (
        stored["value"] == results.scores.overall["balanced_accuracy"].value == pytest.approx(np.mean(each))
    )
    assert stored["sd"] == (pytest.approx(np.std(each)) if len(each) > 1 else None)
    assert results.pooled == ("protocol" in recipe)


def test_format_1_stays_readable():
    """These files were written once, by the first release. Never write them again."""
    results = load_results(Path(__file__).parent / "results-format-1")
    answers = results.test.answers
    assert (results.classes, results.positive_class, len(results.runs)) == (["a", "b"], "b", 2)
    assert (answers.predicted == answers.truth).mean() == pytest.approx(
        results.scores.overall["accuracy"].value
    )
    assert (results.images.patients[0], results.images.columns["site"][0]) == ("PT000", "North")
    assert [(arm.name, len(arm.predictions)) for arm in results.arms] == [("A", 2), ("B", 2)]


def test_reading_needs_no_heavy_library(tmp_path):
    saved(tmp_path, made_up_outcome())
    code = (
        "import sys, pathlib\n"
        "from medtl_gui.experiments.results import load_results\n"
        "from medtl_gui.reports.summary import summary_text\n"
        "summary_text(load_results(pathlib.Path(sys.argv[1])))\n"
        "sys.exit(bool({'torch', 'matplotlib', 'sklearn', 'PySide6'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)


@pytest.mark.parametrize("name", ["results.json", "images.json", "results.npz", "comparisons.npz"])
@pytest.mark.parametrize("harm", ["deleted", "empty", "cut short", "from another run"])
def test_a_damaged_run_gives_a_plain_message(tmp_path, name, harm):
    saved(tmp_path / "run", made_up_outcome(papers=True))
    file = tmp_path / "run" / name
    if harm == "deleted":
        file.unlink()
    elif harm == "from another run":
        saved(tmp_path / "other", made_up_outcome(papers=True, skill=1))
        shutil.copy(tmp_path / "other" / name, file)
    else:
        file.write_bytes(file.read_bytes()[: 0 if harm == "empty" else 999])
    with pytest.raises(MedTLError, match=r"damaged|missing|no results\.json") as caught:
        load_results(tmp_path / "run")
    assert str(tmp_path / "run") in str(caught.value)


def test_a_newer_format_asks_for_an_update(tmp_path):
    (tmp_path / "results.json").write_text('{"format": 2}')
    with pytest.raises(MedTLError, match="newer MedTL"):
        load_results(tmp_path)


def test_an_interrupted_save_leaves_an_unfinished_run(tmp_path):
    saved(tmp_path, made_up_outcome())
    (tmp_path / "recipe.toml").touch()

    def stop_late(event):
        if isinstance(event, Step) and event.done == 2:
            raise Cancelled

    with pytest.raises(Cancelled):
        save_results(tmp_path, made_up_outcome(seed=1), Progress(stop_late))
    with pytest.raises(MedTLError, match="has not finished"):
        load_results(tmp_path)


def test_patients_with_one_label_are_judged_by_their_mean_probability(tmp_path):
    samples = made_up_samples("ab")
    samples[1] = replace(samples[1], label="b")
    results = saved(tmp_path, made_up_outcome(samples, skill=0.5, protocol="k-fold"))
    by_patient = {}
    for row in csv_rows(tmp_path):
        if row["part"] == "test" and row["patient"] != "PT000":
            by_patient.setdefault(row["patient"], []).append(float(row["p_b"]))
    part = results.test_by_patient
    found = {
        results.images.patients[s]: p for s, p in zip(part.samples, part.answers.predicted[0], strict=True)
    }
    assert found == {patient: np.mean(each) >= 0.4 for patient, each in by_patient.items()}


def test_only_columns_that_group_patients_are_kept():
    samples = [
        replace(
            sample,
            columns={
                **sample.columns,
                "Patient sex": ("f", "F ", "M")[row // 5 % 3],
                "Hospital name": f"H{row // 100}",
                "StudyDate": f"2020-01-0{row // 100}",
                "code": sample.patient,
                "modality": "MR",
            },
        )
        for row, sample in enumerate(made_up_samples(patients=25))
    ]
    columns = categorical_columns(samples)
    assert set(columns) == {"site", "Patient sex", "Hospital name"}
    assert set(columns["Patient sex"]) == {"f", "M"}


def test_runs_pair_by_image_and_not_by_id(tmp_path):
    first = saved(tmp_path / "first", made_up_outcome(skill=0.5, protocol="k-fold"))
    elsewhere = saved(tmp_path / "elsewhere", made_up_outcome(hospital=1, protocol="k-fold"))
    assert first.images.patients == elsewhere.images.patients
    assert pair_runs(first, elsewhere) is None

    renamed = [replace(s, file=f"x/{s.file}", patient="") for s in made_up_samples()]
    better = saved(tmp_path / "better", made_up_outcome(renamed, skill=3, seed=1, protocol="k-fold"))
    pairing = pair_runs(first, better)
    assert (pairing.images, pairing.patients) == (300, 60)
    found = pairing.by["balanced_accuracy"]
    assert [found.first, found.second] == pytest.approx(
        [run.scores.overall["balanced_accuracy"].value for run in (first, better)]
    )
    assert found.p_value < 0.001 and found.change.low > 0


def test_the_list_holds_each_readable_run_once(tmp_path):
    for name in "ab":
        saved(tmp_path / name, made_up_outcome())
        remember_run(tmp_path / name)
    remember_run(tmp_path / "b" / ".." / "a")
    assert sorted(run.folder.name for run in known_runs()) == ["a", "b"]
    (tmp_path / "a").rename(tmp_path / "unplugged")
    assert [run.folder.name for run in known_runs()] == ["b"]
    (tmp_path / "unplugged").rename(tmp_path / "a")
    forget_run(tmp_path / "b")
    assert [run.folder.name for run in known_runs()] == ["a"]
    assert load_results(tmp_path / "b").classes


def described(columns, **changes):
    """Twelve patients, whose number `columns` takes."""
    return [replace(s, columns=columns(int(s.patient[2:])), **changes) for s in made_up_samples(patients=12)]


def test_no_id_becomes_a_group_when_patients_are_unknown():
    def columns(n):
        ids = {"Fall": f"K{n}", "Hospital number": f"H{n}", "Wer": f"Smith{n % 3}"}
        return {**ids, "sex": "FM"[n % 2], "scanner": f"MR{n % 7}"}

    assert set(categorical_columns(described(columns, patient=""))) == {"sex", "scanner"}


def test_ages_are_reported_by_decade():
    ages = ["7", "8.5", "041Y", "49", "45", "", "90", "103", "41", "42", "43", "44"]
    columns = categorical_columns(described(lambda n: {"Age (years)": ages[n]}))
    assert columns["Age (years)"][::5][:8] == ["0–9"] * 2 + ["40–49"] * 3 + [""] + ["90 and over"] * 2
