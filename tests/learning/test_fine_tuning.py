import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional

from medtl_gui.base.errors import Cancelled, MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.experiments.recipe_files import load_recipe
from medtl_gui.learning.augmentation import as_batch
from medtl_gui.learning.backbones import untrained_network
from medtl_gui.learning.compute import Compute, choose_compute
from medtl_gui.learning.fine_tuning import Examples, _validate, fine_tune
from medtl_gui.learning.optimiser import Stepper, TuningSettings
from medtl_gui.learning.variants import unchanged

PAPER = replace(load_recipe("wang-2019").part(TuningSettings), setting="D", augmentation="none")


@pytest.fixture
def network():
    torch.manual_seed(0)
    return untrained_network("resnet18", 2)


@pytest.fixture
def examples():
    pictures = np.random.default_rng(0).integers(0, 256, (24, 32, 32, 1), np.uint8)
    return Examples(pictures, np.arange(24) % 2, np.arange(16), np.arange(16, 24))


def test_a_step_moves_each_layer_at_its_own_rate(network, examples):
    settings = replace(PAPER, learning_rate=0.01, weight_decay=0, rate_factors={"stem": 0})
    reference = copy.deepcopy(network)
    functional.cross_entropy(reference(as_batch(examples.pictures)), torch.tensor(examples.labels)).backward()
    stepper = Stepper(network, settings, np.ones(2), Compute())
    stepper.step(examples.pictures, unchanged(24), examples.labels, 0, Progress())
    rates = {"head": 0.1, "body.layer4.1.conv1": 0.1, "body.layer4.0.conv1": 0.01, "body.conv1": 0}
    for name, rate in rates.items():
        before = reference.get_submodule(name).weight
        torch.testing.assert_close(network.get_submodule(name).weight, before - rate * before.grad)


def test_early_stopping_ends_with_the_best_epochs_weights(network, examples):
    settings = replace(PAPER, epochs=30, patience=2, batch_size=8, learning_rate=1e-3)
    history = fine_tune(network, examples, settings, Compute(), 0, Progress())
    assert len(history) < 30
    best = history[-3]
    assert best["validation_accuracy"] == max(epoch["validation_accuracy"] for epoch in history)
    kept = _validate(network, examples, settings, Compute(), Progress())
    assert kept["validation_loss"] == pytest.approx(best["validation_loss"])


def test_a_cancel_acts_inside_a_step(network, examples):
    progress = Progress()
    network.head.register_forward_hook(lambda *_: progress.cancel())
    with pytest.raises(Cancelled):
        Stepper(network, PAPER, np.ones(2), Compute()).step(
            examples.pictures, unchanged(24), examples.labels, 0, progress
        )


def test_divergence_is_an_error_and_not_a_model(network, examples):
    settings = replace(PAPER, learning_rate=1e30, batch_size=4)
    with pytest.raises(MedTLError, match="diverged"):
        fine_tune(network, examples, settings, Compute(), 0, Progress())


def test_an_absent_device_is_named():
    with pytest.raises(MedTLError, match="no usable cuda:99 device"):
        choose_compute("cuda:99")
