"""The names and shapes of a run's results files. Every later release must read them: see docs/results.md."""

import math
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import check_format_version, read_json

FORMAT = 1
RESULTS = "results.json"
PREDICTIONS = "predictions.csv"
IMAGES = "images.json"
ARRAYS = "results.npz"
COMPARISONS = "comparisons.npz"
MODEL = "model.medtl"
EVALUATED_MODEL = "evaluated.medtl"  # after a final fit, the model that the results are of
RECIPE = "recipe.toml"
CLAIM = "run.json"
CHECKPOINTS = "checkpoints"
PARTS = ("train", "validation", "test", "cross-validation")  # stored by position: only ever append


def read_results_json(folder: Path) -> dict[str, Any]:
    source = folder / RESULTS
    if not source.is_file():
        if folder.is_file():
            raise MedTLError(f"{folder} is a file. Choose the run's folder, which holds {RESULTS}.")
        if not folder.is_dir():
            raise MedTLError(f"{folder} is not a folder. It may have been moved or deleted.")
        if (folder / RECIPE).exists():
            raise MedTLError(f"The run in {folder} has not finished. Start it again to resume it.")
        raise MedTLError(f"{folder} is not a finished run: it has no {RESULTS}.")
    content = read_json(source)
    check_format_version(source, content.get("format"), FORMAT)
    return content


def stored_estimates(estimates: Mapping[str, Any]) -> dict[str, dict[str, float | None]]:
    """JSON has no NaN, so what is undefined is null."""
    return {
        name: {key: None if math.isnan(number) else number for key, number in asdict(estimate).items()}
        for name, estimate in estimates.items()
    }
