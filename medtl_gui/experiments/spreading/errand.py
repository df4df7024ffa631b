"""A job as another process or computer does it. It is told no file name and no patient id."""

import pickle
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from medtl_gui.base.errors import Cancelled
from medtl_gui.base.progress import Event, Note, Point, Progress, TimeLeft
from medtl_gui.cohorts.cohort import AuditedCohort, Sample
from medtl_gui.experiments.fitting import Fitter
from medtl_gui.experiments.job_result import JobResult
from medtl_gui.experiments.planning import Plan
from medtl_gui.experiments.result_format import MODEL
from medtl_gui.experiments.timing import Countdown, Timing
from medtl_gui.learning.compute import choose_compute
from medtl_gui.models.card import PRIVATE_KEYS
from medtl_gui.models.model_file import save_model

Report = tuple[str, str, Any]  # the job's key, and "share", "point" or "note" with its value
Delivery = tuple[JobResult, bytes | None]  # with a final job's model file
_REPORT_INTERVAL = 0.5  # seconds
_ONE_AT_A_TIME = threading.Lock()  # a process's threads share torch's random numbers


@dataclass(frozen=True)
class Line:
    """A worker's connection to the process that wants the job done."""

    send: Callable[[Report], None]
    stopped: Callable[[], bool]


def briefing(plan: Plan, timing: Timing) -> bytes:
    """All that the jobs share, but for the pictures. It is sent, never stored."""
    cohort = AuditedCohort(
        Path(),
        tuple(Sample(Path(), "", sample.label) for sample in plan.cohort.samples),
        groups=plan.groups,
        duplicate_groups=plan.groups,
        fingerprints=plan.cohort.fingerprints[:0],
        colour=plan.cohort.colour,
    )
    anonymous = replace(
        plan,
        cohort=cohort,
        recipe=plan.recipe.model_copy(update=dict.fromkeys(PRIVATE_KEYS, "")),
        weights=replace(plan.weights, path=Path()),
        inherited=plan.inherited[:0],
        notes=[],
    )
    return pickle.dumps((anonymous, timing, torch.get_num_threads()))


def run_errand(
    briefed: bytes,
    pictures: np.ndarray,
    key: str,
    setting: str,
    line: Line,
    device: str = "",
    checkpoint: Path | None = None,
) -> Delivery:
    plan, timing, threads = pickle.loads(briefed)
    plan = replace(plan, compute=choose_compute(device or plan.reach.device, plan.reach.precision))
    job = next(job for job in plan.jobs if job.key == key)
    threads = min(threads, cpu_count())  # as many as at home, since sums depend on how they are divided
    with _ONE_AT_A_TIME, threadpool_limits(threads):
        torch.set_num_threads(threads)
        if plan.compute.on_cuda:
            torch.cuda.set_device(plan.compute.device)
        progress = Countdown(_Reporter(key, line), timing.of_job(plan, job))
        result, model = Fitter(plan, timing, progress, pictures).run(job, setting, checkpoint, "")
        if model is None:
            return result, None
        with tempfile.TemporaryDirectory() as folder:
            save_model(model, Path(folder, MODEL))
            return result, Path(folder, MODEL).read_bytes()


class _Reporter(Progress):
    def __init__(self, key: str, line: Line) -> None:
        super().__init__(self._relay)
        self._key, self._line = key, line
        self._began, self._sent = time.monotonic(), 0.0

    def check(self) -> None:
        if self._line.stopped():
            raise Cancelled

    def _relay(self, event: Event) -> None:
        now = time.monotonic()
        match event:
            case TimeLeft(seconds) if now - self._sent > _REPORT_INTERVAL:
                self._sent, spent = now, now - self._began
                self._line.send((self._key, "share", spent / (spent + seconds + _REPORT_INTERVAL)))
            case Point():
                self._line.send((self._key, "point", astuple(event)))
            case Note(text):
                self._line.send((self._key, "note", text))
