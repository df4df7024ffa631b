"""A trained model: all that is needed to answer for a frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from medtl_gui.base.errors import MedTLError
from medtl_gui.imaging.preprocessing import network_picture
from medtl_gui.imaging.scan import Frame
from medtl_gui.learning.augmentation import as_batch
from medtl_gui.learning.compute import Compute
from medtl_gui.learning.inference import Readout, read_maps
from medtl_gui.learning.network import Network
from medtl_gui.models.answer import Answer
from medtl_gui.models.card import Card
from medtl_gui.models.decision import Decision
from medtl_gui.models.familiarity import Familiarity
from medtl_gui.models.heat import heat_maps

BATCH = Compute().reading_batch  # pictures that are best answered together


@dataclass(frozen=True)
class Model:
    card: Card
    network: Network  # on the CPU, in evaluation mode
    decision: Decision
    familiarity: Familiarity
    seen: np.ndarray  # fingerprints of the images that it learned from
    name: str = ""
    identity: str = ""  # of the file that it was opened from
    extras: Mapping[str, Any] = field(default_factory=dict)  # optional arrays and JSON values

    @property
    def classes(self) -> tuple[str, ...]:
        return self.card.classes

    @property
    def question(self) -> str:
        return self.card.question

    @property
    def synthetic(self) -> bool:
        return self.card.synthetic

    def picture(self, frame: Frame) -> np.ndarray:
        return network_picture(frame, self.card.image_size, self.card.enhancement)

    def explain(self, frame: Frame) -> Answer:
        return self.answer([self.picture(frame)], with_heat=True)[0]

    @torch.inference_mode()
    def answer(self, pictures: Sequence[np.ndarray], with_heat: bool = False) -> list[Answer]:
        batch = np.stack(np.broadcast_arrays(*pictures))
        maps = self.network.maps(as_batch(batch))
        readout = read_maps(self.network, maps, self.decision.classifier is not None)
        return [
            Answer(
                self.classes,
                probabilities,
                int(predicted),
                bool(declined),
                heat_maps(self.network, self.decision, [each[row, None] for each in maps], probabilities)
                if with_heat
                else None,
            )
            for row, (probabilities, predicted, declined) in enumerate(self._judge(batch, readout))
        ]

    def _judge(self, batch: np.ndarray, readout: Readout) -> zip:
        probabilities = self.decision.probabilities(readout)
        if not np.isfinite(probabilities).all():
            raise MedTLError(f"The model {self.name} is damaged: its answers are not numbers.")
        declined = self.familiarity.declines(batch, readout.texture)
        return zip(probabilities, self.decision.call(probabilities), declined, strict=True)
