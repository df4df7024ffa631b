import copy
import gc
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional

from medtl_gui.base.errors import Cancelled, MedTLError
from medtl_gui.base.progress import Progress, Step
from medtl_gui.experiments.recipe_files import load_recipe
from medtl_gui.learning import feed, fine_tuning, replay
from medtl_gui.learning.augmentation import as_batch
from medtl_gui.learning.backbones import untrained_network
from medtl_gui.learning.compute import Compute, choose_compute
from medtl_gui.learning.fine_tuning import Examples, _validate, fine_tune
from medtl_gui.learning.inference import read_out
from medtl_gui.learning.optimiser import Stepper, TuningSettings
from medtl_gui.learning.variants import draw_blends, unchanged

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
    stepper.step(torch.tensor(examples.pictures), unchanged(24), examples.labels, 0, Progress())
    rates = {"head": 0.1, "body.layer4.1.conv1": 0.1, "body.layer4.0.conv1": 0.01, "body.conv1": 0}
    for name, rate in rates.items():
        before = reference.get_submodule(name).weight
        torch.testing.assert_close(network.get_submodule(name).weight, before - rate * before.grad)


@pytest.mark.parametrize("mixup", [0, 0.4])
def test_the_loss_is_torchs_cross_entropy_shared_between_blended_labels(network, examples, mixup):
    variants, weights = unchanged(24), torch.tensor([0.5, 1.5])
    variants["blend"] = np.linspace(0, mixup, 24)
    shares, labels = torch.tensor(variants["blend"].copy()), torch.tensor(examples.labels)
    pictures, each = as_batch(examples.pictures), shares.view(-1, 1, 1, 1)
    scores = copy.deepcopy(network)((1 - each) * pictures + each * pictures.roll(1, 0))
    own, other = (
        weights[truth] * functional.cross_entropy(scores, truth, reduction="none", label_smoothing=0.1)
        for truth in (labels, labels.roll(1))
    )
    stepper = Stepper(network, replace(PAPER, label_smoothing=0.1, mixup=mixup), weights.numpy(), Compute())
    loss, _ = stepper.step(torch.tensor(examples.pictures), variants, examples.labels, 0, Progress())
    assert loss.item() == pytest.approx(((1 - shares) * own + shares * other).sum().item(), rel=1e-4)


def test_a_picture_keeps_the_greater_share_of_its_blend_and_training_ends_unblended():
    shares = draw_blends(0.4, np.linspace(0, 1, 2000), np.random.default_rng(0))
    assert 0.1 < shares[:1600].mean() < shares.max() <= 0.5
    assert not shares[1800:].any()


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
            torch.tensor(examples.pictures), unchanged(24), examples.labels, 0, progress
        )


def test_divergence_is_an_error_and_not_a_model(network, examples):
    settings = replace(PAPER, learning_rate=1e30, batch_size=4)
    with pytest.raises(MedTLError, match="diverged"):
        fine_tune(network, examples, settings, Compute(), 0, Progress())


def test_an_absent_device_is_named():
    with pytest.raises(MedTLError, match="no usable cuda:99 device"):
        choose_compute("cuda:99")


class Stop(Exception):
    pass


def tuned(backbone, examples, settings, compute, checkpoint=None, stop_at=None):
    def listen(event):
        if isinstance(event, Step) and event.done == stop_at:
            raise Stop

    torch.manual_seed(0)
    network = untrained_network(backbone, 2)
    history = fine_tune(network, examples, settings, compute, 0, Progress(listen), checkpoint)
    return history, torch.cat([tensor.flatten().float().cpu() for tensor in network.state_dict().values()])


GPUS = [Compute("cuda:0", each) for each in ("bfloat16", "float16", "float32") if torch.cuda.is_available()]
needs_gpu = pytest.mark.skipif(not GPUS, reason="needs an NVIDIA GPU")
NOISY = replace(PAPER, epochs=2, patience=0, batch_size=5, augmentation="302-fold", augmentation_share=0.007)


@pytest.mark.parametrize("compute", [Compute(), *GPUS], ids=str)
@pytest.mark.parametrize("optimiser", ["sgd", "adamw"])
def test_a_run_resumed_within_an_epoch_equals_an_unbroken_one(
    examples, compute, optimiser, tmp_path, monkeypatch
):
    choose_compute(compute.device)
    settings, checkpoint = replace(NOISY, optimiser=optimiser, mixup=0.4), tmp_path / "state"
    history, weights = tuned("mobilenetv3", examples, settings, compute)
    monkeypatch.setattr(fine_tuning, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(Stop):
        tuned("mobilenetv3", examples, settings, compute, checkpoint, stop_at=11)
    resumed = tuned("mobilenetv3", examples, settings, compute, checkpoint, stop_at=10)
    assert resumed[0] == history
    assert torch.equal(resumed[1], weights)


def test_a_damaged_checkpoint_is_named(network, examples, tmp_path):
    (tmp_path / "state").write_bytes(b"damaged")
    with pytest.raises(MedTLError, match="state is damaged"):
        fine_tune(network, examples, PAPER, Compute(), 0, Progress(), tmp_path / "state")


def test_training_needs_no_validation_part(network, examples):
    everyone = replace(examples, train=np.arange(24), validation=np.arange(0))
    history = fine_tune(network, everyone, replace(PAPER, epochs=3, patience=1), Compute(), 0, Progress())
    assert [set(epoch) for epoch in history] == [{"training_loss", "training_accuracy"}] * 3


def short_of_memory(network, most):
    def refuse(_module, inputs):
        if len(inputs[0]) > most:
            raise torch.OutOfMemoryError

    network.head.register_forward_pre_hook(refuse)
    return network


def test_short_of_memory_a_step_is_the_same_step_in_parts(network, examples):
    network.eval()  # batch normalisation would see other batches
    short = short_of_memory(copy.deepcopy(network), 7)
    for each in (network, short):
        stepper = Stepper(each, replace(PAPER, learning_rate=0.01), np.array([0.5, 1.5]), Compute())
        stepper.step(torch.tensor(examples.pictures), unchanged(24), examples.labels, 0, Progress())
    assert stepper.parts == 4
    torch.testing.assert_close(short.state_dict(), network.state_dict())
    scores = [
        read_out(each, examples.pictures, np.arange(24), Compute(), Progress()).scores
        for each in (network, short)
    ]
    assert scores[1] == pytest.approx(scores[0], abs=1e-4)


def test_too_little_memory_for_any_step_is_explained(network, examples):
    with pytest.raises(MedTLError, match="too little free memory"):
        fine_tune(short_of_memory(network, 0), examples, PAPER, Compute(), 0, Progress())


@needs_gpu
def test_replayed_and_streamed_steps_equal_plain_ones(examples, monkeypatch):
    compute, settings = choose_compute("cuda"), replace(NOISY, schedule="one-cycle")
    replayed = tuned("alexnet", examples, settings, compute)
    monkeypatch.setattr(replay, "_REHEARSALS", 10**9)
    monkeypatch.setattr(feed, "_RESIDENT_SHARE", 0)
    assert torch.equal(tuned("alexnet", examples, settings, compute)[1], replayed[1])


@needs_gpu
def test_a_gpu_that_really_runs_out_of_memory_goes_on(examples):
    large = replace(examples, pictures=np.random.default_rng(0).integers(0, 256, (24, 768, 768, 1), np.uint8))
    events, total = [], torch.cuda.mem_get_info()[1]
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + 1e9) / total)
    try:
        settings, compute = replace(NOISY, batch_size=32), choose_compute("cuda")
        history = fine_tune(
            untrained_network("resnet18", 2), large, settings, compute, 0, Progress(events.append)
        )
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert len(history) == 2
    assert "short of memory" in str(events)
