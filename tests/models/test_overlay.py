from copy import deepcopy

import cv2
import numpy as np
import pytest

from medtl_gui.base.progress import Progress
from medtl_gui.experiments.recipe_files import load_recipe
from medtl_gui.imaging.preprocessing import Preparation, anatomy_box
from medtl_gui.imaging.scan import Frame
from medtl_gui.learning.compute import Compute
from medtl_gui.learning.fine_tuning import Examples, fine_tune
from medtl_gui.learning.optimiser import TuningSettings
from medtl_gui.models.heat import within_box
from medtl_gui.models.library import find_model
from medtl_gui.models.model_file import load_model
from tests.models.lively import blobs, lively_model
from tests.training import rows_of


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
    assert Preparation(64, crop=True).picture(Frame(dot[99:100])).shape == (64, 64, 1)


def test_a_crops_heat_goes_back_to_its_place():
    heat = np.zeros((1, 56, 56), np.float32)
    heat[0, 10:18, 38:46] = 1  # its centre is at 3/4 across and 1/4 down
    placed = cv2.moments(within_box(heat, (0.2, 0.1, 1.0, 0.7))[0])
    found = (np.array([placed["m10"], placed["m01"]]) / placed["m00"] + 0.5) / 56
    assert found == pytest.approx([0.8, 0.25], abs=0.003)


def test_frozen_layers_keep_their_weights_and_statistics():
    before, rows = lively_model().network, np.arange(8)
    after, keys = deepcopy(before), {"epochs": 1, "frozen_layers": 4, "sampling": "patients"}
    settings = load_recipe("standard", keys).part(TuningSettings)
    fine_tune(
        after, Examples(blobs(8), rows % 2, rows, rows[:0], rows // 4), settings, Compute(), 0, Progress()
    )
    old, new = before.state_dict(), after.state_dict()
    changed = [name for name, keys in after.layers().items() if any((old[k] != new[k]).any() for k in keys)]
    assert changed == list(after.layers())[4:]


@pytest.mark.parametrize(("left", "top", "width", "height"), [(0, 0, 512, 512), (150, 0, 700, 560)])
def test_the_brain_starter_points_at_meningiomas_wherever_they_lie_in_the_frame(
    shared, left, top, width, height
):
    model, folder, hits = load_model(find_model("brain-tumour-type")), shared / "data" / "brain", []
    for row in [row for row in rows_of(folder / "labels.csv") if row["label"] == "meningioma"][::45]:
        pixels = np.zeros((height, width), np.uint8)
        pixels[top : top + 512, left : left + 512] = cv2.resize(
            cv2.imread(str(folder / row["file"]), 0), (512, 512)
        )
        answer = model.explain(Frame(pixels))
        x, y = (np.multiply(answer.peak(), (width, height)) - (left, top)) / 512
        hits.append(
            float(row["left"]) <= x <= float(row["right"]) and float(row["top"]) <= y <= float(row["bottom"])
        )
        assert (answer.heat.max(axis=(1, 2)) <= answer.probabilities + 1e-6).all()
    assert np.mean(hits) > 0.7


def test_each_starter_is_small_and_declines_the_others_images(shared):
    for name, other in (("capsule", "brain"), ("brain-tumour-type", "capsule")):
        model, files = load_model(find_model(name)), sorted((shared / "data" / other).glob("*/*.jpg"))[::400]
        frames = [Frame(cv2.imread(str(file))[..., ::-1].copy()) for file in files]
        assert {answer.label for answer in model.answer(list(map(model.picture, frames)))} == {"unfamiliar"}
        assert find_model(name).stat().st_size < 25e6
        assert all((model.card.credit, model.card.applies_to, model.card.figures, model.card.weaknesses))
