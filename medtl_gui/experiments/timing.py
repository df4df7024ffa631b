"""How long an experiment will take on this machine, and how much of it is left."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from medtl_gui.base.memory import reusing_freed_memory
from medtl_gui.base.progress import Event, Progress, Step, TimeLeft
from medtl_gui.base.threads import cancelling
from medtl_gui.experiments.pictures import load_pictures
from medtl_gui.experiments.planning import Job, Plan
from medtl_gui.imaging.preprocessing import Preparation
from medtl_gui.learning.backbones import untrained_network
from medtl_gui.learning.inference import read_out
from medtl_gui.learning.optimiser import Stepper, TuningSettings
from medtl_gui.learning.variants import epoch_length, random_variants

_SAMPLE = 32  # pictures
_CHECKPOINT_RATE = 800e6  # bytes a second
# Seconds per million pairs of training images, as measured on two cores.
_SELECTION_COST, _COMPARISON_COST = 1.5, 1.0


@dataclass(frozen=True)
class Timing:
    """Measured seconds per picture, and per epoch for the checkpoint."""

    loading: float
    training: float
    reading: float
    checkpoint: float

    def of_loading(self, plan: Plan) -> float:
        return self.loading * len(plan.cohort.samples)

    def of_tuning(self, plan: Plan, job: Job) -> float:
        recipe = plan.recipe
        kind = "none" if job.purpose == "unaugmented" else recipe.augmentation
        shown = epoch_length(kind, len(job.split.train), recipe.augmentation_share)
        validated = len(job.split.validation)
        return recipe.epochs * (shown * self.training + validated * self.reading + self.checkpoint)

    def of_reading(self, plan: Plan, job: Job) -> float:
        passes = {"final": 1, "all": 2}.get(job.purpose, 0)  # the final fit reads with its sibling too
        return self.reading * (passes * len(plan.cohort.samples) or len(job.split.validation))

    def of_classifiers(self, plan: Plan, job: Job) -> float:
        if job.purpose != "final":
            return 0
        recipe, pairs = plan.recipe, len(job.split.train) ** 2 / 1e6
        selection = _SELECTION_COST * recipe.population * recipe.generations / 2000
        return 1 + pairs * (
            selection * (recipe.selection != "none") + _COMPARISON_COST * recipe.compare_classifiers
        )

    def of_job(self, plan: Plan, job: Job) -> float:
        return self.of_tuning(plan, job) + self.of_reading(plan, job) + self.of_classifiers(plan, job)

    def total(self, plan: Plan) -> float:
        """With every epoch run: early stopping can only shorten it."""
        return self.of_loading(plan) + sum(self.of_job(plan, job) for job in plan.jobs)


def measure_timing(plan: Plan, progress: Progress) -> Timing:
    """Times a few real steps on a throwaway network."""
    progress.step("Measuring this computer’s speed")
    recipe, samples, quiet = plan.recipe, plan.cohort.samples, cancelling(progress)
    chosen = samples[max(0, len(samples) // 2 - _SAMPLE // 2) :][:_SAMPLE]
    start = time.perf_counter()
    pictures = load_pictures(chosen, recipe.part(Preparation), quiet)
    loading = (time.perf_counter() - start) / len(chosen)
    network = plan.compute.place(untrained_network(recipe.backbone, 2))
    exact = replace(plan.compute, precision="float32")
    training = 0.0
    with reusing_freed_memory():
        rows = np.arange(plan.compute.reading_batch) % len(pictures)
        reading = _warm_seconds(lambda: read_out(network, pictures, rows, exact, quiet)) / len(rows)
        if recipe.epochs:
            settings = replace(recipe.part(TuningSettings), setting="E")
            stepper = Stepper(network, settings, np.ones(2), plan.compute)
            stepper.begin_epoch()
            batch = plan.compute.upload(pictures[np.arange(recipe.batch_size) % len(pictures)])
            variants = random_variants(recipe.augmentation, len(batch), False, np.random.default_rng(0))
            labels = np.arange(len(batch)) % 2
            training = _warm_seconds(lambda: stepper.step(batch, variants, labels, 0, quiet).cpu()) / len(
                batch
            )
    stored = 3 * 4 * sum(parameter.numel() for parameter in network.parameters())
    return Timing(loading, training, reading, stored / _CHECKPOINT_RATE)


def _warm_seconds(work: Callable[[], object]) -> float:
    """The quickest of a few tries. The first ones pay for memory and for choosing kernels."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < 6 and sum(times) < 2):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


class Countdown(Progress):
    """Passes reports on, and adds the time left: the estimate, corrected by the pace so far."""

    _TRUST = 15  # seconds of work for which the estimate counts as much as the pace

    def __init__(self, outer: Progress, estimate: float) -> None:
        super().__init__(self._relay)
        self._outer, self._after = outer, estimate
        self._length = self._worked = self._elapsed = 0.0
        self._last: tuple[float, float] | None = None
        self._prefix = ""

    def check(self) -> None:
        self._outer.check()

    def begin(self, estimate: float, prefix: str = "") -> None:
        """Start the next phase, whose steps count from 0 to their total."""
        self._after -= estimate
        self._length, self._last, self._prefix = estimate, None, prefix

    def _relay(self, event: Event) -> None:
        if not isinstance(event, Step):
            self._outer.report(event)
            return
        self._outer.report(replace(event, stage=self._prefix + event.stage))
        share, now = event.done / max(event.total, 1), time.monotonic()
        if self._last and share < self._last[0]:  # a later stage of the same phase
            return
        if self._last:
            self._worked += (share - self._last[0]) * self._length
            self._elapsed += now - self._last[1]
        self._last = (share, now)
        pace = (self._elapsed + self._TRUST) / (self._worked + self._TRUST)
        self._outer.report(TimeLeft(max(0, pace * (self._after + (1 - share) * self._length))))
