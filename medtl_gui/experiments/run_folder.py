"""Owns a run folder while a training lasts: what it is for, and the work that is already done."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import check_format_version, read_json, remove_scratch_files, write_json
from medtl_gui.experiments import result_format as stored
from medtl_gui.experiments.job_result import JobResult, read_job_result, write_job_result
from medtl_gui.experiments.model_card import CARD_KEYS
from medtl_gui.experiments.planning import Job, Plan
from medtl_gui.experiments.recipe import Recipe
from medtl_gui.experiments.recipe_files import save_recipe
from medtl_gui.experiments.run_lock import locked

_FORMAT = 1
_FREE_KEYS = (*CARD_KEYS, "final_fit", "scheduler")  # they change none of the run's predictions
_RETUNED_KEYS = ("epochs", "image_size")  # an earlier release's effort may have chosen others
_SAFETENSORS_SCRATCH = ".tmp??????"
_OWN_FILES = (
    stored.RESULTS,
    stored.PREDICTIONS,
    stored.IMAGES,
    stored.ARRAYS,
    stored.COMPARISONS,
    stored.MODEL,
    stored.EVALUATED_MODEL,
    stored.RECIPE,
    stored.CLAIM,
    stored.CHECKPOINTS,
)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoints = path / stored.CHECKPOINTS

    @property
    def evaluated(self) -> bool:
        return (self.path / stored.RESULTS).is_file()

    @property
    def fitted_on_all(self) -> bool:
        return self.evaluated and _recipe_in(stored.read_results_json(self.path)).get("final_fit") is True

    def jobs_left(self, plan: Plan) -> list[Job]:
        """Until the run is evaluated, those whose results are kept count too."""
        if self.fitted_on_all:
            return []
        return [job for job in plan.jobs if job.purpose == "all" or not self.evaluated]

    def continued(self, recipe: Recipe) -> Recipe:
        """With what it leaves open as the run here has it: the card's words, and keys newer than the run."""
        claim = self._claim()
        if claim is None or not self._holds_work():
            return recipe
        theirs, defaults = _recipe_in(claim), _defaults()
        inherited = {key: value for key, value in defaults.items() if key not in theirs}
        kept = (*_FREE_KEYS, *(_RETUNED_KEYS if inherited else ()))
        inherited |= {key: theirs[key] for key in kept if key in theirs}
        asked = recipe.model_dump(exclude_unset=True)
        return Recipe.checked(inherited | asked | ({"final_fit": True} if self.fitted_on_all else {}))

    def rewords(self, recipe: Recipe) -> bool:
        theirs = _defaults() | _recipe_in(self._claim() or {})
        return any(getattr(recipe, key) != theirs[key] for key in CARD_KEYS)

    def check_free(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise MedTLError(f"{self.path} is a file. Choose a folder for the run.")
        for name in _OWN_FILES:
            if (self.path / name).exists():
                raise MedTLError(f"{self.path} already holds other work ({name}). Choose another folder.")

    def check_usable(self, plan: Plan) -> None:
        """It must be free, or hold this very experiment, or hold one that got nowhere."""
        if self._claim() is None:
            self.check_free()
        elif difference := self.difference(plan):
            raise MedTLError(f"{self.path} already holds a run with {difference}. Choose another folder.")

    def difference(self, plan: Plan) -> str:
        """What sets the work here apart from the plan's, if anything."""
        claim = self._claim()
        if claim is None or not self._holds_work():
            return ""
        ours, theirs = _claim_of(plan), _defaults() | _recipe_in(claim)
        if keys := [k for k, value in ours["recipe"].items() if k not in _FREE_KEYS and theirs[k] != value]:
            return f"another {', '.join(keys[:3])}"
        return "" if claim.get("inputs") == ours["inputs"] else "other images, labels or weights"

    @contextmanager
    def claimed(self, plan: Plan) -> Iterator[None]:
        self.check_usable(plan)
        self.path.mkdir(parents=True, exist_ok=True)
        with locked(self.path):
            self.check_usable(plan)
            self._remove_half_written()
            if not self.evaluated:
                self.record(plan)
            yield
            shutil.rmtree(self.checkpoints, ignore_errors=True)

    def record(self, plan: Plan) -> None:
        write_json(self.path / stored.CLAIM, _claim_of(plan))
        save_recipe(plan.recipe, self.path / stored.RECIPE)

    def checkpoint(self, job: Job) -> Path:
        return self.checkpoints / f"{job.key}.safetensors"

    def candidate(self, job: Job) -> Path:
        """Where a final job's model waits while it is the best so far."""
        return self.checkpoints / f"{job.key}.medtl"

    def keep_result(self, job: Job, result: JobResult) -> None:
        write_job_result(self.checkpoints / f"{job.key}.json", result)
        self.checkpoint(job).unlink(missing_ok=True)
        shutil.rmtree(self.checkpoint(job).with_suffix(""), ignore_errors=True)

    def kept_result(self, job: Job, classes: int) -> JobResult | None:
        path = self.checkpoints / f"{job.key}.json"
        return read_job_result(path, job, classes) if path.is_file() else None

    def _remove_half_written(self) -> None:
        for folder in (self.path, *self.checkpoints.glob("**")):
            remove_scratch_files(folder)
            if self._claim():  # before that, such a file is somebody else's
                for path in filter(Path.is_file, folder.glob(_SAFETENSORS_SCRATCH)):
                    path.unlink()

    def _holds_work(self) -> bool:
        return self.evaluated or any(self.checkpoints.glob("[!.]*"))

    def _claim(self) -> dict[str, Any] | None:
        path = self.path / stored.CLAIM
        if not path.is_file():
            return None
        claim = read_json(path)
        check_format_version(path, claim.get("format"), _FORMAT)
        return claim


def _defaults() -> dict[str, Any]:
    """A key's default is how the releases that lacked it behaved."""
    return Recipe().model_dump(mode="json")


def _recipe_in(content: dict[str, Any]) -> dict[str, Any]:
    recipe = content.get("recipe")
    return recipe if isinstance(recipe, dict) else {}


def _claim_of(plan: Plan) -> dict[str, Any]:
    inputs = hashlib.sha256(plan.cohort.fingerprints.tobytes())
    inputs.update(repr([(s.file, s.frame, s.label, s.patient, s.part) for s in plan.cohort.samples]).encode())
    with plan.weights.path.open("rb") as weights:
        inputs.update(hashlib.file_digest(weights, "sha256").digest())
    return {"format": _FORMAT, "inputs": inputs.hexdigest(), "recipe": plan.recipe.model_dump(mode="json")}
