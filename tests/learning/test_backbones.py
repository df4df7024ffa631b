from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import torchvision
from torch.nn import functional

from medtl_gui.base.errors import MedTLError
from medtl_gui.learning.alexnet import _response_normalised
from medtl_gui.learning.backbones import (
    check_transfer,
    network_outline,
    transferred_network,
    untrained_network,
)
from medtl_gui.learning.catalogue import BACKBONES, backbone_key
from medtl_gui.learning.weights import Weights, read_weights


@pytest.mark.parametrize(
    ("classes", "weights", "biases"), [(1000, 60_954_656, 10_568), (2, 56_866_848, 9_570)]
)
def test_alexnet_2012_has_the_papers_parameter_counts(classes, weights, biases):
    sizes = {key: p.numel() for key, p in network_outline("alexnet-2012", classes).named_parameters()}
    assert sum(size for key, size in sizes.items() if key.endswith("weight")) == weights
    assert sum(size for key, size in sizes.items() if key.endswith("bias")) == biases


def test_alexnet_computes_what_torchvisions_does(tmp_path):
    torch.manual_seed(0)
    theirs = torchvision.models.alexnet().eval()
    torch.save(theirs.state_dict(), tmp_path / "alexnet.pth")
    ours = transferred_network("alexnet", 1000, "E", read_weights(tmp_path / "alexnet.pth")).eval()
    ours.head.load_state_dict(theirs.classifier[6].state_dict())
    pictures = torch.rand(2, 3, 224, 224)
    normalised = torchvision.transforms.functional.normalize(
        pictures, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    )
    torch.testing.assert_close(ours(pictures), theirs(normalised), atol=1e-6, rtol=1e-4)


def test_alexnet_2012_computes_what_onnx_runtime_does_on_the_zoos_graph(tmp_path):
    model = onnx.load(next(Path(onnx.__file__).parent.rglob("light_bvlc_alexnet.onnx")))
    graph, random = model.graph, np.random.default_rng(0)
    shapes = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    filled = {}
    for node in [node for node in graph.node if node.op_type == "ConstantOfShape"]:
        name, shape = node.output[0], shapes[node.input[0]]
        filled[name] = random.standard_normal(shape, np.float32) / np.float32(np.prod(shape[1:]) ** 0.5)
        graph.initializer.append(onnx.numpy_helper.from_array(filled[name], name))
        graph.node.remove(node)
    model.ir_version = 4  # from which an initialiser need not be an input
    onnx.save(model, tmp_path / "zoo.onnx")
    rgb = random.integers(0, 256, (1, 3, 224, 224)).astype(np.float32)
    bgr = rgb[:, ::-1] - np.float32([103.939, 116.779, 123.68])[:, None, None]
    expected = onnxruntime.InferenceSession(tmp_path / "zoo.onnx").run(None, {"data_0": bgr})[0]

    ours = transferred_network("alexnet-2012", 1000, "E", read_weights(tmp_path / "zoo.onnx")).eval()
    ours.head.load_state_dict(
        {"weight": torch.tensor(filled["fc8_w_0"]), "bias": torch.tensor(filled["fc8_b_0"])}
    )
    with torch.no_grad():
        found = ours(torch.tensor(rgb) / 255).softmax(1).numpy()
    assert expected.max() > 20 * np.median(expected)  # far from uniform, so agreement means something
    np.testing.assert_allclose(found, expected, rtol=2e-3, atol=1e-9)


def test_response_normalisation_matches_torch():
    values = torch.rand(2, 12, 5, 5) * 300
    torch.testing.assert_close(_response_normalised(values), functional.local_response_norm(values, 5))


@pytest.mark.parametrize("backbone", BACKBONES)
def test_every_backbone_takes_grey_and_colour_and_lists_all_its_layers(backbone):
    network = untrained_network(backbone, 3).eval()
    grey = torch.rand(2, 1, 96, 96)
    with torch.no_grad():
        maps = network.maps(grey)
        assert [stage.ndim for stage in network.stages(maps)] == [2, 2]
        assert all(each.ndim == 4 for each in maps)
        torch.testing.assert_close(network(grey), network(grey.repeat(1, 3, 1, 1)))
    assert sorted(key for keys in network.layers().values() for key in keys) == sorted(network.state_dict())
    assert [len(network.replaced_layers(setting)) for setting in "EDCBA"] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(("setting", "kept"), [("A", 3), ("B", 4), ("C", 5), ("D", 6), ("E", 7)])
def test_a_setting_transfers_exactly_the_layers_before_its_cut(setting, kept):
    shapes = network_outline("alexnet", 2).state_dict()
    weights = Weights(
        Path("ones"), {key: torch.ones(()).expand(value.shape) for key, value in shapes.items()}
    )
    network = transferred_network("alexnet", 2, setting, weights)
    state = network.state_dict()
    transferred = [bool(state[keys[0]].eq(1).all()) for keys in network.layers().values()]
    assert transferred == [True] * kept + [False] * (8 - kept)


def test_missing_layers_are_named_with_a_way_on(alexnet_weights):
    weights, outline = read_weights(alexnet_weights), network_outline("alexnet", 2)
    check_transfer(outline, "alexnet", "ABC", weights)
    with pytest.raises(MedTLError, match=r"lacks FCL6 and FCL7, which settings D and E .* setting=ABC"):
        check_transfer(outline, "alexnet", "ABCDE", weights)
    with pytest.raises(MedTLError, match=r"lacks FCL6, which setting D .* setting=C"):
        transferred_network("alexnet", 2, "D", weights)


def test_another_networks_weights_are_refused(seeded_weights):
    with pytest.raises(MedTLError, match="does not hold MobileNetV3 weights"):
        transferred_network("mobilenetv3", 2, "E", read_weights(seeded_weights))


def test_a_weights_file_cannot_run_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save({"features.0.weight": Trap()}, tmp_path / "trap.pth")
    with pytest.raises(MedTLError, match=r"trap\.pth is damaged"):
        read_weights(tmp_path / "trap.pth")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["efficientnet_b0", "EfficientNet-B0", "efficientnet_b0.ra_in1k"])
def test_a_backbone_goes_by_any_of_its_names(name):
    assert backbone_key(name) == "efficientnet-b0"
