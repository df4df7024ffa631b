import pytest

from medtl_gui.experiments.effort import suited_keys, suited_recipe
from medtl_gui.experiments.recipe_files import load_recipe
from medtl_gui.learning.compute import Compute


def keys(name="standard", images=2000, colour=False, device="cpu", **changes):
    return suited_keys(load_recipe(name, changes), Compute(device), images, colour)


def test_more_effort_a_gpu_and_fewer_images_each_give_more_epochs():
    low, normal, high = (keys(effort=each)["epochs"] for each in ("low", "normal", "high"))
    assert low < normal < high == keys(device="cuda:0")["epochs"]
    assert keys(images=40_000)["epochs"] < normal < keys(images=200)["epochs"] <= 40


def test_only_grey_images_are_cropped():
    assert (keys()["crop"], keys(colour=True)["crop"]) == (True, False)


def test_layers_with_rates_of_their_own_are_not_frozen():
    assert keys()["frozen_layers"] > 0 == keys(rate_factors={"stem": 0.1})["frozen_layers"]


def test_images_are_blended_unless_plainer_variations_or_an_earlier_recipe_are_chosen(tmp_path):
    (tmp_path / "old.toml").write_text('format = 2\neffort = "normal"')

    def mixup(name, **changes):
        return suited_recipe(load_recipe(name, changes), Compute(), 2000, False).mixup

    assert mixup("standard") > 0
    assert mixup("standard", augmentation="none") == mixup(str(tmp_path / "old.toml")) == 0


@pytest.mark.parametrize("text", ['format = 1\nname = "standard"', 'backbone = "mobilenetv3"'])
def test_a_recipe_file_without_an_effort_trains_as_it_always_has(tmp_path, text):
    (tmp_path / "old.toml").write_text(text)
    assert keys(str(tmp_path / "old.toml")) == {"image_size": 224, "learning_rate": 1e-3, "epochs": 5}
