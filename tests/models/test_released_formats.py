"""Released models, laid out key by key, keep their answers in every release. Never change the numbers."""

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


SLICE = Frame(np.kron(fixed_values("slice", (10, 12)), np.full((16, 16), 900)).astype(np.int16))


def fixed_model():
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
    return description, arrays


def test_a_format_1_model_keeps_its_answer(tmp_path):
    description, arrays = fixed_model()
    checksum = zlib.crc32(json.dumps(description, sort_keys=True).encode())
    for name in sorted(arrays):
        checksum = zlib.crc32(arrays[name].tobytes(), checksum)
    save_file(arrays, tmp_path / "old.medtl", {"medtl": json.dumps(description | {"checksum": checksum})})

    answer = load_model(tmp_path / "old.medtl").explain(SLICE)
    assert answer.label == "b"
    assert answer.probabilities[1] == pytest.approx(0.5800, abs=1e-3)


@pytest.mark.parametrize(("version", "more", "expected"), [(2, {}, 0.58), (3, {"usual": 0.8}, 0.56)])
def test_a_later_model_keeps_its_answer_near_the_limit_of_its_experience(tmp_path, version, more, expected):
    description, arrays = fixed_model()
    description["format"] = version
    description["card"] |= {"grey": True, "colour": False, "fine_texture": True, "crop": True}
    description["familiarity"] |= {"limit": 17.304, **more}  # the slice lies at 0.9 of it
    checksum = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        checksum.update(json.dumps([name, array.dtype.name, array.shape]).encode() + array.tobytes())
    description["checksum"] = checksum.hexdigest()
    save_file(arrays, tmp_path / "old.medtl", {"medtl": json.dumps(description)})

    answer = load_model(tmp_path / "old.medtl").explain(SLICE)
    assert answer.label == "b"
    assert answer.probabilities[1] == pytest.approx(expected, abs=1e-3)
