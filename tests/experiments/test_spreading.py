"""Runs side by side: in a process for each device, and on a real Dask cluster on this computer's loopback."""

import os
import pickle
import signal
import socket
import time
from dataclasses import replace

import pytest

from medtl_gui.base.errors import Cancelled, MedTLError
from medtl_gui.base.progress import Note, Point, Progress, Step
from medtl_gui.cli.main import run_command
from medtl_gui.experiments.resuming import plan_again
from medtl_gui.experiments.spreading.errand import briefing
from medtl_gui.experiments.training import train
from medtl_gui.experiments.unfinished import unfinished_runs
from tests.training import TIMING, cancelling_at, make_plan, same_files

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def keys(small):
    """Trials of two settings, and then the runs of the better one."""
    return small | {"setting": "DE", "runs": 2, "epochs": 1, "batch_size": 16}


@pytest.fixture(scope="module")
def serial(drawn, keys, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEDTL_HOME", str(tmp_path_factory.mktemp("home")))
        train(
            make_plan(drawn, "standard", keys), TIMING, run := tmp_path_factory.mktemp("serial"), Progress()
        )
    return run


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            memory_limit=0,
            local_directory=tmp_path_factory.mktemp("dask"),
            env={"MEDTL_HOME": str(tmp_path_factory.mktemp("workers-home")), "OMP_WAIT_POLICY": "passive"},
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def listener():
    """Stands where a cluster would, and only notices whether anyone calls."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


def busy(client):
    return client.run(lambda dask_worker: os.getpid() if dask_worker.state.executing else None)


def test_a_cluster_repeats_a_killed_workers_run_and_equals_a_serial_run(
    cluster, drawn, keys, serial, tmp_path
):
    events, killed = [], []

    def watch(event):
        events.append(event)
        if isinstance(event, Point) and not killed:
            killed.extend([pid for pid in busy(cluster).values() if pid][:1])
            for pid in killed:
                os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))

    train(make_plan(drawn, "standard", keys, cluster.scheduler.address), TIMING, tmp_path, Progress(watch))
    assert killed and killed[0] not in cluster.run(os.getpid).values()
    assert same_files(tmp_path, serial)
    shares = [e.done / e.total for e in events if isinstance(e, Step) and "of 4 networks" in e.stage]
    assert shares == sorted(shares) and shares[-1] == 1 and len(set(shares)) > 4
    assert cluster.scheduler.address not in "".join(
        (tmp_path / name).read_text(encoding="utf-8") for name in ("recipe.toml", "run.json", "results.json")
    )


def test_cancelling_stops_the_workers_and_takes_the_images_back(cluster, drawn, keys, tmp_path):
    cluster.wait_for_workers(2, timeout=60)
    plan = make_plan(drawn, "standard", keys | {"epochs": 1000}, cluster.scheduler.address)
    patience = time.monotonic() + 90

    def cancel_once_both_work(event):
        assert time.monotonic() < patience
        if isinstance(event, Point) and all(busy(cluster).values()):
            progress.cancel()

    progress = Progress(cancel_once_both_work)
    with pytest.raises(Cancelled):
        train(plan, TIMING, tmp_path, progress)
    deadline = time.monotonic() + 60
    while any(busy(cluster).values()) or any(cluster.has_what().values()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert not plan_again(*unfinished_runs(), Progress()).reach.scheduler


def test_a_process_for_each_device_equals_a_serial_run(drawn, keys, serial, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_WAIT_POLICY", "passive")  # both share this computer's cores
    plan = make_plan(drawn, "standard", keys)
    with pytest.raises(Cancelled):
        train(plan, TIMING, tmp_path, cancelling_at("Setting D, run 2 of 2: Scoring"))
    plan, events = replace(plan, reach=replace(plan.reach, devices=("cpu", "cpu"), workers=2)), []
    train(plan, TIMING, tmp_path, Progress(events.append))
    assert Note("Resuming after epoch 1.") in events
    assert any(isinstance(event, Step) and "side by side" in event.stage for event in events)
    assert same_files(tmp_path, serial)


def test_a_recipe_file_cannot_choose_a_cluster(listener, drawn, small, tmp_path, capsys):
    recipe = tmp_path / "theirs.toml"
    recipe.write_text(
        f'epochs = 0\nclassifier = "logistic"\nscheduler = "127.0.0.1:{listener.getsockname()[1]}"'
    )
    keys = [f"--set={key}={value}" for key, value in small.items()]
    command = ["train", str(drawn), "--out", str(tmp_path / "run"), "--recipe", str(recipe)]
    assert run_command([*command, *keys]) == 0
    assert "No image leaves this computer" in capsys.readouterr().out
    with pytest.raises(BlockingIOError):
        listener.accept()


def test_a_scheduler_that_does_not_answer_is_named_before_any_training(listener, drawn, small, monkeypatch):
    monkeypatch.setattr("medtl_gui.experiments.spreading.cluster.CONNECTING_SECONDS", 0.3)
    with pytest.raises(MedTLError, match="No Dask scheduler answers"):
        make_plan(drawn, "quick", small, f"tcp://127.0.0.1:{listener.getsockname()[1]}")


def test_workers_are_told_no_names(drawn, small):
    plan = make_plan(drawn, "quick", small)
    sent = briefing(plan, TIMING)
    names = {
        drawn.name,
        small["weights"],
        *(n for s in plan.cohort.samples for n in (s.path.name, s.patient)),
    }
    assert not [name for name in names if name.encode() in sent]
    assert (pickle.loads(sent)[0].labels() == plan.labels()).all()
