"""Carries out a plan: its jobs in order, the choices made on validation, and the run's files."""

import shutil
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from medtl_gui.base.files import atomic_path
from medtl_gui.base.progress import Progress
from medtl_gui.evaluation.calibration import balancing_weights
from medtl_gui.experiments.fitting import Fitter, JobResult
from medtl_gui.experiments.outcome import Arm, Outcome, Predictions
from medtl_gui.experiments.planning import Job, Plan
from medtl_gui.experiments.result_format import MODEL
from medtl_gui.experiments.result_list import remember_run
from medtl_gui.experiments.results import save_results
from medtl_gui.experiments.run_folder import RunFolder
from medtl_gui.experiments.timing import Countdown, Timing
from medtl_gui.learning.compute import available_devices
from medtl_gui.models.model_file import save_model


def train(plan: Plan, timing: Timing, folder: Path, progress: Progress) -> None:
    """Start the run in `folder`, or go on with it from where it stopped."""
    run_folder = RunFolder(folder)
    with run_folder.claimed(plan):
        if not run_folder.finished:
            _Training(plan, timing, run_folder, progress).run()
    remember_run(folder)


class _Training:
    def __init__(self, plan: Plan, timing: Timing, folder: RunFolder, progress: Progress) -> None:
        self._plan, self._timing, self._folder = plan, timing, folder
        self._progress = Countdown(progress, timing.total(plan))
        self._labels = plan.labels()
        self._done: list[tuple[Job, JobResult]] = []

    def run(self) -> None:
        plan, progress, started = self._plan, self._progress, time.monotonic()
        fitter = Fitter(plan, self._timing, progress)
        for job in plan.jobs:
            if kept := self._folder.kept_result(job):
                progress.begin(self._timing.of_job(plan, job))
                progress.note(f"Resuming: {self._title(job) or 'training'} is already done.")
                self._done.append((job, kept))
            else:
                self._do(job, fitter)
        del fitter
        progress.begin(0)
        with atomic_path(self._folder.path / MODEL) as scratch:
            shutil.copyfile(self._folder.candidate(self._best()[0]), scratch)
        save_results(self._folder.path, self._outcome(time.monotonic() - started), progress)

    def _do(self, job: Job, fitter: Fitter) -> None:
        title = self._title(job)
        setting = job.setting or self._chosen_setting()
        result, model = fitter.run(job, setting, self._folder.checkpoint(job), title and f"{title}: ")
        self._done.append((job, result))
        if model and self._best()[0] is job:
            save_model(model, self._folder.candidate(job))
        self._folder.keep_result(job, result)
        if model:
            best = self._best()[0]
            for other in self._plan.final_jobs:
                if other is not best:
                    self._folder.candidate(other).unlink(missing_ok=True)
        if title:
            score = self._score(_validation(result))
            self._progress.note(f"{title}: {score:.1%} on validation.")

    def _title(self, job: Job) -> str:
        if len(self._plan.jobs) == 1:
            return ""
        unit = "fold" if self._plan.recipe.protocol == "k-fold" else "run"
        lead = {"setting": f"Setting {job.setting}, {unit}", "unaugmented": f"No augmentation, {unit}"}
        return f"{lead.get(job.purpose, unit.title())} {job.run} of {len(self._plan.final_jobs)}"

    def _score(self, validation: Predictions) -> float:
        """Accuracy, balanced over the classes where training was."""
        labels = self._labels[validation.samples]
        weights = balancing_weights(labels, labels.max() + 1)[labels]
        weighted = self._plan.recipe.class_weighting
        return float(np.average(validation.predicted == labels, weights=weights if weighted else None))

    def _of(self, purpose: str, setting: str = "") -> list[Predictions]:
        return [
            result.network_validation
            for job, result in self._done
            if (job.purpose, job.setting) == (purpose, setting)
        ]

    def _chosen_setting(self) -> str:
        settings = self._plan.recipe.setting
        if len(settings) == 1:
            return settings
        # Of equals, the one that transfers most.
        return max(settings[::-1], key=lambda setting: sum(map(self._score, self._of("setting", setting))))

    def _best(self) -> tuple[Job, JobResult]:
        finals = [pair for pair in self._done if pair[0].purpose == "final"]
        return max(finals, key=lambda pair: self._score(_validation(pair[1])))

    def _arms(self, finals: list[JobResult], best: JobResult) -> list[Arm]:
        recipe, arms = self._plan.recipe, []
        if len(recipe.setting) > 1:
            chosen = self._chosen_setting()
            arms += [Arm("setting", s, self._of("setting", s), s == chosen) for s in recipe.setting]
        if recipe.compare_augmentation:
            arms.append(Arm("augmentation", "Without augmentation", self._of("unaugmented")))
            arms.append(Arm("augmentation", "With augmentation", self._of("final"), chosen=True))
        for place, arm in enumerate(best.arms):
            arms.append(replace(arm, predictions=[result.arms[place].predictions[0] for result in finals]))
        return arms

    def _outcome(self, seconds: float) -> Outcome:
        plan = self._plan
        best_job, best = self._best()
        finals = [result for job, result in self._done if job.purpose == "final"]
        return Outcome(
            kind="training",
            recipe=plan.recipe,
            cohort=plan.cohort,
            classes=plan.cohort.classes,
            groups=plan.groups,
            runs=[result.predictions for result in finals if result.predictions],
            chosen_run=best_job.run,
            device=available_devices()[plan.compute.device],
            seconds=seconds,
            positive_class=plan.recipe.positive_class or None,
            threshold=best.threshold,
            arms=self._arms(finals, best),
            curves=[curve for result in finals for curve in result.curves],
            scatter=best.scatter,
            notes=list(dict.fromkeys([*plan.notes, *(note for result in finals for note in result.notes)])),
            synthetic=plan.synthetic,
        )


def _validation(result: JobResult) -> Predictions:
    return result.predictions.only("validation") if result.predictions else result.network_validation
