"""timm's backbones behind the Network interface."""

import re
import threading
from functools import partial
from typing import Any

import timm
from torch import Tensor, nn

from medtl_gui.learning.depthwise import quicken_depthwise
from medtl_gui.learning.network import Network

# Where a block starts, in every family. Keys between two starts belong to the earlier block.
_BLOCK = re.compile(
    r"(layer\d\.\d+|blocks(\.\d+){1,2}|stages\.\d\.blocks\.\d+|features\.denseblock\d\.denselayer\d+|conv_head)"
)
_passing = threading.local()  # the viewer and a scan may be inside one network at once


def _keep(name: str, _module: nn.Module, _inputs: object, output: Tensor) -> None:
    setattr(_passing, name, output)


class TimmNetwork(Network):
    body: Any

    def __init__(self, name: str, classes: int) -> None:
        super().__init__()
        self._transformer = name.startswith("vit")
        any_size = {"dynamic_img_size": True, "dynamic_img_pad": True} if self._transformer else {}
        self.body = timm.create_model(name, num_classes=0, **any_size)  # type: ignore[arg-type]
        quicken_depthwise(self.body)
        for role, stage in zip(("detail", "earlier"), self.body.feature_info[-3:-1], strict=True):
            self.body.get_submodule(stage["module"]).register_forward_hook(partial(_keep, role))
        self.head = nn.Linear(self.body.head_hidden_size, classes)
        nn.init.normal_(self.head.weight, std=0.01)
        nn.init.zeros_(self.head.bias)

    def maps(self, pictures: Tensor) -> list[Tensor]:
        last = self.body.forward_features(self.standardised(pictures))
        detail, earlier = map(vars(_passing).pop, ("detail", "earlier"))
        return [self._patches(each) if self._transformer else each for each in (detail, earlier, last)]

    def _patches(self, tokens: Tensor) -> Tensor:
        patches = tokens[:, self.body.num_prefix_tokens :].transpose(1, 2)
        return patches.unflatten(2, (round(patches.shape[2] ** 0.5), -1))

    def stages(self, maps: list[Tensor]) -> tuple[Tensor, Tensor]:
        earlier, last = maps[-2:]
        pooled = last.mean((2, 3)) if self._transformer else self.body.forward_head(last, pre_logits=True)
        return earlier.mean((2, 3)), pooled

    def layers(self) -> dict[str, list[str]]:
        layers: dict[str, list[str]] = {}
        name = "stem"
        for key in self.body.state_dict():
            if start := _BLOCK.match(key):
                name = start.group()
            layers.setdefault(name, []).append(f"body.{key}")
        return layers | {"head": ["head.weight", "head.bias"]}
