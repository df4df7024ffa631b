"""AlexNet as torchvision has it, and as it was published in 2012."""

from torch import Tensor, nn
from torch.nn import functional

from medtl_gui.learning.network import Network

# torchvision's names, which the 2012 network shares here.
LAYER_MODULES = {
    "CL1": "features.0",
    "CL2": "features.3",
    "CL3": "features.6",
    "CL4": "features.8",
    "CL5": "features.10",
    "FCL6": "classifier.1",
    "FCL7": "classifier.4",
}


class AlexNet(Network):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.convolutions = self._convolutions()
        self.connected = nn.Linear(9216, 4096), nn.Linear(4096, 4096)
        features = dict(zip(("0", "3", "6", "8", "10"), self.convolutions, strict=True))
        classifier = dict(zip(("1", "4"), self.connected, strict=True))
        self.body = nn.ModuleDict(
            {"features": nn.ModuleDict(features), "classifier": nn.ModuleDict(classifier)}
        )
        self.head = nn.Linear(4096, classes)
        for name, parameter in self.named_parameters():  # as AlexNet itself started
            if name.endswith("weight"):
                nn.init.normal_(parameter, std=0.01)
            else:
                nn.init.zeros_(parameter)

    def _convolutions(self) -> tuple[nn.Conv2d, ...]:
        return (
            nn.Conv2d(3, 64, 11, stride=4, padding=2),
            nn.Conv2d(64, 192, 5, padding=2),
            nn.Conv2d(192, 384, 3, padding=1),
            nn.Conv2d(384, 256, 3, padding=1),
            nn.Conv2d(256, 256, 3, padding=1),
        )

    def _early_pool(self, values: Tensor) -> Tensor:
        # Pooling and ReLU commute, and this order leaves ReLU a quarter of the values.
        return functional.max_pool2d(values, 3, 2).relu_()

    def _last_pool(self, values: Tensor) -> Tensor:
        return functional.max_pool2d(values, 3, 2).relu_()

    def maps(self, pictures: Tensor) -> list[Tensor]:
        first, second, third, fourth, fifth = self.convolutions
        values = self._early_pool(second(self._early_pool(first(self.standardised(pictures)))))
        values = self._last_pool(fifth(fourth(third(values).relu_()).relu_()))
        return [values if values.shape[2:] == (6, 6) else functional.adaptive_avg_pool2d(values, 6)]

    def stages(self, maps: list[Tensor]) -> tuple[Tensor, Tensor]:
        sixth = self.connected[0](self._dropout(maps[0].flatten(1))).relu_()
        return sixth, self.connected[1](self._dropout(sixth)).relu_()

    def _dropout(self, values: Tensor) -> Tensor:
        return functional.dropout(values, 0.5, self.training)

    def layers(self) -> dict[str, list[str]]:
        modules = {name: f"body.{module}" for name, module in LAYER_MODULES.items()} | {"FCL8": "head"}
        return {name: [f"{module}.weight", f"{module}.bias"] for name, module in modules.items()}


class AlexNet2012(AlexNet):
    """Two filter groups, local response normalisation, and input in 0..255 less the mean."""

    mean = (123.68 / 255, 116.779 / 255, 103.939 / 255)
    deviation = (1 / 255, 1 / 255, 1 / 255)

    def _convolutions(self) -> tuple[nn.Conv2d, ...]:
        return (
            nn.Conv2d(3, 96, 11, stride=4),
            nn.Conv2d(96, 256, 5, padding=2, groups=2),
            nn.Conv2d(256, 384, 3, padding=1),
            nn.Conv2d(384, 384, 3, padding=1, groups=2),
            nn.Conv2d(384, 256, 3, padding=1, groups=2),
        )

    def _early_pool(self, values: Tensor) -> Tensor:
        return functional.max_pool2d(_response_normalised(values.relu_()), 3, 2)

    def _last_pool(self, values: Tensor) -> Tensor:
        return functional.max_pool2d(values, 3, 2, ceil_mode=True).relu_()  # 224 px then fits, like 227

    def stages(self, maps: list[Tensor]) -> tuple[Tensor, Tensor]:
        sixth = self.connected[0](maps[0].flatten(1)).relu_()
        return sixth, self._dropout(self.connected[1](self._dropout(sixth)).relu_())


def _response_normalised(values: Tensor) -> Tensor:
    """Size 5, alpha 1e-4, beta 0.75, k 1. A banded 1x1 convolution beats torch's 3D pooling severalfold."""
    channels = values.shape[1]
    band = values.new_full((channels, channels), 1e-4 / 5).triu(-2).tril(2)
    root = functional.conv2d(values * values, band[..., None, None], values.new_ones(channels)).rsqrt()
    return values * (root * root.sqrt())
