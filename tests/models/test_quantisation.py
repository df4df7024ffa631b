from dataclasses import replace

import numpy as np
import pytest
import torch

from medtl_gui.base.progress import Progress
from medtl_gui.learning.augmentation import as_batch
from medtl_gui.learning.compute import Compute
from medtl_gui.learning.inference import Readout
from medtl_gui.models import engine_graph, quantisation
from medtl_gui.models.answer import Answer
from medtl_gui.models.decision import Decision
from medtl_gui.models.engine_rounding import rounded
from medtl_gui.models.model_file import load_model, save_model
from medtl_gui.models.quantisation import KEY, Margins, cascade, compare, with_precision_check
from tests.models.lively import PASSED, blobs, lively_model

COUNT = 400


class Scripted:
    """Stands in for a graph. A picture's first pixel holds its number."""

    def __init__(self, readout):
        self.readout = readout

    def read(self, pictures):
        return self.readout[pictures[:, 0, 0, 0] * np.int64(256) + pictures[:, 0, 0, 1]]


@pytest.fixture(scope="module")
def pictures():
    pictures = blobs(COUNT)
    pictures[:, 0, 0, 0], pictures[:, 0, 0, 1] = np.divmod(np.arange(COUNT), 256)
    return pictures


@pytest.fixture(scope="module")
def case():
    """A model, and readouts of which about a fifth are beyond its experience."""
    model, random = lively_model(), np.random.default_rng(0)
    width = model.readout(torch.zeros(1, 3, 64, 64))[2].shape[1]
    texture = random.normal(size=(COUNT, width)) * random.lognormal(0, 0.5, (COUNT, 1))
    limit = model.familiarity.limit * np.quantile(model.familiarity.strangeness(texture), 0.8)
    model = replace(model, familiarity=replace(model.familiarity, limit=limit))
    return model, Readout(random.normal(0, 3, (COUNT, 2)), np.empty((COUNT, 0)), texture)


def disturbed(readout, error):
    """The lead moves by up to twice `error`, and the strangeness by a fifth of it."""
    random = np.random.default_rng(1)
    scores = readout.scores + random.uniform(-error, error, readout.scores.shape)
    return Readout(
        scores, readout.fused, readout.texture * np.exp(random.uniform(-1, 1, (COUNT, 1)) * error / 5)
    )


@pytest.mark.parametrize(
    "decision", [Decision(), Decision(positive=1, threshold=0.2), Decision(positive=0, threshold=0.9)]
)
def test_errors_within_the_margins_change_no_answer(case, pictures, decision):
    model, readout = replace(case[0], decision=decision), case[1]
    rough, exact, redone = Scripted(disturbed(readout, 0.3)), model.judge(pictures, readout), []
    wanted = [each.label for each in exact]
    assert [each.label for each in model.judge(pictures, rough.readout)] != wanted

    def redo(rows):
        redone.extend(rows)
        return [exact[row] for row in rows]

    found = cascade(model, pictures, rough.read, redo, Margins(0.6, 0.06))
    assert [each.label for each in found] == wanted
    assert 0 < len(redone) < COUNT / 4


def checked(case, pictures, monkeypatch, rough, rows=COUNT, precision="bfloat16"):
    model, exact = case
    monkeypatch.setattr(quantisation, "choose_compute", lambda _: Compute("cpu", precision))
    monkeypatch.setattr(
        engine_graph, "graph_of", lambda _: {"bfloat16": rough, "imitation": rough, "float32": exact}
    )
    monkeypatch.setattr(engine_graph, "Graph", lambda graph, precision, _: Scripted(graph[precision]))
    model = replace(model, extras=PASSED | {"other": 1})
    return with_precision_check(model, pictures, np.arange(rows), exact.scores.argmax(axis=1), Progress())


def test_a_model_that_passes_keeps_its_margins_in_its_file(case, pictures, monkeypatch, tmp_path):
    save_model(checked(case, pictures, monkeypatch, disturbed(case[1], 0.1)), tmp_path / "m.medtl")
    model = load_model(tmp_path / "m.medtl")
    margins = Margins.of(model)
    assert 0.2 < margins.classes < 0.4
    assert 0.02 < margins.familiarity < 0.06
    assert (model.extras[KEY]["agreement"], model.extras[KEY]["pictures"], model.extras["other"]) == (
        1,
        COUNT,
        1,
    )


@pytest.mark.parametrize("fault", ["noisy", "a few gross errors", "not numbers", "too few"])
def test_any_other_runs_in_float32(case, pictures, monkeypatch, fault):
    rough = disturbed(case[1], 2 if fault == "noisy" else 0.01)
    if fault == "a few gross errors":
        lead = abs(np.diff(rough.scores)[:, 0])
        rough.scores[np.flatnonzero((lead > 1.5) & (lead < 2))[:5]] *= -1
    if fault == "not numbers":
        rough.scores[7] = np.nan
    rows = 199 if fault == "too few" else COUNT
    assert Margins.of(checked(case, pictures, monkeypatch, rough, rows)) is None


def test_a_check_by_imitation_gives_wider_margins(case, pictures, monkeypatch):
    real, imitated = (
        Margins.of(checked(case, pictures, monkeypatch, disturbed(case[1], 0.1), precision=each))
        for each in ("bfloat16", "float32")
    )
    assert imitated.classes == pytest.approx(1.5 * real.classes)


def test_the_imitation_errs_about_as_much_as_bfloat16_does(pictures):
    model, few = lively_model(), pictures[:24]
    graph = engine_graph.graph_of(model)
    exact, imitated = (
        engine_graph.Graph(graph, each, 1).read(few).scores for each in ("float32", "imitation")
    )
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        real = model.readout(as_batch(few))[0].float().numpy()
    assert 0.2 < (imitated - exact).std() / (real - exact).std() < 3


@pytest.mark.parametrize(
    "verdict", [True, {"passed": True}, PASSED[KEY] | {"classes": -1}, PASSED[KEY] | {"passed": 1}]
)
def test_a_verdict_that_makes_no_sense_counts_as_none(verdict):
    assert Margins.of(replace(lively_model(), extras={KEY: verdict})) is None


def test_a_decline_counts_against_agreement_and_sensitivity():
    def answers(letters):
        return [Answer(("a", "b"), np.ones(2), int(each == "b"), each == "?") for each in letters]

    assert compare(answers("aaaabbba"), answers("aaa?bbbb"), np.repeat([0, 1], 4)) == (0.75, 0.25)


def test_rounding_gives_bfloat16_values_that_keep_each_filters_sum():
    filters = np.random.default_rng(0).normal(size=(500, 9)).astype(np.float32)
    found, nearest = rounded(filters), torch.from_numpy(filters).bfloat16().float().numpy()
    np.testing.assert_array_equal(torch.from_numpy(found).bfloat16().float(), found)
    assert (abs(found - filters) <= abs(filters).max(axis=1, keepdims=True) / 128).all()
    assert (found - filters).sum(axis=1).std() < (nearest - filters).sum(axis=1).std() / 10
