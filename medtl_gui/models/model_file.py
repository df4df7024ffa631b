"""Saves and opens a `.medtl` file. docs/models.md gives the format and its limits."""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar, get_args, get_type_hints

import numpy as np
import torch
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from torch import Tensor

from medtl_gui.base.errors import MedTLError
from medtl_gui.cohorts.fingerprints import FINGERPRINT_BYTES
from medtl_gui.imaging.scan import Frame
from medtl_gui.learning.backbones import network_outline
from medtl_gui.learning.classifiers import load_classifier
from medtl_gui.learning.compute import Compute
from medtl_gui.learning.network import Network
from medtl_gui.learning.tensor_file import digest, write_tensors
from medtl_gui.models.card import FORMAT, Card, Header, read_header, reading_model
from medtl_gui.models.decision import Decision
from medtl_gui.models.familiarity import Familiarity
from medtl_gui.models.model import Model
from medtl_gui.models.names import model_name

_MOST_VALUES, _LONGEST_AXIS = 1 << 24, 1 << 16  # in an array of a Decision or a Familiarity
Part = TypeVar("Part", Decision, Familiarity)


def save_model(model: Model, path: Path) -> None:
    classifier, familiarity = model.decision.classifier, model.familiarity
    card = model.card.model_copy(update={"grey": bool(familiarity.grey), "colour": bool(familiarity.colour)})
    description: dict[str, Any] = {
        "format": FORMAT,
        "card": card.model_dump(),
        "classifier": classifier.name if classifier else None,
    }
    arrays = {"seen": np.unique(model.seen, axis=0)}  # sorted, so that their order says nothing of patients
    if classifier:
        arrays |= {f"classifier/{key}": array for key, array in classifier.to_arrays().items()}
    sections = {"decision": _values(model.decision), "familiarity": _values(familiarity)}
    for section, values in (sections | {"extras": model.extras}).items():
        description[section] = {}
        for key, value in values.items():
            if isinstance(value, np.ndarray):
                arrays[f"{section}/{key}"] = value
            else:
                description[section][key] = value.item() if isinstance(value, np.generic) else value
    tensors = {key: torch.tensor(array.copy(order="C")) for key, array in arrays.items()}
    tensors |= {f"network/{key}": _halved(tensor) for key, tensor in model.network.state_dict().items()}
    description = json.loads(json.dumps(description))  # as it will be read
    write_tensors(path, tensors, description | {"checksum": _checksum(tensors, description)})


def load_model(path: Path) -> Model:
    header = read_header(path)
    with reading_model(path, SafetensorError):
        with safe_open(path, "pt") as file:
            # Copied out of the file's mapping, so that the file may be replaced or removed.
            tensors = {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118
        description = dict(header.description)
        if description.pop("checksum") != _checksum(tensors, description):
            raise MedTLError(f"{path} is damaged: its contents have changed since it was saved.")
        if description["format"] == 1 and "columns" in tensors:
            tensors["decision/columns"] = tensors.pop("columns")
    with reading_model(path, MedTLError), np.errstate(all="ignore"):
        _check_arrays(tensors)
        model = _assemble(header, tensors, model_name(path))
        _check_decision(model.decision, len(model.classes))
        _try_out(model)
    return model


def _values(part: Decision | Familiarity) -> dict[str, Any]:
    return {field.name: getattr(part, field.name) for field in fields(part) if field.name != "classifier"}


def _halved(tensor: Tensor) -> Tensor:
    if tensor.dtype == torch.float32 and torch.equal(tensor.half().float(), tensor):
        return tensor.half()
    return tensor


def _checksum(tensors: Mapping[str, Tensor], description: Mapping[str, Any]) -> int | str:
    """From format 2 it gives a model its identity, so no other contents may have the same."""
    if description["format"] == 1:
        return digest(tensors, description)
    checksum = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for name in sorted(tensors):
        array = tensors[name].detach().cpu().contiguous().numpy()
        checksum.update(json.dumps([name, array.dtype.name, array.shape]).encode())
        checksum.update(array.data)
    return checksum.hexdigest()


def _assemble(header: Header, tensors: Mapping[str, Tensor], name: str) -> Model:
    def section(prefix: str) -> dict[str, Tensor]:
        return {key.removeprefix(prefix): value for key, value in tensors.items() if key.startswith(prefix)}

    def values(part: str) -> dict[str, Any]:
        arrays = {key: tensor.numpy() for key, tensor in section(f"{part}/").items()}
        return description.get(part, {}) | arrays

    description, classifier = header.description, None
    if description["classifier"]:
        arrays = {key: tensor.numpy() for key, tensor in section("classifier/").items()}
        classifier = load_classifier(description["classifier"], arrays)
    return Model(
        header.card,
        _network(header.card, section("network/")),
        _part(Decision, values("decision"), classifier=classifier),
        _part(Familiarity, values("familiarity")),
        tensors["seen"].numpy().reshape(-1, FINGERPRINT_BYTES),
        name=name,
        identity=header.identity,
        extras=values("extras"),
    )


def _network(card: Card, weights: Mapping[str, Tensor]) -> Network:
    network = network_outline(card.backbone, len(card.classes))
    wanted = network.state_dict()
    _require(weights.keys() == wanted.keys())
    for key, each in wanted.items():
        _require(weights[key].shape == each.shape and weights[key].dtype in (each.dtype, torch.float16))
    network.load_state_dict({key: weights[key].to(each.dtype) for key, each in wanted.items()}, assign=True)
    return Compute().place(network).eval()


def _part(kind: type[Part], stored: Mapping[str, Any], **built: Any) -> Part:
    """Each value is checked against its field's type. Absent fields take their defaults."""
    hints = get_type_hints(kind, include_extras=True)
    return kind(**{key: _checked(value, hints[key]) for key, value in stored.items()}, **built)


def _checked(value: Any, hint: Any) -> Any:
    _require(not (isinstance(value, float) and math.isnan(value)))
    kinds = (hint, *get_args(hint))
    if np.ndarray not in kinds:
        return TypeAdapter(hint, config={"arbitrary_types_allowed": True}).validate_python(value)
    _require(isinstance(value, np.ndarray) or (value is None and type(None) in kinds))
    return value


def _check_arrays(tensors: Mapping[str, Tensor]) -> None:
    _require(tensors["seen"].dtype == torch.uint8)
    for key, tensor in tensors.items():
        array = tensor.numpy()
        _require(array.dtype.kind in "biuf" and bool(np.isfinite(array).all()))
        if key.startswith(("decision/", "familiarity/")):
            _require(array.size <= _MOST_VALUES and max(array.shape, default=0) <= _LONGEST_AXIS)
            # An axis of 1 would be broadcast, to any size.
            _require(1 not in (array.shape if array.ndim > 2 else array.shape[1:]))


def _check_decision(decision: Decision, classes: int) -> None:
    _require(0 < decision.temperature < math.inf and 0 <= decision.threshold <= 1)
    _require(decision.positive is None or (classes == 2 and decision.positive in (0, 1)))
    if classifier := decision.classifier:
        columns = np.asarray(decision.columns)
        _require(columns.shape == (classifier.column_count,) and columns.dtype.kind in "iu")
        _require(columns.min() >= 0 and classifier.class_count == classes)


def _try_out(model: Model) -> None:
    """Parts that do not fit one another fail here, not on a patient's scan. It also warms the network up."""
    ramp = np.add.outer(np.arange(128, dtype=np.uint8), np.arange(128, dtype=np.uint8))
    heat = model.explain(Frame(ramp)).heat
    _require(heat is not None and bool(np.isfinite(heat).all()))


def _require(sound: bool) -> None:
    if not sound:
        raise ValueError("a part of the model is missing or does not fit")
