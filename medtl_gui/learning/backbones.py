"""Builds a network, and transfers pretrained layers into it."""

from collections.abc import Mapping

import torch
from torch import Tensor

from medtl_gui.base.errors import MedTLError
from medtl_gui.learning.alexnet import AlexNet, AlexNet2012
from medtl_gui.learning.catalogue import BACKBONES
from medtl_gui.learning.network import Network
from medtl_gui.learning.weights import Weights


class MissingLayers(MedTLError):
    def __init__(self, message: str, usable_setting: str) -> None:
        super().__init__(message)
        self.usable_setting = usable_setting


def untrained_network(backbone: str, classes: int) -> Network:
    if timm_name := BACKBONES[backbone].timm_name:
        from medtl_gui.learning.timm_network import TimmNetwork  # timm takes seconds to import

        return TimmNetwork(timm_name, classes)
    return AlexNet2012(classes) if backbone == "alexnet-2012" else AlexNet(classes)


def network_outline(backbone: str, classes: int) -> Network:
    """Names and shapes only: it takes no memory, and no random numbers from a training under way."""
    with torch.device("meta"):
        return untrained_network(backbone, classes)


def transferred_network(backbone: str, classes: int, setting: str, weights: Weights) -> Network:
    """Pretrained up to the layers that the setting replaces, which start from random values."""
    network = untrained_network(backbone, classes)
    check_transfer(network, backbone, setting, weights)
    state = {key: weights.tensors[key] for keys in _transferred(network, setting).values() for key in keys}
    network.load_state_dict(state, strict=False)
    return network


def usable_settings(network: Network, weights: Weights) -> str:
    return "".join(setting for setting in "ABCDE" if not _lacking(network, setting, weights.tensors))


def check_transfer(network: Network, backbone: str, settings: str, weights: Weights) -> None:
    usable, title = usable_settings(network, weights), BACKBONES[backbone].title
    unusable = [setting for setting in settings if setting not in usable]
    if not unusable:
        return
    if not usable:
        raise MedTLError(
            f"{weights.path} does not hold {title} weights. Choose the backbone that it was made for, "
            "or leave the weights file out to download the right one."
        )
    lacking = _lacking(network, unusable[-1], weights.tensors)
    which = f"setting {unusable[0]} transfers" if len(unusable) == 1 else "settings {} transfer"
    way_on = "".join(setting for setting in settings if setting in usable) or usable[-1]
    raise MissingLayers(
        f"{weights.path} lacks {' and '.join(lacking)}, which {which.format(' and '.join(unusable))}. "
        f"Use setting={way_on} with this file, or choose a complete {title} weights file.",
        way_on,
    )


def _transferred(network: Network, setting: str) -> dict[str, list[str]]:
    replaced = network.replaced_layers(setting)
    return {
        name: [key for key in keys if not key.endswith("num_batches_tracked")]
        for name, keys in network.layers().items()
        if name not in replaced
    }


def _lacking(network: Network, setting: str, tensors: Mapping[str, Tensor]) -> list[str]:
    wanted = network.state_dict()
    return [
        name
        for name, keys in _transferred(network, setting).items()
        if any(key not in tensors or tensors[key].shape != wanted[key].shape for key in keys)
    ]
