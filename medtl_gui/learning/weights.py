"""Reads a weights file without running anything in it."""

from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor

from medtl_gui.base.errors import MedTLError
from medtl_gui.learning.alexnet import LAYER_MODULES
from medtl_gui.learning.torch_file import check_torch_file

_MOST_BYTES = 1 << 30  # four times the largest backbone
_ONNX_LAYERS = ("conv1", "conv2", "conv3", "conv4", "conv5", "fc6", "fc7")


@dataclass(frozen=True)
class Weights:
    path: Path
    tensors: dict[str, Tensor]  # keyed as in a Network


def read_weights(path: Path) -> Weights:
    if not path.is_file():
        raise MedTLError(
            f"The weights file {path} does not exist. Choose another, or name none to download them."
        )
    if path.stat().st_size > _MOST_BYTES:
        raise MedTLError(f"{path} is over 1 GB, so it is not the weights of a backbone that MedTL has.")
    readers = {".onnx": _read_bvlc_alexnet, ".pth": _read_torch, ".pt": _read_torch, ".bin": _read_torch}
    try:
        tensors = readers.get(path.suffix.lower(), load_file)(path)
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise ValueError("some weights are not numbers")
        return Weights(path, {f"body.{key}": tensor.detach() for key, tensor in tensors.items()})
    except Exception as error:  # each reader has failures of its own, and none is a user's word
        raise MedTLError(
            f"{path} is damaged or is not a weights file (.safetensors, .pth, .onnx or .medtl). "
            "Choose another, or delete it and download it again."
        ) from error


def _read_torch(path: Path) -> dict[str, Tensor]:
    check_torch_file(path)
    return torch.load(path, map_location="cpu", weights_only=True)


def _read_bvlc_alexnet(path: Path) -> dict[str, Tensor]:
    import onnx

    stored = {tensor.name: tensor for tensor in onnx.load(path, load_external_data=False).graph.initializer}
    tensors = {}
    for theirs, ours in zip(_ONNX_LAYERS, LAYER_MODULES.values(), strict=True):
        for letter, kind in (("w", "weight"), ("b", "bias")):
            tensor = stored.get(f"{theirs}_{letter}_0")
            if tensor is not None and tensor.data_location != onnx.TensorProto.EXTERNAL:
                values = torch.tensor(onnx.numpy_helper.to_array(tensor))
                # The file's first layer takes blue, green, red.
                tensors[f"{ours}.{kind}"] = values.flip(1) if tensor.name == "conv1_w_0" else values
    return tensors
