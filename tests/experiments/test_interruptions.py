"""Kills, full disks and lost drives. Each ends, once resumed, with the files of an unbroken run."""

import errno
import multiprocessing
import os
import random
import re
import shutil
import signal
import time

import pytest

from medtl_gui.base.errors import Cancelled, MedTLError
from medtl_gui.base.progress import Progress, Step
from medtl_gui.cli.main import run_command
from medtl_gui.experiments.results import load_results
from medtl_gui.experiments.resuming import plan_again
from medtl_gui.experiments.training import train
from medtl_gui.experiments.unfinished import discard_run, unfinished_runs
from medtl_gui.models.library import installed_models
from medtl_gui.models.model_file import load_model
from tests.training import TIMING, cancelling_at, make_plan, run_training, same_files, train_and_log

KILLS = int(os.environ.get("MEDTL_TEST_KILLS", 8))


@pytest.fixture(scope="module")
def processes():
    if "forkserver" not in multiprocessing.get_all_start_methods():
        pytest.skip("without a fork server, each of the many children would import torch anew")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.training", "timm", "sklearn.svm", "sklearn.tree"])
    return context


def test_kills_at_random_times_repeat_at_most_an_epoch(processes, drawn, small, tmp_path):
    """Two runs of fine-tuning, search and ten classifiers, and a final fit."""
    changes = {"epochs": 2, "runs": 2, "generations": 30, "classifier_folds": 3, "final_fit": True}
    changes |= small | {"batch_size": 16, "patience": 0}

    def started(name):
        ready, log = processes.Event(), tmp_path / f"{name}.log"
        job = (drawn, tmp_path / name, "nayyar-2021", changes, log, ready)
        child = processes.Process(target=train_and_log, args=job)
        child.start()
        assert ready.wait(120)
        return child

    child, start = started("whole"), time.monotonic()
    child.join()
    length, chance, ends = time.monotonic() - start, random.Random(KILLS), []
    while 0 not in ends:
        child = started("broken")
        child.join(chance.uniform(0, length / 3) if len(ends) < KILLS else None)
        child.kill()
        child.join()
        ends.append(child.exitcode)
        assert child.exitcode in (0, -signal.SIGKILL)
        if (tmp_path / "broken" / "checkpoints").exists():
            assert [run.folder.name for run in unfinished_runs()] == ["broken"]
    assert len(ends) > 1
    assert same_files(tmp_path / "broken", tmp_path / "whole")
    assert not unfinished_runs()

    def epochs(name):
        return re.findall(r".*Epoch \d+", (tmp_path / f"{name}.log").read_text())

    order = list(dict.fromkeys(epochs("whole")))
    places = [order.index(epoch) for epoch in epochs("broken")]
    assert len(order) == 6 and places == sorted(places)


def test_a_disk_that_fills_at_any_write_leaves_the_results_whole(
    drawn, drawn_model, small, tmp_path, monkeypatch
):
    run = shutil.copytree(drawn_model.parent, tmp_path / "run")
    plan, before = make_plan(drawn, "quick", small | {"final_fit": True}), load_results(run).scores
    train(plan, TIMING, shutil.copytree(run, tmp_path / "whole"), Progress())

    def filling(_descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", filling)
    messages = set()
    for writes in range(2, 20):
        room = iter(range(writes))
        try:
            train(plan, TIMING, run, Progress())
            break
        except MedTLError as error:
            messages.add(str(error))
        assert repr(load_results(run).scores) == repr(before)
        assert not load_results(run).fitted_on_all
        assert load_model(run / "model.medtl").classes
    assert len(messages) >= 4
    assert all("could not be written: No space left" in message for message in messages)
    assert same_files(run, tmp_path / "whole")


def test_an_unplugged_drive_is_named_and_the_run_waits_for_it(drawn, drawn_model, small, tmp_path):
    data, run = shutil.copytree(drawn, tmp_path / "drive"), tmp_path / "run"
    plan = make_plan(data, "quick", small)
    data.rename(tmp_path / "away")
    with pytest.raises(MedTLError, match="If its drive was unplugged"):
        train(plan, TIMING, run, Progress())
    (unfinished,) = unfinished_runs()
    with pytest.raises(MedTLError, match="Connect its drive"):
        plan_again(unfinished, Progress())
    (tmp_path / "away").rename(data)
    train(plan_again(unfinished, Progress()), TIMING, run, Progress())
    assert same_files(run, drawn_model.parent)


def test_a_run_goes_on_only_with_its_own_images_and_can_be_discarded(drawn, small, tmp_path):
    data, run = shutil.copytree(drawn, tmp_path / "data"), tmp_path / "run"
    alive = []

    def watch(event):
        if isinstance(event, Step) and "Run 2" in event.stage:
            alive.append(unfinished_runs())
            raise Cancelled

    with pytest.raises(Cancelled):
        run_training(data, run, "quick", small | {"runs": 2}, Progress(watch))
    assert alive == [[]]  # a run that is training is not offered to a second window
    (unfinished,) = unfinished_runs()
    next(data.rglob("*.jpg")).unlink()
    with pytest.raises(MedTLError, match="began with other images"):
        plan_again(unfinished, Progress())
    discard_run(run)
    assert not unfinished_runs() and not (run / "checkpoints").exists()


def test_a_failed_download_starts_no_run(drawn, tmp_path, monkeypatch, capsys):
    def offline(*_, **__):
        raise MedTLError("The weights could not be downloaded.")

    monkeypatch.setattr("medtl_gui.experiments.planning.fetch_weights", offline)
    assert run_command(["train", str(drawn), "--out", str(tmp_path / "run")]) == 1
    assert capsys.readouterr().err == "The weights could not be downloaded.\n"
    assert not (tmp_path / "run").exists() and not unfinished_runs()


def test_a_kill_after_the_results_still_ends_in_the_library(drawn, drawn_model, small, tmp_path):
    run = shutil.copytree(drawn_model.parent, tmp_path / "mine")
    (run / "checkpoints").mkdir()
    (run / ".tmpCLb22o").touch()  # as safetensors leaves it
    keys = [f"--set={key}={value}" for key, value in small.items()]
    for _ in range(2):
        assert run_command(["train", str(drawn), "--out", str(run), "--recipe", "quick", *keys]) == 0
    assert [model.name for model in installed_models() if not model.starter] == ["mine"]
    assert same_files(run, drawn_model.parent)


def test_only_one_networks_work_is_held_at_a_time(drawn, small, tmp_path):
    with pytest.raises(Cancelled):
        changes = small | {"runs": 4, "epochs": 1}
        run_training(drawn, tmp_path, "standard", changes, cancelling_at("Run 4 of 4: Scoring"))
    kinds = sorted(path.suffix for path in (tmp_path / "checkpoints").rglob("*") if path.is_file())
    assert kinds == [".json"] * 3 + [".medtl", ".safetensors"]
