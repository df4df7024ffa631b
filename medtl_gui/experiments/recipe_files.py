"""Recipes as TOML: the built-in ones, the user's own, and the copy in a run folder."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import tomli_w

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import check_format_version, write_text
from medtl_gui.base.paths import resource
from medtl_gui.experiments.recipe import Recipe

FORMAT = 3  # earlier ones had fewer keys
BUILT_IN = ("standard", "quick", "wang-2019", "nayyar-2021")
_MOST_BYTES = 1 << 20


def load_recipe(source: str, changes: Mapping[str, Any] | None = None, *, has_gpu: bool = False) -> Recipe:
    """A built-in recipe or a file, with `changes` over it. Its [reduced] table applies at that scale."""
    return recipe_from(read_recipe(source), changes or {}, has_gpu=has_gpu)


def read_recipe(source: str) -> dict[str, Any]:
    path = resource("recipes", f"{source.lower()}.toml") if source.lower() in BUILT_IN else Path(source)
    if not path.is_file():
        raise MedTLError(f"{source} is neither a recipe file nor one of {', '.join(BUILT_IN)}.")
    if path.stat().st_size > _MOST_BYTES:
        raise MedTLError(f"{path} is too large to be a recipe: the limit is 1 MB.")
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise MedTLError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise MedTLError(f"{path} is not valid TOML: {error}.") from error
    check_format_version(path, version := values.pop("format", FORMAT), FORMAT)
    if not values:
        raise MedTLError(f"{path} sets no recipe keys.")
    if not isinstance(values.get("reduced", {}), dict):
        raise MedTLError(f"In {path}, reduced must be a table of keys. To choose a scale, set scale.")
    for key in ("weights", "labels"):  # a file beside the recipe is found from anywhere
        if isinstance(name := values.get(key), str) and name and (path.parent / name).is_file():
            values[key] = str((path.parent / name).absolute())
    if version < 3:  # or its effort would choose mixup, and a stored run would not repeat
        values.setdefault("mixup", 0)
    return {"name": "custom", **values}


def recipe_from(values: Mapping[str, Any], changes: Mapping[str, Any], *, has_gpu: bool) -> Recipe:
    base = dict(values)
    reduced = base.pop("reduced", None)
    asked = base | dict(changes)
    if reduced is not None:
        scale = asked.get("scale", "full" if has_gpu and asked.get("device") != "cpu" else "reduced")
        asked = base | (reduced if scale == "reduced" else {}) | dict(changes) | {"scale": scale}
    elif "scale" in changes and changes["scale"] in ("full", "reduced"):
        asked["scale"] = base.get("scale", "full")  # this recipe has one scale, and results name the true one
    return Recipe.checked(asked)


def parse_changes(settings: Iterable[str]) -> dict[str, Any]:
    """KEY=VALUE pairs. A layer's rate factor is rate_factors.LAYER=VALUE."""
    changes: dict[str, Any] = {}
    for setting in settings:
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            raise MedTLError(f'"{setting}" is not of the form KEY=VALUE.')
        if key.startswith("rate_factors."):
            if not isinstance(changes.get("rate_factors", {}), dict):
                raise MedTLError("Set each factor as rate_factors.LAYER=VALUE.")
            changes["rate_factors"] = changes.get("rate_factors", {}) | {key.partition(".")[2]: value}
        else:
            changes[key.lower().replace("-", "_")] = value
    return changes


def save_recipe(recipe: Recipe, path: Path) -> None:
    write_text(path, tomli_w.dumps({"format": FORMAT, **recipe.model_dump()}))
