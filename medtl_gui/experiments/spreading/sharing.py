"""Hands jobs to workers of either kind, and follows them until they are done."""

import queue
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Point
from medtl_gui.experiments.fitting import Fitter
from medtl_gui.experiments.job_result import JobResult
from medtl_gui.experiments.planning import Job, Plan
from medtl_gui.experiments.run_folder import RunFolder
from medtl_gui.experiments.spreading.connecting import connect
from medtl_gui.experiments.spreading.devices import DeviceWorkers
from medtl_gui.experiments.spreading.errand import briefing
from medtl_gui.experiments.timing import Countdown, Timing

_POLL_SECONDS = 0.1
_WHOLE = 1000


class Sharing:
    def __init__(self, plan: Plan, timing: Timing, folder: RunFolder, progress: Countdown) -> None:
        self._plan, self._timing, self._progress = plan, timing, progress
        reach = plan.reach
        self._workers = connect(reach.scheduler) if reach.scheduler else DeviceWorkers(reach.devices, folder)

    @contextmanager
    def started(self, fitter: Fitter) -> Iterator[None]:
        with closing(self._workers):
            pictures = fitter.pictures()
            self._progress.begin(0)
            with self._explained():
                self._workers.prepare(briefing(self._plan, self._timing), pictures, self._progress)
            yield

    def run(
        self, jobs: list[Job], settings: Mapping[str, str]
    ) -> Iterator[tuple[Job, JobResult, bytes | None]]:
        """In the order of finishing. `settings` go by the jobs' keys."""
        self._progress.begin(sum(self._timing.of_job(self._plan, job) for job in jobs))
        shares = {job.key: 0.0 for job in jobs}
        with self._explained():
            futures = {job.key: self._workers.submit(job, settings[job.key]) for job in jobs}
            while futures:
                self._listen(shares, drawn=next(iter(futures)))
                for job in jobs:
                    if job.key in futures and futures[job.key].done():
                        shares[job.key] = 1
                        result, model = futures.pop(job.key).result()
                        yield job, result, model
                stage = f"Training side by side: {len(jobs) - len(futures)} of {len(jobs)} networks done"
                self._progress.step(stage, round(_WHOLE * sum(shares.values()) / len(jobs)), _WHOLE)

    def _listen(self, shares: dict[str, float], drawn: str) -> None:
        """The live charts follow one job, the earliest that is still under way."""
        with suppress(queue.Empty):
            report = self._workers.reports.get(timeout=_POLL_SECONDS)
            while True:
                key, kind, value = report
                if kind == "share" and key in shares:
                    shares[key] = max(shares[key], value)
                elif kind == "point" and key == drawn:
                    self._progress.report(Point(*value))
                elif kind == "note":
                    self._progress.note(value)
                report = self._workers.reports.get_nowait()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except self._workers.failures as error:
            raise MedTLError(self._workers.failure) from error
