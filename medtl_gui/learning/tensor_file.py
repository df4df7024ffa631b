"""Arrays with a JSON description, in one safetensors file."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import save_file
from torch import Tensor

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import atomic_path


def write_tensors(path: Path, tensors: Mapping[str, Tensor], description: Mapping[str, Any]) -> None:
    packed = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with atomic_path(path) as scratch:
        try:
            save_file(packed, scratch, {"medtl": json.dumps(description)})
        except SafetensorError as error:
            raise MedTLError(f"{path} could not be written: {error}.") from error


def digest(tensors: Mapping[str, Tensor], description: Mapping[str, Any]) -> int:
    """A CRC-32. One changed byte among the weights would otherwise give wrong answers silently."""
    checksum = zlib.crc32(json.dumps(description, sort_keys=True).encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].detach().cpu().contiguous().numpy().data, checksum)
    return checksum
