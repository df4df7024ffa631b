"""Arrays with a JSON description, in one safetensors file."""

import json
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
