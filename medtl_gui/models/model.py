"""A trained model: all that is needed to answer for a frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from medtl_gui.base.errors import MedTLError
from medtl_gui.imaging.preprocessing import network_picture
from medtl_gui.imaging.scan import Frame
from medtl_gui.learning.augmentation import as_batch
from medtl_gui.learning.compute import Compute
from medtl_gui.learning.inference import Readout, read_maps, readout_parts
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
        step, answers = self.card.most_at_once, []
        for start in range(0, len(pictures), step):
            batch = np.stack(np.broadcast_arrays(*pictures[start : start + step]))
            maps = self.network.maps(as_batch(batch))
            judged = self.judge(batch, read_maps(self.network, maps, self.decision.classifier is not None))
            for row, answer in enumerate(judged):
                own = [each[row, None] for each in maps]
                heat = (
                    heat_maps(self.network, self.decision, own, answer.probabilities) if with_heat else None
                )
                answers.append(replace(answer, heat=heat))
        return answers

    def readout(self, batch: Tensor) -> tuple[Tensor, ...]:
        """A Readout's parts: all that the network is asked, in a form that can be traced."""
        return readout_parts(self.network, self.network.maps(batch), self.decision.classifier is not None)

    def judge(self, pictures: np.ndarray, readout: Readout) -> list[Answer]:
        probabilities = self.decision.probabilities(readout)
        if not np.isfinite(probabilities).all():
            raise MedTLError(f"The model {self.name} is damaged: its answers are not numbers.")
        calls, declined = (
            self.decision.call(probabilities),
            self.familiarity.declines(pictures, readout.texture),
        )
        return [
            Answer(self.classes, own, int(call), bool(unfamiliar))
            for own, call, unfamiliar in zip(probabilities, calls, declined, strict=True)
        ]
