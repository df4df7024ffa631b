import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors import safe_open

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.imaging.opening import open_scan
from medtl_gui.imaging.preprocessing import Preparation
from medtl_gui.imaging.scan import Frame
from medtl_gui.learning.augmentation import as_batch
from medtl_gui.learning.backbones import untrained_network
from medtl_gui.learning.classifiers import TITLES, fit_classifiers
from medtl_gui.learning.inference import Readout, read_maps
from medtl_gui.learning.rows import Rows
from medtl_gui.models import model_file
from medtl_gui.models.answer import Answer
from medtl_gui.models.decision import Decision
from medtl_gui.models.familiarity import Familiarity
from medtl_gui.models.heat import silenced_heat
from medtl_gui.models.library import find_model, install_model, installed_models
from medtl_gui.models.model_file import load_model, save_model
from medtl_gui.studies.scores import Scores
from medtl_gui.studies.wording import verdict
from tests.training import rows_of


@pytest.fixture
def frame(drawn):
    with open_scan(next(drawn.glob("synthetic-brain-lesion/*.jpg"))) as scan:
        return scan.frame(0)


def test_the_saved_model_answers_as_the_run_did(drawn, drawn_model):
    model = load_model(drawn_model)
    for row in rows_of(drawn_model.parent / "predictions.csv")[::5]:
        with open_scan(drawn / row["file"]) as scan:
            answer = model.explain(scan.frame(0))
        assert answer.classes[answer.predicted] == row["prediction"]
        assert answer.probabilities == pytest.approx([float(row[f"p_{c}"]) for c in model.classes], abs=1e-3)
        assert (answer.heat.max(axis=(1, 2)) <= answer.probabilities + 1e-6).all()


def test_a_slice_is_the_same_input_however_it_is_stored(frame):
    stored = frame.pixels.astype(np.int16)
    others = [
        Frame(stored * 13 - 1024),
        Frame(4000 - stored * 7, inverted=True),
        Frame(np.dstack([frame.pixels] * 3)),
    ]
    for other in others:
        assert abs(Preparation(224).picture(other).astype(int) - Preparation(224).picture(frame)).max() <= 1


def test_blank_frames_and_noise_are_declined(drawn_model, frame):
    model, random = load_model(drawn_model), np.random.default_rng(0)
    assert model.explain(frame).label in model.classes
    for pixels in (
        np.zeros((90, 90)),
        np.full((90, 90, 3), (200, 90, 60)),
        random.integers(0, 256, (64, 64, 3)),
    ):
        assert model.explain(Frame(pixels.astype(np.uint8))).label == "unfamiliar"


def test_confidence_fades_between_the_usual_pictures_and_the_declined_ones():
    random = np.random.default_rng(0)
    train, validation, unseen = random.normal(size=(3, 2000, 30))
    familiarity = Familiarity.fit(train, validation, np.ones(2000, bool))
    sure = random.dirichlet([0.2] * 4, 2000)
    assert (familiarity.doubted(sure, unseen) == sure).all(axis=1).mean() == pytest.approx(0.95, abs=0.02)

    shifted = unseen + 1.1  # as another device's frames are: odd, and mostly short of the limit
    doubted = familiarity.doubted(sure, shifted)
    assert (familiarity.strangeness(shifted) < 1).mean() > 0.8
    assert (doubted.max(axis=1) >= 0.9).mean() < 0.05 < 0.25 < (sure.max(axis=1) >= 0.9).mean()
    for texture in (shifted, 1e6 * shifted, np.nan * shifted):
        doubted = familiarity.doubted(sure, texture)
        assert np.array_equal(doubted.argmax(axis=1), sure.argmax(axis=1))
        assert doubted.sum(axis=1) == pytest.approx(1)


def test_an_answer_says_when_its_probabilities_were_lowered_and_a_scan_keeps_that(drawn_model, frame):
    model = load_model(drawn_model)
    picture, familiarity = model.picture(frame), model.familiarity
    texture = Readout.of(part.detach() for part in model.readout(as_batch(picture[None]))).texture
    distance, scores = (
        float(familiarity.strangeness(texture)[0]) * familiarity.limit,
        Scores.empty(3, model.classes),
    )
    for index, strangeness in enumerate((0.5, 0.95, 1.1)):
        wary = replace(model, familiarity=replace(familiarity, limit=distance / strangeness))
        scores.record(index, wary.answer([picture])[0], (0, 0, 0))
    usual, unusual, declined = map(scores.answer, range(3))
    assert unusual.probabilities.max() < usual.probabilities.max()
    assert ["(unusual image)" in verdict(each)[0] for each in (usual, unusual, declined)] == [
        False,
        True,
        False,
    ]


def test_a_model_holds_no_patient_id_or_path(drawn, drawn_model):
    with safe_open(drawn_model, "pt") as file:
        text = json.dumps(json.loads(file.metadata()["medtl"]))
    for row in rows_of(drawn / "labels.csv"):
        assert row["patient"] not in text
    assert "/" not in text


@pytest.mark.parametrize("damage", ["empty", "truncated", "one byte", "text", "swapped class"])
def test_a_damaged_model_is_named(drawn_model, tmp_path, damage):
    content = drawn_model.read_bytes()
    middle = len(content) // 2
    (tmp_path / "bad.medtl").write_bytes(
        {
            "empty": b"",
            "truncated": content[:middle],
            "one byte": content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :],
            "text": b"not a model, only some words",
            "swapped class": content.replace(b"brain, clear", b"brain, clean"),
        }[damage]
    )
    with pytest.raises(MedTLError, match=r"bad\.medtl is damaged"):
        load_model(tmp_path / "bad.medtl")


def test_a_model_from_a_later_release_asks_for_an_update(drawn_model, tmp_path, monkeypatch):
    model = load_model(drawn_model)
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT", model_file.FORMAT + 1)
        save_model(model, tmp_path / "later.medtl")
    with pytest.raises(MedTLError, match="newer MedTL"):
        load_model(tmp_path / "later.medtl")


def test_installing_twice_keeps_both(drawn_model):
    first, second = install_model(drawn_model), install_model(drawn_model)
    assert {model.path for model in installed_models() if not model.starter} == {first, second}
    assert find_model(second.stem) == second != first


@pytest.fixture(scope="module")
def marked():
    """Maps in which class 1 has a mark in a few channels, and their fused features."""
    torch.manual_seed(0)
    network = untrained_network("resnet18", 2).eval()
    maps, labels = [torch.rand(120, 256, 14, 14), torch.rand(120, 512, 7, 7)], np.arange(120) % 2
    maps[1][1::2, :60, 1, 5] += 6
    with torch.no_grad():
        return network, maps, Rows(read_maps(network, maps, True).fused, labels)


@pytest.mark.parametrize("name", TITLES)
def test_the_heat_explains_the_classifier_and_survives_saving(marked, name, drawn_model, tmp_path):
    network, maps, rows = marked
    train, validation = (
        Rows(rows.features[part], rows.labels[part]) for part in (slice(90), slice(90, None))
    )
    fitted = fit_classifiers([name], train, validation, class_weighting=True, seed=0, progress=Progress())
    decision = Decision(classifier=fitted[name].classifier, columns=np.arange(768))
    model = load_model(drawn_model)
    card = model.card.model_copy(update={"classes": ("a", "b"), "training_counts": ()})
    save_model(replace(model, card=card, network=network, decision=decision), tmp_path / "m.medtl")
    loaded = load_model(tmp_path / "m.medtl").decision
    one = [each[-1:] for each in maps]
    with torch.no_grad():
        readout = read_maps(network, one, True)
        probabilities = loaded.probabilities(readout)[0]
        heat = silenced_heat(network, loaded, one)  # the head is untrained: it knows no mark
    assert (probabilities == decision.probabilities(readout)[0]).all()
    assert Answer(("a", "b"), probabilities, 1, False, heat).peak() == pytest.approx(
        (5.5 / 7, 1.5 / 7), abs=0.03
    )
