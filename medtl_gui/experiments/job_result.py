"""What one job found, and the file in which it waits for the run's end."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import check_format_version, read_json, write_json
from medtl_gui.experiments.outcome import Arm, Curve, Predictions
from medtl_gui.experiments.planning import Job
from medtl_gui.experiments.result_format import PARTS

_FORMAT = 1


@dataclass(frozen=True)
class JobResult:
    network_validation: Predictions  # by the network's own head: settings and augmentation are compared on it
    predictions: Predictions | None = None  # of a final job
    threshold: float | None = None
    arms: list[Arm] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    scatter: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)
    device: str = ""  # in words


def write_job_result(path: Path, result: JobResult) -> None:
    write_json(path, {"format": _FORMAT, **_plain(asdict(result))})


def read_job_result(path: Path, job: Job, classes: int) -> JobResult:
    kept = read_json(path)
    check_format_version(path, kept.get("format", _FORMAT), _FORMAT)
    rows = np.concatenate([job.split.train, job.split.validation, job.split.test])

    def predictions(values: dict[str, Any]) -> Predictions:
        if not set(values["parts"]) <= set(PARTS):
            raise ValueError("no such part")
        samples, predicted = (np.array(values[key], np.int64) for key in ("samples", "predicted"))
        probabilities, parts = np.array(values["probabilities"], float), np.array(values["parts"])
        if not (
            samples.shape == predicted.shape == parts.shape
            and probabilities.shape == (len(samples), classes)
            and np.isin(samples, rows).all()
            and np.isin(predicted, range(classes)).all()
            and "validation" in parts
        ):
            raise ValueError("not this job's answers")
        return Predictions(job.run, samples, parts, probabilities, predicted)

    def typed(kind: Any, value: Any) -> Any:
        return TypeAdapter(kind).validate_python(value)

    try:
        return JobResult(
            predictions(kept["network_validation"]),
            predictions(kept["predictions"]) if job.purpose == "final" else None,
            typed(float | None, kept["threshold"]),
            [Arm(**arm | {"predictions": [*map(predictions, arm["predictions"])]}) for arm in kept["arms"]],
            typed(list[Curve], kept["curves"]),
            None if kept["scatter"] is None else np.array(kept["scatter"], np.float32).reshape(-1, 2),
            typed(list[str], kept["notes"]),
            typed(str, kept.get("device", "")),
        )
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise MedTLError(f"{path} is damaged. Delete it, and that part of the run is repeated.") from error


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
