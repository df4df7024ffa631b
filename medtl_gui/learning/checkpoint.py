"""The state of a fine-tuning between two steps."""

import json
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import check_format_version
from medtl_gui.learning.compute import Compute
from medtl_gui.learning.optimiser import Stepper
from medtl_gui.learning.tensor_file import write_tensors

_FORMAT = 2  # 1 was written only between epochs


@dataclass
class Standing:
    history: list[dict[str, float]] = field(default_factory=list)  # one entry per epoch
    best: dict[str, Tensor] = field(default_factory=dict)  # empty while the best weights are the latest
    sums: list[Tensor] = field(default_factory=list)  # of each step so far in the epoch under way


class Checkpoint:
    """A GPU goes on training while its checkpoint is written. For a CPU, the copy would cost as much."""

    def __init__(self, path: Path, stepper: Stepper, compute: Compute) -> None:
        self._path, self._stepper, self._compute = path, stepper, compute
        self._writer = ThreadPoolExecutor(1, "checkpoint")
        self._writing: Future[None] | None = None
        self._copies: dict[str, Tensor] = {}

    def close(self) -> None:
        self._writer.shutdown()
        self._wait()

    def _wait(self) -> None:
        writing, self._writing = self._writing, None
        if writing:
            writing.result()

    def save(self, standing: Standing, *, last: bool = False) -> None:
        stepper = self._stepper
        tensors = {f"network/{key}": tensor for key, tensor in stepper.network.state_dict().items()}
        tensors |= {f"best/{key}": tensor for key, tensor in standing.best.items()}
        if not last:  # it is most of the file
            for number, state in stepper.optimiser.state_dict()["state"].items():
                tensors |= {f"{number}/{key}": tensor for key, tensor in state.items()}
        if standing.sums:
            tensors |= {
                "epoch/sums": torch.stack(standing.sums),
                "epoch/random": self._compute.random_state(),
            }
        description = {
            "format": _FORMAT,
            "history": list(standing.history),
            "parts": stepper.parts,
            "scaler": stepper.scaler.state_dict(),
        }
        self._wait()
        if self._compute.on_cuda:
            self._writing = self._writer.submit(write_tensors, self._path, self._copied(tensors), description)
        else:
            write_tensors(self._path, tensors, description)

    def _copied(self, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        for key, tensor in tensors.items():
            if key not in self._copies or self._copies[key].shape != tensor.shape:
                self._copies[key] = torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=True)
            self._copies[key].copy_(tensor, non_blocking=True)
        torch.cuda.synchronize(self._compute.device)
        return {key: self._copies[key] for key in tensors}

    def load(self) -> Standing:
        if not self._path.exists():
            return Standing()
        try:
            return self._restored()
        except (SafetensorError, LookupError, TypeError, ValueError, RuntimeError) as error:
            raise MedTLError(f"{self._path} is damaged. Delete it to repeat that part of the run.") from error

    def _restored(self) -> Standing:
        stepper = self._stepper
        sections: dict[str, dict[str, Tensor]] = {}
        with safe_open(self._path, "pt") as file:
            description = json.loads(file.metadata()["medtl"])
            check_format_version(self._path, description["format"], _FORMAT)
            for name in file.keys():  # noqa: SIM118
                section, _, key = name.partition("/")
                sections.setdefault(section, {})[key] = file.get_tensor(name).clone()
        stepper.network.load_state_dict(sections.pop("network"))
        standing = Standing(description["history"], sections.pop("best", {}))
        if epoch := sections.pop("epoch", None):
            standing.sums = list(epoch["sums"].to(self._compute.device))
            self._compute.restore_random_state(epoch["random"])
        stepper.parts = int(description.get("parts", 1))
        stepper.scaler.load_state_dict(description.get("scaler", {}))
        parameters = [parameter for group in stepper.optimiser.param_groups for parameter in group["params"]]
        for number, state in sections.items():
            for key, tensor in state.items():
                stepper.optimiser.state[parameters[int(number)]][key].copy_(tensor)
        return standing
