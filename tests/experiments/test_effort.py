import json
import shutil

import pytest

from medtl_gui.experiments.effort import suited_keys, suited_recipe
from medtl_gui.experiments.recipe_files import load_recipe
from medtl_gui.experiments.run_folder import RunFolder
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


def test_an_earlier_releases_run_goes_on_with_what_its_effort_chose(drawn_model, tmp_path):
    run = shutil.copytree(drawn_model.parent, tmp_path / "run")
    assert "epochs" not in RunFolder(run).continued(load_recipe("standard")).model_fields_set
    claim = json.loads((run / "run.json").read_text())
    claim["recipe"] |= {"epochs": 20, "image_size": 192}
    del claim["recipe"]["mixup"]
    (run / "run.json").write_text(json.dumps(claim))
    recipe = suited_recipe(RunFolder(run).continued(load_recipe("standard")), Compute(), 2000, False)
    assert (recipe.epochs, recipe.image_size, recipe.mixup) == (20, 192, 0)


@pytest.mark.parametrize("text", ['format = 1\nname = "standard"', 'backbone = "mobilenetv3"'])
def test_a_recipe_file_without_an_effort_trains_as_it_always_has(tmp_path, text):
    (tmp_path / "old.toml").write_text(text)
    assert keys(str(tmp_path / "old.toml")) == {"image_size": 224, "learning_rate": 1e-3, "epochs": 5}
