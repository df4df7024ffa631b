"""Owns a run folder while a training lasts: what it is for, and the work that is already done."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import check_format_version, read_json, write_json
from medtl_gui.experiments import result_format
from medtl_gui.experiments.fitting import JobResult
from medtl_gui.experiments.outcome import Arm, Curve, Predictions
from medtl_gui.experiments.planning import Job, Plan
from medtl_gui.experiments.recipe_files import save_recipe

_FORMAT = 1
_CLAIM, _CHECKPOINTS = "run.json", "checkpoints"
_RESULT_FILES = (
    result_format.RESULTS,
    result_format.PREDICTIONS,
    result_format.IMAGES,
    result_format.ARRAYS,
    result_format.COMPARISONS,
    result_format.MODEL,
)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._checkpoints = path / _CHECKPOINTS

    @property
    def finished(self) -> bool:
        return (self.path / result_format.RESULTS).is_file()

    def check_free(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise MedTLError(f"{self.path} is a file. Choose a folder for the run.")
        for name in (*_RESULT_FILES, result_format.RECIPE, _CLAIM, _CHECKPOINTS):
            if (self.path / name).exists():
                raise MedTLError(f"{self.path} already holds other work ({name}). Choose another folder.")

    def check_usable(self, plan: Plan) -> None:
        """It must be free, or hold this very experiment, or hold one that got nowhere."""
        if not (self.path / _CLAIM).is_file():
            self.check_free()
            return
        claim = read_json(self.path / _CLAIM)
        check_format_version(self.path / _CLAIM, claim.get("format"), _FORMAT)
        ours = _claim(plan)
        if claim != ours and (self.finished or any(self._checkpoints.glob("[!.]*"))):
            theirs = claim.get("recipe", {})
            keys = [key for key, value in ours["recipe"].items() if theirs.get(key) != value]
            difference = f"another {', '.join(keys[:3])}" if keys else "other images, labels or weights"
            raise MedTLError(f"{self.path} already holds a run with {difference}. Choose another folder.")

    @contextmanager
    def claimed(self, plan: Plan) -> Iterator[None]:
        self.check_usable(plan)
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock", timeout=0)
        try:
            lock.acquire()
        except Timeout as error:
            raise MedTLError(f"Another MedTL is already training in {self.path}.") from error
        try:
            self.check_usable(plan)
            if not self.finished:
                write_json(self.path / _CLAIM, _claim(plan))
                save_recipe(plan.recipe, self.path / result_format.RECIPE)
            yield
            if self.finished:
                shutil.rmtree(self._checkpoints, ignore_errors=True)
        finally:
            lock.release()

    def checkpoint(self, job: Job) -> Path:
        return self._checkpoints / f"{job.key}.safetensors"

    def candidate(self, job: Job) -> Path:
        """Where a final job's model waits while it is the best so far."""
        return self._checkpoints / f"{job.key}.medtl"

    def keep_result(self, job: Job, result: JobResult) -> None:
        write_json(self._checkpoints / f"{job.key}.json", _plain(asdict(result)))
        self.checkpoint(job).unlink(missing_ok=True)

    def kept_result(self, job: Job) -> JobResult | None:
        path = self._checkpoints / f"{job.key}.json"
        if not path.is_file():
            return None
        kept = read_json(path)
        return JobResult(
            _predictions(kept["network_validation"]),
            kept["predictions"] and _predictions(kept["predictions"]),
            kept["threshold"],
            [Arm(**arm | {"predictions": [*map(_predictions, arm["predictions"])]}) for arm in kept["arms"]],
            [Curve(**curve) for curve in kept["curves"]],
            kept["scatter"] and np.array(kept["scatter"], np.float32),
            kept["notes"],
        )


def _claim(plan: Plan) -> dict[str, Any]:
    inputs = hashlib.sha256(plan.cohort.fingerprints.tobytes())
    inputs.update(repr([(s.file, s.frame, s.label, s.patient, s.part) for s in plan.cohort.samples]).encode())
    with plan.weights.path.open("rb") as weights:
        inputs.update(hashlib.file_digest(weights, "sha256").digest())
    return {"format": _FORMAT, "inputs": inputs.hexdigest(), "recipe": plan.recipe.model_dump()}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _predictions(kept: dict[str, Any]) -> Predictions:
    return Predictions(kept["run"], **{key: np.array(value) for key, value in kept.items() if key != "run"})
