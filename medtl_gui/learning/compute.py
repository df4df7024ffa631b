"""The device that does the work, and its number format."""

from dataclasses import dataclass
from typing import Literal

import torch

from medtl_gui.base.errors import MedTLError
from medtl_gui.cohorts.wording import counted
from medtl_gui.learning.network import Network

Precision = Literal["float32", "bfloat16"]


@dataclass(frozen=True)
class Compute:
    device: str = "cpu"
    precision: Precision = "float32"

    @property
    def on_cpu(self) -> bool:
        return self.device == "cpu"

    @property
    def reading_batch(self) -> int:
        return 16 if self.on_cpu else 128  # small batches stay in the cache, and cancel promptly

    def autocast(self) -> torch.autocast:
        return torch.autocast(torch.device(self.device).type, torch.bfloat16, self.precision == "bfloat16")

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
    if precision == "auto":
        precision = "bfloat16" if _has_bfloat16(chosen) else "float32"
    return Compute(chosen, precision)


def _has_bfloat16(device: str) -> bool:
    """In hardware: emulated, it is slower than float32."""
    if device.startswith("cuda"):
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()
