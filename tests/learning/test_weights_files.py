import random
import zipfile
from collections import OrderedDict

import pytest
import torch

from medtl_gui.base.errors import MedTLError
from medtl_gui.learning.weights import read_weights


class Call:
    """Is saved as a call of the function."""

    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def table():
    layers = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4)).state_dict()
    layers["tied"], layers["parameter"] = layers["0.bias"], torch.nn.Parameter(torch.ones(2).half())
    return layers


@pytest.fixture(params=[True, False], ids=["zip", "legacy"])
def save(request, tmp_path):
    def save(content):
        torch.save(content, tmp_path / "w.pth", _use_new_zipfile_serialization=request.param)
        return tmp_path / "w.pth"

    return save


@pytest.mark.parametrize("kind", [dict, lambda layers: layers])
def test_a_table_of_tensors_is_read(save, kind):
    layers = kind(table())
    read = read_weights(save(layers)).tensors
    assert len(read) == len(layers) and all(torch.equal(read[f"body.{k}"], layers[k]) for k in layers)


def nested(levels, copies):
    item = ("a",)
    for _ in range(levels):
        item = (item,) * copies
    return item


@pytest.mark.parametrize(
    "content",
    [
        Call(print, "ran"),
        Call(bytearray, 10**9),
        Call(torch.Tensor, 10**9),
        torch.zeros(1).expand(60_000, 60_000),
        Call(OrderedDict, torch.zeros(1).expand(10**8, 0)),
        Call(OrderedDict, torch.zeros(400, 2)),
        nested(8, 10),  # a hundred million items, to whatever walks it
        nested(100, 1),
    ],
    ids=range(8),
)
def test_a_small_file_that_would_cost_much_never_reaches_torch(save, monkeypatch, content):
    path, loads = save({"a": content}), []
    monkeypatch.setattr(torch, "load", lambda *arguments, **_: loads.append(arguments))
    with pytest.raises(MedTLError, match=r"w\.pth is damaged"):
        read_weights(path)
    assert not loads


def test_an_archive_that_would_swell_is_refused(tmp_path):
    torch.save({"a": torch.zeros(1000, 1000)}, tmp_path / "plain.pth")
    packed = zipfile.ZipFile(tmp_path / "w.pth", "w", zipfile.ZIP_DEFLATED)
    with zipfile.ZipFile(tmp_path / "plain.pth") as plain, packed:
        for name in plain.namelist():
            packed.writestr(name, plain.read(name))
    with pytest.raises(MedTLError, match="damaged"):
        read_weights(tmp_path / "w.pth")


def test_weights_that_are_not_numbers_are_refused(save):
    with pytest.raises(MedTLError, match="damaged"):
        read_weights(save({"a": torch.tensor([torch.nan])}))


@pytest.mark.filterwarnings("ignore")
def test_a_mutated_file_is_read_or_refused(save):
    path, dice = save(table()), random.Random(0)
    content = path.read_bytes()
    for _ in range(300):
        mutant = bytearray(content)
        for _ in range(dice.randint(1, 3)):
            mutant[dice.randrange(len(mutant))] = dice.randrange(256)
        path.write_bytes(mutant)
        try:
            assert all(tensor.numel() < 10**4 for tensor in read_weights(path).tensors.values())
        except MedTLError as error:
            assert "w.pth is damaged" in str(error)
