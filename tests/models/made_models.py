"""Small sound models, made without training, and the means to tamper with their files."""

import json
from functools import cache

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from medtl_gui.base.progress import Progress
from medtl_gui.learning.backbones import untrained_network
from medtl_gui.learning.classifiers import fit_classifiers
from medtl_gui.learning.rows import Rows
from medtl_gui.models.card import Card
from medtl_gui.models.decision import Decision
from medtl_gui.models.familiarity import Familiarity
from medtl_gui.models.model import Model
from medtl_gui.models.model_file import _checksum, save_model

_TEXTURE = 112  # MobileNetV3's channels


@cache
def _network():
    torch.manual_seed(0)
    return untrained_network("mobilenetv3", 2).half().float().eval()


def made_model(classifier=None, **card):
    decision = Decision(positive=1)
    if classifier:
        features, labels = (
            np.random.default_rng(0).normal(size=(40, 12)).astype(np.float32),
            np.arange(40) % 2,
        )
        parts = Rows(features[:30], labels[:30]), Rows(features[30:], labels[30:])
        fitted = fit_classifiers([classifier], *parts, class_weighting=True, seed=0, progress=Progress())
        decision = Decision(classifier=fitted[classifier].classifier, columns=np.arange(12))
    usual = {"classes": ("normal", "ulcer"), "question": "Is there an ulcer?", "backbone": "mobilenetv3"}
    usual |= {"image_size": 64, "enhancement": "none", "synthetic": False, "recipe": {}}
    centre, whitening = np.zeros(_TEXTURE, np.float32), np.eye(_TEXTURE, dtype=np.float32)
    familiarity = Familiarity(centre=centre, whitening=whitening, limit=1e9, grey=True, colour=False)
    return Model(Card(**usual | card), _network(), decision, familiarity, np.ones((1, 64), np.uint8))


def saved(path, classifier=None, **card):
    save_model(made_model(classifier, **card), path)
    return path


def parts_of(path):
    with safe_open(path, "pt") as file:
        description = json.loads(file.metadata()["medtl"])
    del description["checksum"]
    return description, load_file(path)


def forge(path, description, tensors):
    """With a valid checksum, as anyone can make one."""
    tensors = {key: tensor.contiguous() for key, tensor in tensors.items()}
    checksum = _checksum(tensors, {"format": 2} | description)
    save_file(tensors, path, {"medtl": json.dumps(description | {"checksum": checksum})})
    return path
