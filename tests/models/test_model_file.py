import copy
import math
import random
import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch

from medtl_gui.base.errors import MedTLError
from medtl_gui.imaging.scan import Frame
from medtl_gui.models import model_file
from medtl_gui.models.card import MOST_FILE_BYTES, Figure, read_card, read_header
from medtl_gui.models.card_text import card_text
from medtl_gui.models.decision import Decision
from medtl_gui.models.model_file import load_model, save_model
from tests.models.made_models import forge, made_model, parts_of, saved

FRAME = Frame(np.random.default_rng(0).integers(0, 256, (70, 90), np.uint8))
CLASSIFIERS = (None, "logistic", "cubic-svm", "weighted-knn", "bagged-trees")


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder, figures = tmp_path_factory.mktemp("sound"), [Figure(name="Accuracy", value=0.9, low=0.8, high=1)]
    return {name: parts_of(saved(folder / f"{name}.medtl", name, figures=figures)) for name in CLASSIFIERS}


def test_the_card_and_identity_need_no_torch_and_survive_renaming(tmp_path):
    path = saved(tmp_path / "a.medtl", credit="Ours", weaknesses=["Few ulcers"], training_counts=[3, 4])
    model, moved = load_model(path), path.rename(tmp_path / "b.medtl")
    program = (
        "import sys, pathlib; from medtl_gui.models.card import *; path = pathlib.Path(sys.argv[1]);"
        "print(read_header(path).identity, read_card(path).credit, 'torch' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, moved], text=True)
    assert printed.split() == [model.identity, "Ours", "False"]
    assert read_card(moved) == model.card
    assert (model.card.grey, model.card.colour, model.card.training_counts) == (True, False, (3, 4))


def test_one_changed_weight_changes_the_identity(tmp_path, sound):
    description, tensors = sound[None]
    changed = tensors | {"network/head.bias": tensors["network/head.bias"] + 1}
    paths = forge(tmp_path / "a", description, tensors), forge(tmp_path / "b", description, changed)
    assert read_header(paths[0]).identity != read_header(paths[1]).identity


def test_weights_are_halved_only_where_nothing_is_lost(tmp_path):
    model = made_model()
    network = copy.deepcopy(model.network)
    network.head.bias.data += 0.1
    save_model(replace(model, network=network), tmp_path / "m.medtl")
    stored = parts_of(tmp_path / "m.medtl")[1]
    assert (stored["network/head.weight"].dtype, stored["network/head.bias"].dtype) == (
        torch.half,
        torch.float,
    )
    loaded = load_model(tmp_path / "m.medtl").network.state_dict()
    for key, tensor in network.state_dict().items():
        assert loaded[key].dtype == tensor.dtype and torch.equal(loaded[key], tensor)


def test_new_fields_and_extras_are_stored_and_absent_ones_take_defaults(tmp_path, monkeypatch):
    @dataclass(frozen=True)
    class Later(Decision):
        leanings: np.ndarray | None = None
        margins: tuple[float, ...] = (1.0,)

    old = saved(tmp_path / "old.medtl")
    monkeypatch.setattr(model_file, "Decision", Later)
    extras = {"scales": np.arange(3, dtype=np.int8), "note": {"a": [1]}}
    later = Later(temperature=np.float32(2), leanings=np.ones(2), margins=(2.0, 3.0))
    save_model(replace(made_model(), decision=later, extras=extras), tmp_path / "new.medtl")
    new = load_model(tmp_path / "new.medtl")
    assert (new.decision.temperature, new.decision.margins, list(new.decision.leanings)) == (
        2,
        (2, 3),
        [1, 1],
    )
    assert (list(new.extras["scales"]), new.extras["note"]) == ([0, 1, 2], {"a": [1]})
    assert load_model(old).decision == Later(positive=1)


def test_a_format_1_card_knows_grey_from_colour_and_its_classifier_opens(tmp_path, sound):
    description, tensors = copy.deepcopy(sound["logistic"][0]), dict(sound["logistic"][1])
    expected = load_model(forge(tmp_path / "new.medtl", description, tensors)).explain(FRAME)
    del description["card"]["grey"], description["card"]["colour"], description["extras"]
    tensors["columns"] = tensors.pop("decision/columns")
    old = forge(tmp_path / "old.medtl", description | {"format": 1}, tensors)
    assert (read_card(old).grey, read_card(old).colour) == (True, False)
    assert (load_model(old).explain(FRAME).probabilities == expected.probabilities).all()


def test_a_card_carries_no_path_host_or_terminal_command(tmp_path, sound):
    description, tensors = copy.deepcopy(sound[None][0]), sound[None][1]
    description["card"]["recipe"] = {"scheduler": "tcp://elsewhere", "weights": "/a/b", "epochs": 3}
    description["card"]["question"] = "Why?\x1b[2J"
    card = read_card(forge(tmp_path / "m.medtl", description, tensors))
    assert (card.recipe, card.question) == ({"epochs": 3}, "Why?\ufffd[2J")


def test_only_an_area_under_a_curve_is_no_percentage():
    figures = [
        Figure(name=name, value=0.9) for name in ("Area under the ROC curve", "Sensitivity for GLAUCOMA")
    ]
    text = card_text("m", made_model(figures=figures).card, "")
    assert "curve: 0.900" in text and "GLAUCOMA: 90.0%" in text


def chain(nodes):
    """One tree, each of whose splits has a leaf on the left."""
    children = torch.full((nodes, 2), -1)
    children[:-1:2] = torch.arange(1, nodes).view(-1, 2)
    return {
        "classifier/roots": torch.tensor([0]),
        "classifier/children": children,
        "classifier/columns": torch.zeros(nodes, dtype=torch.int64),
        "classifier/thresholds": torch.zeros(nodes),
        "classifier/shares": torch.ones(nodes, 2),
    }


@pytest.mark.parametrize(
    ("classifier", "values", "arrays"),
    [
        (None, {"card": {"image_size": 50_000}}, {}),
        (None, {"card": {"crop": "maybe"}}, {}),
        (None, {"card": {"backbone": "hf-hub:someone/network"}}, {}),
        (None, {"card": {"backbone": "alexnet"}}, {}),
        (None, {"card": {"classes": ["a", "a"]}}, {}),
        (None, {"card": {"classes": ["normal", "unfamiliar"]}}, {}),
        (None, {"card": {"classes": ["normal", " "]}}, {}),
        (None, {"card": {"question": "?" * 100_000}}, {}),
        (None, {"card": {"question": "\ud800"}}, {}),
        (None, {"card": {"recipe": {"a": "b" * 3_000_000}}}, {}),
        (None, {"card": {"training_counts": [1]}}, {}),
        (None, {"decision": {"temperature": -1}}, {}),  # it would swap every answer
        (None, {"decision": {"temperature": 10**400}}, {}),
        (None, {"decision": {"positive": -1}}, {}),
        (None, {"decision": {"threshold": math.nan}}, {}),
        (None, {"familiarity": {"limit": math.nan}}, {}),
        (None, {}, {"network/head.bias": torch.tensor([0, math.nan])}),
        (None, {}, {"network/body.bn1.running_var": -torch.ones(16)}),
        (None, {}, {"familiarity/centre": torch.zeros(5)}),
        (None, {}, {"familiarity/centre": torch.zeros(2000, 2000, 1, 1, dtype=torch.uint8)}),
        (None, {}, {"familiarity/whitening": torch.zeros(1, 1 << 20)}),
        (None, {}, {"seen": torch.zeros(1, 64)}),
        ("logistic", {}, {"decision/columns": torch.arange(12) + 10**6}),
        ("logistic", {}, {"decision/columns": torch.arange(12) - 5}),
        ("logistic", {}, {"classifier/taught": torch.tensor([1, 0, 1])}),
        ("logistic", {}, {"classifier/mean": torch.full((12,), 1e300, dtype=torch.float64)}),
        ("logistic", {}, {"classifier/offsets": torch.full((2,), 3e38)}),  # only its heat overflows
        ("bagged-trees", {}, chain(3) | {"classifier/children": torch.tensor([[1, 2], [0, 2], [-1, -1]])}),
        ("bagged-trees", {}, chain(20_001)),
    ],
)
def test_a_forged_model_is_refused_on_opening(tmp_path, sound, classifier, values, arrays):
    description, tensors = sound[classifier]
    description = description | {part: description[part] | values[part] for part in values}
    with pytest.raises(MedTLError, match=r"forged\.medtl is damaged"):
        load_model(forge(tmp_path / "forged.medtl", description, tensors | arrays))


def test_a_short_chain_of_splits_is_a_sound_tree(tmp_path, sound):
    description, tensors = sound["bagged-trees"]
    model = load_model(forge(tmp_path / "m.medtl", description, tensors | chain(201)))
    assert model.explain(FRAME).probabilities == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize(
    "header",
    [b"[" * 500_000, b"[]", b"null", b'{"__metadata__": {"medtl": 7}}', b'{"__metadata__": {"medtl": "[]"}}'],
    ids=range(5),
)
def test_a_header_that_is_no_card_is_refused(tmp_path, header):
    (tmp_path / "m.medtl").write_bytes(len(header).to_bytes(8, "little") + header)
    with pytest.raises(MedTLError, match="damaged"):
        read_card(tmp_path / "m.medtl")


def test_an_oversized_file_is_refused_unread(tmp_path):
    with (tmp_path / "m.medtl").open("wb") as file:
        file.truncate(MOST_FILE_BYTES + 1)
    with pytest.raises(MedTLError, match="over 4 GB"):
        load_model(tmp_path / "m.medtl")


ODD = [
    None,
    True,
    0,
    -1,
    1,
    2,
    10**30,
    1e-320,
    0.5,
    math.inf,
    math.nan,
    "",
    "a",
    "logistic",
    [],
    [[]],
    [1, 2],
    {},
]


def mutate_values(node, dice):
    key = dice.choice(list(node) if isinstance(node, dict) else range(len(node)))
    if isinstance(node[key], dict | list) and node[key] and dice.random() < 0.85:
        mutate_values(node[key], dice)
    elif dice.random() < 0.2:
        del node[key]
    else:
        node[key] = copy.deepcopy(dice.choice(ODD))


def mutate_arrays(tensors, dice):
    key = dice.choice(sorted(key for key in tensors if not key.startswith("network/body")))
    tensor = tensors.pop(key).clone()
    match dice.randrange(6):
        case 0:
            kinds = [torch.bool, torch.uint8, torch.int8, torch.int64, torch.half, torch.double]
            tensors[key] = tensor.to(dice.choice(kinds))
        case 1:
            tensors[key] = dice.choice(
                [tensor[:0], tensor[:1], tensor[1:], tensor[None], tensor[0], tensor.t()]
            )
        case 2 | 3 | 4:
            odd = torch.tensor(dice.choice([0, -1, 1, 2, 1e-38, 1e4, 3e38, -3e38, math.nan]))
            tensor.view(-1)[dice.choice([slice(None), dice.randrange(tensor.numel())])] = odd.to(tensor.dtype)
            tensors[key] = tensor


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(30))
def test_a_mutated_model_answers_soundly_or_is_refused(tmp_path, sound, seed):
    dice = random.Random(seed)
    description, tensors = sound[dice.choice(CLASSIFIERS)]
    description, tensors = copy.deepcopy(description), dict(tensors)
    mutate_values(description, dice) if seed % 2 else mutate_arrays(tensors, dice)
    path = forge(tmp_path / "m.medtl", description, tensors)
    try:
        header = read_header(path)
        card_text("m", header.card, header.identity)
        answer = load_model(path).explain(FRAME)
    except MedTLError as error:
        assert "damaged" in str(error) or "newer" in str(error)
    else:
        assert answer.probabilities.sum() == pytest.approx(1) and answer.probabilities.min() >= 0
        assert answer.classes[answer.predicted] and np.isfinite(answer.heat).all()
    path.unlink()
