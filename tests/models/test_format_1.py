"""A format 1 model, laid out key by key, must keep its answer in every release. Never change the numbers."""

import hashlib
import json
import zlib

import numpy as np
import pytest
from safetensors.numpy import save_file

from medtl_gui.imaging.scan import Frame
from medtl_gui.learning.backbones import network_outline
from medtl_gui.models.model_file import load_model


def fixed_values(name, shape):
    """In -1..1, from a hash, as a library's random numbers may change."""
    stream = hashlib.shake_128(name.encode()).digest(int(np.prod(shape)))
    return np.frombuffer(stream, np.int8).reshape(shape).astype(np.float32) / 128


def test_a_format_1_model_keeps_its_answer(tmp_path):
    arrays = {
        "seen": np.ones((1, 64), np.uint8),
        "familiarity/centre": np.zeros(256, np.float32),
        "familiarity/whitening": np.eye(256, dtype=np.float32),
    }
    for key, tensor in network_outline("resnet18", 2).state_dict().items():
        values = fixed_values(key, tensor.shape)
        if key.endswith("num_batches_tracked"):
            values = np.zeros((), np.int64)
        elif tensor.ndim > 1:
            values *= np.float32(1.7 / np.prod(tensor.shape[1:]) ** 0.5)
        else:
            values = values / 10 + np.float32(key.endswith(("weight", "running_var")))
        arrays[f"network/{key}"] = values
    card = {"classes": ["a", "b"], "question": "Which?", "backbone": "resnet18", "image_size": 96}
    description = {
        "format": 1,
        "card": card | {"enhancement": "none", "synthetic": False, "recipe": {}, "made_with": "0.1.0"},
        "classifier": None,
        "decision": {"temperature": 1.5, "positive": 1, "threshold": 0.01},
        "familiarity": {"limit": 1e6, "grey": True, "colour": False},
    }
    checksum = zlib.crc32(json.dumps(description, sort_keys=True).encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].tobytes(), checksum)
    save_file(arrays, tmp_path / "old.medtl", {"medtl": json.dumps(description | {"checksum": checksum})})

    pixels = np.kron(fixed_values("slice", (10, 12)), np.full((16, 16), 900)).astype(np.int16)
    answer = load_model(tmp_path / "old.medtl").explain(Frame(pixels))
    assert answer.label == "b"
    assert answer.probabilities[1] == pytest.approx(0.5800, abs=1e-3)
