import tomllib
from pathlib import Path

import pytest

from medtl_gui.base.errors import MedTLError
from medtl_gui.experiments.recipe_files import BUILT_IN, load_recipe, parse_changes, save_recipe
from medtl_gui.models.class_names import likely_positive
from tests.training import make_plan


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_saved_recipe_reads_back_the_same(name, tmp_path):
    recipe = load_recipe(name, parse_changes(["seed = 7", "rate_factors.layer4.1=0.5"]))
    save_recipe(recipe, tmp_path / "r.toml")
    assert load_recipe(str(tmp_path / "r.toml"), has_gpu=True).model_dump() == recipe.model_dump()
    assert (recipe.seed, recipe.rate_factors) == (7, {"layer4.1": 0.5})


def test_the_scale_follows_the_machine_and_yields_to_the_user():
    assert load_recipe("wang-2019").scale == "reduced"
    assert load_recipe("wang-2019", {"device": "cpu"}, has_gpu=True).scale == "reduced"
    full = load_recipe("wang-2019", has_gpu=True)
    assert (full.scale, full.runs, full.epochs, full.batch_size, full.augmentation_share) == (
        "full",
        10,
        10,
        128,
        1,
    )
    assert load_recipe("wang-2019", {"runs": "7"}).runs == 7


def test_a_recipe_saved_by_notepad_reads(tmp_path):
    (tmp_path / "r.toml").write_bytes('\ufeffepochs = 3\r\nsetting = "c"\r\n'.encode())
    recipe = load_recipe(str(tmp_path / "r.toml"))
    assert (recipe.epochs, recipe.setting) == (3, "C")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("epocs=3", "Did you mean epochs"),
        ("epochs=many", 'epochs cannot be "many"'),
        ("learning_rate=nan", "learning_rate cannot be"),
        ("setting=F", "letters A to E"),
        ("backbone=vgg", "Choose from: .*alexnet"),
        ("epochs=0", "needs a classifier"),
        ("epochs", "KEY=VALUE"),
    ],
)
def test_a_bad_key_is_named(setting, message):
    with pytest.raises(MedTLError, match=message):
        load_recipe("standard", parse_changes([setting]))


def test_a_frozen_network_may_not_have_random_layers():
    with pytest.raises(MedTLError, match="replaced layers random"):
        load_recipe("quick", {"setting": "C"})


def test_a_small_cohort_gets_more_epochs_unless_they_are_given(drawn, small):
    assert make_plan(drawn, "standard", small).recipe.epochs > 5
    assert make_plan(drawn, "standard", small | {"epochs": 1}).recipe.epochs == 1


@pytest.mark.parametrize(
    ("classes", "positive"),
    [
        (["alcoholic", "non-alcoholic"], 0),
        (["bleeding", "normal"], 0),
        (["no", "yes"], 1),
        (["0", "1"], 1),
        (["glioma", "notumor"], 0),
        (["abnormal", "normal"], 0),
        (["ER+", "ER-"], 0),
        (["cancer", "no_cancer"], 0),
        (["benign", "nodule"], 1),
    ],
)
def test_the_positive_class_is_the_one_that_is_not_healthy(classes, positive):
    assert likely_positive(classes) == classes[positive]


def test_a_format_1_recipe_keeps_every_value():
    path = Path(__file__).with_name("recipe-format-1.toml")
    stored = tomllib.loads(path.read_text())
    del stored["format"]
    assert load_recipe(str(path)).model_dump(include=set(stored)) == stored
