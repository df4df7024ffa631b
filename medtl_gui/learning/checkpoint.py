"""The state of a fine-tuning between two epochs."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor

from medtl_gui.base.files import check_format_version
from medtl_gui.learning.network import Network
from medtl_gui.learning.tensor_file import write_tensors

_FORMAT = 1


@dataclass
class Standing:
    history: list[dict[str, float]] = field(default_factory=list)  # one entry per epoch
    best: dict[str, Tensor] = field(default_factory=dict)  # empty while the best weights are the latest


def save_checkpoint(
    path: Path, network: Network, optimiser: torch.optim.Optimizer, standing: Standing
) -> None:
    tensors = {f"network/{key}": tensor for key, tensor in network.state_dict().items()}
    tensors |= {f"best/{key}": tensor for key, tensor in standing.best.items()}
    for number, state in optimiser.state_dict()["state"].items():
        tensors |= {f"{number}/{key}": tensor for key, tensor in state.items() if tensor is not None}
    write_tensors(path, tensors, {"format": _FORMAT, "history": standing.history})


def load_checkpoint(path: Path, network: Network, optimiser: torch.optim.Optimizer) -> Standing:
    sections: dict[str, dict[str, Tensor]] = {}
    with safe_open(path, "pt") as file:
        description = json.loads(file.metadata()["medtl"])
        check_format_version(path, description["format"], _FORMAT)
        for name in file.keys():  # noqa: SIM118
            section, _, key = name.partition("/")
            sections.setdefault(section, {})[key] = file.get_tensor(name).clone()
    network.load_state_dict(sections.pop("network"))
    best = sections.pop("best", {})
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    for number, state in sections.items():
        parameter = parameters[int(number)]
        # Fused optimisers pair values by position in memory, so the state needs its parameter's layout.
        optimiser.state[parameter] = {
            key: torch.empty_like(parameter).copy_(tensor) if tensor.ndim else tensor.to(parameter.device)
            for key, tensor in state.items()
        }
    return Standing(description["history"], best)
