"""Recipes and runs come from other people. Whatever they hold, they open properly or give a plain message."""

import json
import os
import random
import shutil
import tomllib
from contextlib import suppress

import numpy as np
import pytest
import tomli_w

from medtl_gui.base.errors import Cancelled, MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.experiments.recipe import Recipe
from medtl_gui.experiments.recipe_files import load_recipe, parse_changes, save_recipe
from medtl_gui.experiments.result_list import known_runs, remember_run
from medtl_gui.experiments.results import load_results
from medtl_gui.experiments.training import train
from medtl_gui.experiments.unfinished import unfinished_runs
from medtl_gui.reports.contents import sections
from medtl_gui.reports.methods import method_name
from medtl_gui.reports.summary import summary_text
from tests.outcomes import made_up_outcome, made_up_samples, saved
from tests.training import TIMING, cancelling_at, make_plan

ROUNDS = int(os.environ.get("MEDTL_TEST_FUZZ", 1))
TOML_VALUES = [-1, 0, 2, 10**18, 0.5, 1e308, float("nan"), True, "", "x", "\0", "x" * 5000, [], [[1]], {}]
TOML_VALUES += [{"a": "b"}, {"a": 1}, "~nobody-here/x", "reduced"]
JSON_VALUES = [*TOML_VALUES, None, 10**400, "\ud800", "0001-01-01T00:00:00+23:00"]
ARRAY_HARMS = [
    lambda a: a[:0],
    lambda a: a[:-1],
    lambda a: a[..., None],
    lambda a: a.flat[0],
    lambda a: a.astype(str),
    lambda a: a.astype(float),
    lambda a: a.astype(bool),
    lambda a: a.astype(np.int64) - 1,
    lambda a: a.astype(np.int64) + 2**40,
    lambda a: a * np.nan,
    np.zeros_like,
]


def harmed(value, chance, values=JSON_VALUES):
    """With one entry, at any depth, replaced or removed."""
    if not (isinstance(value, dict | list) and value):
        return chance.choice(values)
    value, key = value.copy(), chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if (draw := chance.random()) < 0.1:
        del value[key]
    else:
        value[key] = chance.choice(values) if draw < 0.3 else harmed(value[key], chance, values)
    return value


def harm_file(path, chance):
    if path.suffix == ".json":
        return path.write_text(json.dumps(harmed(json.loads(path.read_text()), chance)))
    arrays = dict(np.load(path))
    name = chance.choice(sorted(arrays.keys() - {"stamp"}))
    with suppress(IndexError):
        arrays[name] = chance.choice(ARRAY_HARMS)(arrays[name])
    return np.savez(path, **arrays)


def test_a_recipe_with_any_value_in_any_key(tmp_path):
    path, accepted = tmp_path / "recipe.toml", 0
    for key in (*Recipe.model_fields, "format", "reduced"):
        for value in TOML_VALUES:
            path.write_text(tomli_w.dumps({"seed": 1, "reduced": {"runs": 2}} | {key: value}))
            with suppress(MedTLError, OSError):  # a name too long for the system is said so
                recipe = load_recipe(str(path))
                save_recipe(recipe, path)
                assert tomllib.loads(path.read_text())[key if key in Recipe.model_fields else "seed"] == (
                    getattr(recipe, key, 1)
                )
                accepted += 1
    assert accepted > 50


@pytest.mark.parametrize(
    "text",
    ["epochs = " + "9" * 5000, "a = " + "[" * 5000, "name = 1979-05-27", "reduced = {reduced = {}}", "\0"],
    ids=["long number", "deep list", "date", "nested scale", "zero byte"],
)
def test_a_recipe_that_strains_the_parser(tmp_path, text):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(MedTLError) as caught:
        load_recipe(str(tmp_path / "recipe.toml"))
    assert len(str(caught.value)) < 2000


@pytest.mark.parametrize("key", ["labels", "weights"])
@pytest.mark.parametrize("name", ["\0", "x" * 5000, "~nobody-here/x"], ids=["zero byte", "long", "no user"])
def test_a_recipe_that_names_an_impossible_file(drawn, small, key, name):
    with pytest.raises((MedTLError, OSError)):
        make_plan(drawn, "quick", small | {key: name})


def test_changes_that_contradict_each_other():
    with pytest.raises(MedTLError, match="rate_factors"):
        load_recipe("quick", parse_changes(["rate_factors=1", "rate_factors.head=2"]))


@pytest.mark.parametrize("name", ["results.json", "images.json", "results.npz", "comparisons.npz"])
def test_a_finished_run_with_any_value_anywhere(tmp_path, name):
    samples = made_up_samples(("normal", "ulcer"), patients=20, images=2)
    saved(tmp_path, made_up_outcome(samples, papers=name == "comparisons.npz" or ROUNDS > 1))
    remember_run(tmp_path)
    path, chance, refused = tmp_path / name, random.Random(ROUNDS), 0
    whole = path.read_bytes()
    for _ in range(ROUNDS * (40 if name == "results.json" else 12)):
        path.write_bytes(whole)
        harm_file(path, chance)
        for run in known_runs():
            assert isinstance(run.recipe_name, str) and isinstance(run.kind, str)
        try:
            results = load_results(tmp_path)
        except MedTLError:
            refused += 1
            continue
        f"{summary_text(results)} {method_name(results)}".encode()
        assert all(section.build() is not None for section in sections(results))
    assert refused


def test_an_unfinished_run_with_any_value_anywhere(drawn, small, tmp_path, medtl_home):
    plan, chance = make_plan(drawn, "quick", small | {"runs": 2}), random.Random(ROUNDS)
    with pytest.raises(Cancelled):
        train(plan, TIMING, tmp_path / "begun", cancelling_at("Working out"))
    (entry,) = (medtl_home / "unfinished-runs").iterdir()
    listed = entry.read_bytes()
    for _ in range(30 * ROUNDS):
        entry.write_bytes(listed)
        harm_file(entry, chance)
        assert all(
            isinstance(run.final_fit, bool) and isinstance(run.device, str) for run in unfinished_runs()
        )
    for number in range(10 * ROUNDS):
        run = shutil.copytree(tmp_path / "begun", tmp_path / str(number), copy_function=linked_or_copied)
        harm_file(run / chance.choice(["run.json", *(f"checkpoints/final-{n}.json" for n in (1, 2))]), chance)
        with suppress(MedTLError):
            train(plan, TIMING, run, Progress())
            assert summary_text(load_results(run))
        shutil.rmtree(run)


def linked_or_copied(source, target):
    (os.link if source.endswith(".medtl") else shutil.copyfile)(source, target)
