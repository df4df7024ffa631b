"""A trained model: all that is needed to answer for a frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from medtl_gui.base.errors import MedTLError
from medtl_gui.imaging.preprocessing import Preparation, anatomy_box
from medtl_gui.imaging.scan import Frame
from medtl_gui.learning.augmentation import as_batch
from medtl_gui.learning.catalogue import BACKBONES
from medtl_gui.learning.compute import Compute
from medtl_gui.learning.inference import Readout, read_maps, readout_parts
from medtl_gui.learning.network import Network
from medtl_gui.models.answer import Answer
from medtl_gui.models.card import Card
from medtl_gui.models.decision import Decision
from medtl_gui.models.familiarity import Familiarity
from medtl_gui.models.heat import sensitive_heat, silenced_heat, viewed_maps, within_box

BATCH = Compute().reading_batch  # pictures that are best answered together
_NOTABLE_DOUBT = 0.1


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

    @property
    def preparation(self) -> Preparation:
        return Preparation(self.card.image_size, self.card.enhancement, self.card.crop)

    def picture(self, frame: Frame) -> np.ndarray:
        return self.preparation.picture(frame)

    def explain(self, frame: Frame, picture: np.ndarray | None = None) -> Answer:
        """With heat, which never exceeds its class's probability. Pass the frame's picture if it is made."""
        picture = self.picture(frame) if picture is None else picture
        network, by_classifier = self.network, bool(self.decision.classifier)
        finer = BACKBONES[self.card.backbone].light and not by_classifier
        with torch.no_grad():
            maps = viewed_maps(network, picture) if finer else network.maps(as_batch(picture[None]))
            plain = [each[:1] for each in maps]
            (answer,) = self.judge(
                picture[None], read_maps(network, plain, by_classifier, self.card.fine_texture)
            )
        heat = silenced_heat(network, self.decision, plain)
        if finer:
            heat[answer.predicted] = sensitive_heat(network, maps, answer.predicted)
        if self.card.crop:
            heat = within_box(heat, anatomy_box(frame))
        return replace(answer, heat=(heat * answer.probabilities[:, None, None]).astype(np.float32))

    @torch.inference_mode()
    def answer(self, pictures: Sequence[np.ndarray]) -> list[Answer]:
        step, answers = self.card.most_at_once, []
        for start in range(0, len(pictures), step):
            batch = np.stack(np.broadcast_arrays(*pictures[start : start + step]))
            answers += self.judge(batch, Readout.of(self.readout(as_batch(batch))))
        return answers

    def readout(self, batch: Tensor) -> tuple[Tensor, ...]:
        """A Readout's parts: all that the network is asked, in a form that can be traced."""
        fuse = self.decision.classifier is not None
        return readout_parts(self.network, self.network.maps(batch), fuse, self.card.fine_texture)

    def judge(self, pictures: np.ndarray, readout: Readout) -> list[Answer]:
        probabilities = self.decision.probabilities(readout)
        if not np.isfinite(probabilities).all():
            raise MedTLError(f"The model {self.name} is damaged: its answers are not numbers.")
        calls, declined = (
            self.decision.call(probabilities),
            self.familiarity.declines(pictures, readout.texture),
        )
        probabilities = self.familiarity.doubted(probabilities, readout.texture)
        unusual = ~declined & (self.familiarity.doubt(readout.texture) >= _NOTABLE_DOUBT)
        return [
            Answer(self.classes, own, int(call), bool(unfamiliar), unusual=bool(odd))
            for own, call, unfamiliar, odd in zip(probabilities, calls, declined, unusual, strict=True)
        ]
