"""A trained model: all that is needed to answer for a frame."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import BaseModel, ConfigDict, Field
from safetensors import SafetensorError, safe_open
from torch import Tensor

from medtl_gui import __version__
from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import check_format_version
from medtl_gui.cohorts.fingerprints import FINGERPRINT_BYTES
from medtl_gui.imaging.preprocessing import network_picture
from medtl_gui.imaging.scan import Frame
from medtl_gui.learning.augmentation import as_batch
from medtl_gui.learning.backbones import network_outline
from medtl_gui.learning.classifiers import load_classifier
from medtl_gui.learning.compute import Compute
from medtl_gui.learning.inference import Readout, read_maps
from medtl_gui.learning.network import Network
from medtl_gui.learning.tensor_file import digest, write_tensors
from medtl_gui.models.answer import Answer
from medtl_gui.models.decision import Decision
from medtl_gui.models.familiarity import Familiarity
from medtl_gui.models.heat import heat_maps
from medtl_gui.models.library import model_name

FORMAT = 1
BATCH = Compute().reading_batch  # pictures that are best answered together


class Card(BaseModel):
    """What a model is. It travels between hospitals, so it holds no path, file name or patient id."""

    model_config = ConfigDict(frozen=True)

    classes: Annotated[tuple[str, ...], Field(min_length=2, max_length=1000)]
    question: str
    backbone: str
    image_size: Annotated[int, Field(ge=64, le=1024)]
    enhancement: Literal["none", "bottom-hat", "dehazed", "ycbcr"]
    synthetic: bool
    recipe: dict[str, Any]
    made_with: str = __version__


@dataclass(frozen=True)
class Model:
    card: Card
    network: Network  # on the CPU, in evaluation mode
    decision: Decision
    familiarity: Familiarity
    seen: np.ndarray  # fingerprints of the images that it learned from
    name: str = ""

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


def save_model(model: Model, path: Path) -> None:
    decision, familiarity = model.decision, model.familiarity
    arrays = {
        "seen": np.unique(model.seen, axis=0),  # sorted, so that their order says nothing of patients
        "familiarity/centre": familiarity.centre,
        "familiarity/whitening": familiarity.whitening,
    }
    if decision.classifier and decision.columns is not None:
        arrays["columns"] = decision.columns
        arrays |= {f"classifier/{key}": array for key, array in decision.classifier.to_arrays().items()}
    tensors = {key: torch.tensor(np.ascontiguousarray(array)) for key, array in arrays.items()}
    tensors |= {f"network/{key}": tensor for key, tensor in model.network.state_dict().items()}
    description = {
        "format": FORMAT,
        "card": model.card.model_dump(),
        "classifier": decision.classifier.name if decision.classifier else None,
        "decision": {key: getattr(decision, key) for key in ("temperature", "positive", "threshold")},
        "familiarity": {key: getattr(familiarity, key) for key in ("limit", "grey", "colour")},
    }
    write_tensors(path, tensors, description | {"checksum": digest(tensors, description)})


def load_model(path: Path) -> Model:
    if not path.is_file():
        raise MedTLError(f"The model file {path} does not exist.")
    try:
        with safe_open(path, "pt") as file:
            description = json.loads(file.metadata()["medtl"])
            check_format_version(path, description["format"], FORMAT)
            # Copied out of the file's mapping, so that the file may be replaced or removed.
            tensors = {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118
        if description.pop("checksum") != digest(tensors, description):
            raise MedTLError(f"{path} is damaged: its contents have changed since it was saved.")
        return _assemble(description, tensors, model_name(path))
    except (SafetensorError, LookupError, TypeError, ValueError) as error:
        raise MedTLError(f"{path} is damaged, incomplete or not a MedTL model.") from error


def _assemble(description: Mapping[str, Any], tensors: Mapping[str, Tensor], name: str) -> Model:
    def section(prefix: str) -> dict[str, Tensor]:
        return {key.removeprefix(prefix): value for key, value in tensors.items() if key.startswith(prefix)}

    def arrays(prefix: str) -> dict[str, np.ndarray]:
        return {key: tensor.numpy() for key, tensor in section(prefix).items()}

    card = Card.model_validate(description["card"])
    network = network_outline(card.backbone, len(card.classes))
    try:
        network.load_state_dict(section("network/"), assign=True)
    except RuntimeError as error:
        raise ValueError("the weights do not fit the backbone") from error
    classifier = columns = None
    if description["classifier"]:
        classifier = load_classifier(description["classifier"], arrays("classifier/"))
        columns = tensors["columns"].numpy()
    return Model(
        card,
        Compute().place(network).eval(),
        Decision(classifier=classifier, columns=columns, **description["decision"]),
        Familiarity(**(arrays("familiarity/") | description["familiarity"])),
        tensors["seen"].numpy().reshape(-1, FINGERPRINT_BYTES),
        name,
    )
