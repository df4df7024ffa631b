import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch

from medtl_gui.base.log import log_file
from medtl_gui.imaging.scan import Frame
from medtl_gui.learning.compute import Compute, choose_compute
from medtl_gui.models import engine_graph
from medtl_gui.models.engine import Engine
from tests.models.lively import PASSED, blobs, lively_file, lively_model
from tests.models.made_models import made_model

needs_bfloat16 = pytest.mark.skipif(
    choose_compute().precision != "bfloat16" or not choose_compute().on_cpu,
    reason="this computer does not scan in bfloat16",
)


def chances(answers):
    return np.array([each.probabilities for each in answers])


def labels(answers):
    return [each.label for each in answers]


@pytest.fixture(autouse=True)
def on_the_cpu(monkeypatch):
    monkeypatch.setattr("medtl_gui.models.engine.choose_compute", lambda: choose_compute("cpu"))


@pytest.mark.parametrize("classifier", [None, "cubic-svm"])
def test_an_unchecked_model_gives_torchs_float32_answers_from_any_thread(classifier):
    model = replace(lively_model(), decision=made_model(classifier).decision)
    pictures = [*blobs(37), blobs(1)[0, ..., :1], np.zeros((64, 64, 1), np.uint8)]
    expected, engine = model.answer(pictures), Engine(model, many=True)
    assert {*labels(expected)} > {"unfamiliar"}
    with ThreadPoolExecutor(3) as pool:
        for found in pool.map(engine.answer, [pictures] * 3):
            assert labels(found) == labels(expected)
            np.testing.assert_allclose(chances(found), chances(expected), atol=1e-3)
    assert not log_file().exists()
    assert engine.answer([]) == []


@needs_bfloat16
def test_a_checked_model_answers_alike_alone_and_among_many(tmp_path):
    model, pictures = lively_file(tmp_path / "m.medtl", PASSED), list(blobs(40))
    scanned, viewer = Engine(model, many=True).answer(pictures), Engine(model)
    viewed = [viewer.explain(Frame(each)) for each in pictures[:10]]
    assert labels(viewed) == labels(scanned[:10])
    np.testing.assert_allclose(chances(viewed), chances(scanned[:10]), atol=1e-4)
    assert all(each.heat.shape[0] == 2 for each in viewed)
    assert abs(chances(scanned) - chances(model.answer(pictures))).max() > 1e-3  # so bfloat16 did run


def test_a_graph_is_traced_once_and_again_if_damaged(tmp_path, medtl_home, monkeypatch):
    model, traced = lively_file(tmp_path / "m.medtl"), []
    graph = engine_graph.graph_of(model)
    monkeypatch.setattr(engine_graph, "_traced", lambda model: traced.append(model) or graph)
    found = Engine(model, many=True).answer(list(blobs(4)))
    assert not traced
    np.testing.assert_allclose(chances(found), chances(model.answer(list(blobs(4)))), atol=1e-3)
    (kept,) = (medtl_home / "graphs").iterdir()
    data = bytearray(kept.read_bytes())
    data[len(data) // 2] ^= 1
    kept.write_bytes(data)
    for _ in range(2):
        engine_graph.graph_of(model)
    assert len(traced) == 1


def test_torch_answers_where_the_runtime_fails(monkeypatch):
    monkeypatch.setattr(engine_graph, "_traced", lambda model: 1 / 0)
    model, pictures = replace(lively_model(), extras=PASSED), list(blobs(4))
    found = Engine(model, many=True).answer(pictures)
    np.testing.assert_allclose(chances(found), chances(model.answer(pictures)), atol=1e-5)
    assert "ZeroDivisionError" in log_file().read_text()


def test_a_gpu_gets_a_copy_in_float32_and_the_cpu_takes_over_when_it_is_full(monkeypatch):
    """The CPU under another name stands in for the GPU."""
    monkeypatch.setattr("medtl_gui.models.engine.choose_compute", lambda: Compute("cpu:0", "bfloat16"))
    model, pictures, uploads = replace(lively_model(), extras=PASSED), list(blobs(20)), []
    engine, expected = Engine(model, many=True), chances(model.answer(pictures))

    def upload(compute, values):
        uploads.append((compute, len(values)))
        if len(uploads) > 1:
            raise torch.OutOfMemoryError
        return torch.from_numpy(values)

    monkeypatch.setattr(Compute, "upload", upload)
    for _ in range(2):
        np.testing.assert_allclose(chances(engine.answer(pictures)), expected, atol=1e-4)
    assert uploads == [(Compute("cpu:0", "float32"), 20)] * 2


_WATCHED = """
import sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib.Request", "os.fork"):
        print(event)
        raise RuntimeError(event)

sys.addaudithook(refuse)
from medtl_gui.models.engine import Engine
from tests.models.lively import blobs, lively_model

Engine(lively_model(), many=True).answer(list(blobs(2)))
print("openvino" in sys.modules, [name for name in sys.modules if "telemetry" in name and "openvino" in name])
"""


def test_the_runtime_sends_nothing_and_stores_no_id(tmp_path, medtl_home, pytestconfig):
    # OpenVINO's reporting turns itself off where it sees a CI service's variables.
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT", "MEDTL_HOME") if name in os.environ}
    homes = dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), str(tmp_path))
    done = subprocess.run(
        [sys.executable, "-c", _WATCHED],
        env=kept | homes,
        cwd=pytestconfig.rootpath,
        capture_output=True,
        text=True,
    )
    assert done.stdout == "True []\n", done.stderr
    assert not [*tmp_path.iterdir(), *medtl_home.iterdir()]
