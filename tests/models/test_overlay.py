from copy import deepcopy
from dataclasses import replace

import cv2
import numpy as np
import pytest

from medtl_gui.base.progress import Progress
from medtl_gui.experiments.recipe_files import load_recipe
from medtl_gui.imaging.preprocessing import anatomy_box, network_picture
from medtl_gui.imaging.scan import Frame
from medtl_gui.learning.compute import Compute
from medtl_gui.learning.fine_tuning import Examples, fine_tune
from medtl_gui.learning.optimiser import TuningSettings
from medtl_gui.models.heat import within_box
from medtl_gui.models.model_file import load_model, save_model
from tests.models.lively import lively_model


def marked(random, label, width=100, height=100):
    """A grey body off the centre of a black frame, with a bright or a dark spot."""
    pixels = np.zeros((height, width), np.uint8)
    pixels[height // 20 : 4 * height // 5, width // 5 : 19 * width // 20] = 120
    pixels[height // 20 : height // 10, width // 5 : 19 * width // 20] = 255
    spot = random.uniform((0.35, 0.25), (0.8, 0.65))
    centre = tuple(int(each) for each in spot * (width, height))
    cv2.ellipse(pixels, centre, (width // 14, height // 14), 0, 0, 360, (255, 30)[label], -1)
    return Frame(pixels), spot


def test_the_crop_keeps_all_that_is_lit_and_at_least_half_of_each_side():
    frame = marked(np.random.default_rng(0), 0, 640, 320)[0]
    assert anatomy_box(frame) == pytest.approx(
        (0.2 - 0.015, 0.05 - 0.015, 0.95 + 0.015, 0.8 + 0.015), abs=0.015
    )
    dot = np.zeros((200, 200), np.uint8)
    assert anatomy_box(Frame(dot)) == (0, 0, 1, 1)
    dot[90:110, 90:110] = 200
    assert anatomy_box(Frame(dot)) == (0.25, 0.25, 0.75, 0.75)
    assert network_picture(Frame(dot[99:100]), 64, crop=True).shape == (64, 64, 1)


def test_a_crops_heat_goes_back_to_its_place():
    heat = np.zeros((1, 56, 56), np.float32)
    heat[0, 10:18, 38:46] = 1  # its centre is at 3/4 across and 1/4 down
    placed = cv2.moments(within_box(heat, (0.2, 0.1, 1.0, 0.7))[0])
    found = (np.array([placed["m10"], placed["m01"]]) / placed["m00"] + 0.5) / 56
    assert found == pytest.approx([0.8, 0.25], abs=0.003)


def test_the_overlay_finds_a_spot_from_labels_alone_and_frozen_layers_stay(tmp_path):
    random, rows = np.random.default_rng(0), np.arange(64)
    pictures = np.stack([network_picture(marked(random, row % 2)[0], 64, crop=True) for row in rows])
    model = lively_model()
    network = deepcopy(model.network)
    keys = {"epochs": 12, "batch_size": 16, "frozen_layers": 2, "sampling": "patients", "learning_rate": 3e-3}
    settings = load_recipe("standard", keys).part(TuningSettings)
    fine_tune(
        network, Examples(pictures, rows % 2, rows, rows[:0], rows // 4), settings, Compute(), 0, Progress()
    )
    before, after = model.network.state_dict(), network.state_dict()
    changed = [
        name for name, keys in network.layers().items() if any((before[k] != after[k]).any() for k in keys)
    ]
    assert changed == list(network.layers())[2:]

    save_model(
        replace(model, card=model.card.model_copy(update={"crop": True}), network=network),
        tmp_path / "m.medtl",
    )
    model, misses = load_model(tmp_path / "m.medtl"), []
    for row in range(12):
        frame, spot = marked(random, row % 2, 400, 240)
        answer = model.explain(frame)
        misses.append(np.hypot(*(answer.peak() - spot)))
        assert (answer.heat.max(axis=(1, 2)) <= answer.probabilities + 1e-6).all()
    assert np.median(misses) < 0.12
