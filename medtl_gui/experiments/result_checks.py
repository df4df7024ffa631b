"""What a stored run must hold for its figures to be drawn. Each check raises a ValueError."""

import json
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from medtl_gui.experiments.outcome import Predictions
from medtl_gui.experiments.recipe import Recipe
from medtl_gui.experiments.result_data import Results

Number = Annotated[float, Field(ge=-1e12, le=1e12)]
Estimates = dict[str, dict[str, Number | None]]
Name = Annotated[str, Field(min_length=1)]


class _Stored(BaseModel):
    """Keys that a later release adds are passed over."""

    model_config = ConfigDict(strict=True)


class _Arm(_Stored):
    comparison: str
    name: Name
    runs: list[int]
    chosen: bool
    columns: Annotated[int, Field(ge=0, le=10**9)] | None
    seconds: Number | None


class _Curve(_Stored):
    run: int
    chart: str
    series: str


class _Test(_Stored):
    measures: Estimates
    per_class: dict[str, Estimates]
    calibration_error: Number


class _Description(_Stored):
    kind: Literal["training", "evaluation"]
    finished: Annotated[str, Field(pattern=r"^2\d{3}-")]
    classes: Annotated[list[str], Field(min_length=2)]
    threshold: Number | None
    synthetic: bool
    notes: list[str]
    test: _Test
    runs: list[int]
    chosen_run: int
    device: str
    seconds: Number
    recipe: dict[str, Any]
    versions: dict[str, str]
    arms: list[_Arm]
    curves: list[_Curve]


class _Finding(_Stored):
    kind: str
    message: str
    action: str
    files: list[str]


class _Texts(_Stored):
    folder: str
    paths: list[str]
    files: list[str]
    patients: list[str]
    columns: dict[str, list[str]]
    findings: list[_Finding]


_KINDS: dict[type, TypeAdapter[Any]] = {
    str: TypeAdapter(str),
    bool: TypeAdapter(bool),
    int: TypeAdapter(Number),
    float: TypeAdapter(Number),
    dict: TypeAdapter(dict[str, Number]),
}


def check_description(content: dict[str, Any]) -> None:
    _Description.model_validate(content)
    json.dumps(content, ensure_ascii=False).encode()  # half a Unicode character cannot be shown
    # Only the kind of each value, as another release may allow other values.
    for key, default in Recipe().model_dump().items():
        if key in content["recipe"] and type(default) in _KINDS:
            _KINDS[type(default)].validate_python(content["recipe"][key], strict=True)


def check_texts(texts: dict[str, Any]) -> None:
    _Texts.model_validate(texts)


def check_arrays(results: Results) -> None:
    images, classes = results.images, len(results.classes)
    count = len(images.files)
    _require(len(set(results.classes)) == classes and results.positive in (None, 0, 1))
    _require(results.positive is None or classes == 2)
    _require(_below(images.labels, classes) and _below(images.frames, 2**31) and _below(images.groups, 2**31))
    _require(images.fingerprints.ndim == 2 and images.fingerprints.dtype == np.uint8)
    for run in (*results.runs, *(run for arm in results.arms for run in arm.predictions)):
        _check_run(run, count, classes)
    _require(all("test" in run.parts for run in results.runs))
    if results.scatter is not None:
        _require(results.scatter.shape == (count, 2) and results.scatter.dtype.kind == "f")
    for curve in results.curves:
        _require(np.ndim(curve.x) == 1 and np.asarray([curve.x, curve.y]).dtype.kind == "f")


def _check_run(run: Predictions, images: int, classes: int) -> None:
    _require(_below(run.samples, images) and _below(run.predicted, classes))
    _require(len(run.samples) > 0 and run.samples.shape == run.parts.shape == run.predicted.shape)
    _require(run.probabilities.dtype.kind == "f" and (abs(run.probabilities - 0.5) < 0.501).all())


def _below(numbers: np.ndarray, limit: int) -> bool:
    whole = numbers.ndim == 1 and numbers.dtype.kind in "iu"
    return whole and bool(((numbers >= 0) & (numbers < limit)).all())


def _require(holds: object) -> None:
    if not holds:
        raise ValueError("the arrays do not fit the run")
