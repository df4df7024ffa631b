"""An untrained model whose answers differ from picture to picture, as a trained one's do."""

import copy
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import torch

from medtl_gui.learning.augmentation import as_batch
from medtl_gui.models.model_file import load_model, save_model
from medtl_gui.models.quantisation import KEY
from tests.models.made_models import made_model

PASSED = {KEY: {"passed": True, "classes": 0.5, "familiarity": 0.05}}


def blobs(count, seed=0):
    """Colour pictures at the model's size."""
    coarse = np.random.default_rng(seed).integers(256, size=(count, 4, 4, 3), dtype=np.uint8)
    return np.stack([cv2.resize(each, (64, 64), interpolation=cv2.INTER_CUBIC) for each in coarse])


@cache
@torch.no_grad()
def lively_model():
    model = made_model()
    network, batch = copy.deepcopy(model.network), as_batch(blobs(64, seed=1))
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1
            module.bias.fill_(2)  # nearly linear, so that rounding errors do not grow from layer to layer
    network.train()(batch)
    scores = network.eval()(batch)
    network.head.bias.sub_(scores.mean(0)).div_(scores.std(0) / 4)
    network.head.weight.div_(scores.std(0)[:, None] / 4)
    return replace(model, network=network, familiarity=replace(model.familiarity, colour=True))


def lively_file(path, extras=None):
    """The model as it opens from that file."""
    save_model(replace(lively_model(), extras=extras or {}), path)
    return load_model(path)


def write_study(path, count, seed=0):
    """A video whose frame 5 is blank."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 25, (64, 64))
    for at, picture in enumerate(blobs(count, seed)):
        writer.write(picture * (at != 5))
    writer.release()
    return path
