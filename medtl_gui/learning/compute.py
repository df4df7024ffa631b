"""The device that does the work, and its number format."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.wording import counted
from medtl_gui.learning.network import Network

Precision = Literal["float32", "bfloat16", "float16"]


@dataclass(frozen=True)
class Compute:
    device: str = "cpu"
    precision: Precision = "float32"

    @property
    def on_cpu(self) -> bool:
        return self.device == "cpu"

    @property
    def on_cuda(self) -> bool:
        return self.kind == "cuda"

    @property
    def kind(self) -> str:
        return self.device.partition(":")[0]

    @property
    def reading_batch(self) -> int:
        return 16 if self.on_cpu else 128  # small batches stay in the cache, and cancel promptly

    def autocast(self) -> torch.autocast:
        half = torch.float16 if self.precision == "float16" else torch.bfloat16
        # A recorded step must cast the weights anew each time.
        return torch.autocast(self.kind, half, self.precision != "float32", cache_enabled=False)

    def upload(self, values: np.ndarray) -> Tensor:
        """Without waiting for the device to finish its work."""
        tensor = torch.from_numpy(values)
        return (tensor.pin_memory() if self.on_cuda else tensor).to(self.device, non_blocking=self.on_cuda)

    def seed(self, seed: int) -> None:
        """This device alone: another may be in the middle of a run of its own."""
        self.restore_random_state(torch.Generator(self.device).manual_seed(seed).get_state())

    def random_state(self) -> Tensor:
        if self.on_cpu:
            return torch.get_rng_state()
        return torch.get_device_module(self.kind).get_rng_state(self.device)

    def restore_random_state(self, state: Tensor) -> None:
        if self.on_cpu:
            torch.set_rng_state(state)
        else:
            torch.get_device_module(self.kind).set_rng_state(state, self.device)

    def place(self, network: Network) -> Network:
        return network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def available_devices() -> dict[str, str]:
    """Each device and its description, best first."""
    devices = {f"cuda:{n}": f"{torch.cuda.get_device_name(n)} GPU" for n in range(torch.cuda.device_count())}
    if torch.backends.mps.is_available():
        devices["mps"] = "Apple GPU"
    return devices | {"cpu": f"CPU, {counted(torch.get_num_threads(), 'thread')}"}


def choose_compute(device: str = "auto", precision: Precision | Literal["auto"] = "auto") -> Compute:
    devices = available_devices()
    chosen = {"auto": next(iter(devices)), "cuda": "cuda:0"}.get(device, device)
    if chosen not in devices:
        raise MedTLError(f"This computer has no usable {device} device. Use device={next(iter(devices))}.")
    if chosen.startswith("cuda"):
        torch.backends.cudnn.deterministic = True  # the same seed must give the same result
        torch.backends.cudnn.allow_tf32 = False  # and float32 the answers that a CPU gives
    elif precision == "float16":
        raise MedTLError("precision=float16 needs an NVIDIA GPU. Use precision=auto.")
    return Compute(chosen, _suited_precision(chosen) if precision == "auto" else precision)


def _suited_precision(device: str) -> Precision:
    """The narrowest that the hardware has: emulated, it is slower than float32."""
    if device.startswith("cuda"):
        generation = torch.cuda.get_device_capability(device)[0]
        return "bfloat16" if generation >= 8 else "float16" if generation == 7 else "float32"
    return "bfloat16" if device == "cpu" and torch.cpu._is_avx512_bf16_supported() else "float32"


def out_of_memory() -> MedTLError:
    return MedTLError(
        "The GPU has too little free memory, even for the smallest steps. Close other programs that use it "
        "and resume, or start again with a smaller image_size or device=cpu."
    )
