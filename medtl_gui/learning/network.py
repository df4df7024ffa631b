"""The one interface behind which every backbone stands."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

SETTINGS = "EDCBA"  # each replaces one more layer, counted back from the head


class Network(nn.Module, ABC):
    """Pictures (n, 1 or 3, size, size) in 0..1 become maps, then two feature stages, then class scores."""

    body: nn.Module  # its keys are those of the published weight files
    head: nn.Linear
    mean = (0.485, 0.456, 0.406)
    deviation = (0.229, 0.224, 0.225)

    @abstractmethod
    def maps(self, pictures: Tensor) -> list[Tensor]:
        """Activations that still have a position, the finest first, each (n, channels, rows, columns)."""

    @abstractmethod
    def stages(self, maps: list[Tensor]) -> tuple[Tensor, Tensor]:
        """The last two stages as vectors: AlexNet's FC6 and FC7. They use only the last two maps."""

    @abstractmethod
    def layers(self) -> dict[str, list[str]]:
        """From input to head, each layer's name and its keys in `state_dict`."""

    def forward(self, pictures: Tensor) -> Tensor:
        return self.scores(self.maps(pictures))

    def scores(self, maps: list[Tensor]) -> Tensor:
        return self.head(self.stages(maps)[1])

    def replaced_layers(self, setting: str) -> list[str]:
        return list(self.layers())[-1 - SETTINGS.index(setting) :]

    def standardised(self, pictures: Tensor) -> Tensor:
        """Three channels, scaled as the pretrained weights expect."""
        mean, deviation = (  # filled in on the device, as a recorded step cannot copy from the host
            torch.cat([pictures.new_full((1, 1, 1, 1), value) for value in values], 1)
            for values in (self.mean, self.deviation)
        )
        scaled = torch.addcmul(-mean / deviation, pictures, 1 / deviation)
        return scaled.contiguous(memory_format=torch.channels_last)
