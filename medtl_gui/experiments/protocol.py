"""The evaluation: a plan's jobs, the choices made on validation, and the run's results."""

import time
from dataclasses import replace

import numpy as np

from medtl_gui.base.files import atomic_path
from medtl_gui.evaluation.calibration import balancing_weights
from medtl_gui.experiments.fitting import Fitter
from medtl_gui.experiments.job_result import JobResult
from medtl_gui.experiments.model_card import with_full_card
from medtl_gui.experiments.outcome import Arm, Outcome, Predictions
from medtl_gui.experiments.planning import Job, Plan
from medtl_gui.experiments.result_data import Results
from medtl_gui.experiments.result_format import MODEL
from medtl_gui.experiments.results import save_results
from medtl_gui.experiments.run_folder import RunFolder
from medtl_gui.experiments.spreading.sharing import Sharing
from medtl_gui.experiments.timing import Countdown, Timing
from medtl_gui.learning.compute import available_devices
from medtl_gui.models.model import Model
from medtl_gui.models.model_file import load_model, save_model
from medtl_gui.models.quantisation import with_precision_check


class Protocol:
    def __init__(
        self, plan: Plan, timing: Timing, folder: RunFolder, fitter: Fitter, progress: Countdown
    ) -> None:
        self._plan, self._timing, self._folder = plan, timing, folder
        self._fitter, self._progress = fitter, progress
        self._labels = plan.labels()
        self._results: dict[str, JobResult] = {}

    def run(self) -> None:
        plan, progress, started = self._plan, self._progress, time.monotonic()
        for job in plan.evaluation_jobs:
            if kept := self._folder.kept_result(job, len(plan.cohort.classes)):
                progress.begin(self._timing.of_job(plan, job))
                progress.note(f"Resuming: {self._title(job) or 'training'} is already done.")
                self._results[job.key] = kept
        left = [job for job in plan.evaluation_jobs if job.key not in self._results]
        if plan.reach.spreads(len(left)):
            self._run_side_by_side(left)
        else:
            self._run_in_turn(left)
        progress.begin(0)
        save_results(self._folder.path, self._outcome(time.monotonic() - started), progress, self._save_model)

    def _run_in_turn(self, jobs: list[Job]) -> None:
        for job in jobs:
            title, setting = self._title(job), job.setting or self._chosen_setting()
            result, model = self._fitter.run(
                job, setting, self._folder.checkpoint(job), title and f"{title}: "
            )
            self._keep(job, result, model)

    def _run_side_by_side(self, jobs: list[Job]) -> None:
        sharing = Sharing(self._plan, self._timing, self._folder, self._progress)
        with sharing.started(self._fitter):
            # The trials choose the setting of the others.
            for wave in ([job for job in jobs if job.setting], [job for job in jobs if not job.setting]):
                settings = {job.key: job.setting or self._chosen_setting() for job in wave}
                for job, result, model in sharing.run(wave, settings):
                    self._keep(job, result, model)

    @property
    def _done(self) -> list[tuple[Job, JobResult]]:
        """In the plan's order, whichever finished first, so that ties always fall the same way."""
        return [(job, self._results[job.key]) for job in self._plan.jobs if job.key in self._results]

    def _keep(self, job: Job, result: JobResult, model: Model | bytes | None) -> None:
        self._results[job.key] = result
        if model and self._best()[0] is job:
            if isinstance(model, bytes):
                with atomic_path(self._folder.candidate(job)) as scratch:
                    scratch.write_bytes(model)
            else:
                save_model(model, self._folder.candidate(job))
        self._folder.keep_result(job, result)
        if model:
            best = self._best()[0]
            for other in self._plan.final_jobs:
                if other is not best:
                    self._folder.candidate(other).unlink(missing_ok=True)
        if title := self._title(job):
            self._progress.note(f"{title}: {self._score(_validation(result)):.1%} on validation.")

    def _save_model(self, results: Results) -> None:
        plan, job = self._plan, self._best()[0]
        learned = np.concatenate([job.split.train, job.split.validation])
        seen = np.concatenate([plan.cohort.fingerprints[learned], plan.inherited])
        model = replace(load_model(self._folder.candidate(job)), seen=seen)
        pictures, unseen = self._fitter.pictures(), job.split.validation
        model = with_precision_check(model, pictures, unseen, self._labels, self._progress)
        save_model(with_full_card(model, plan.recipe, results), self._folder.path / MODEL)

    def _title(self, job: Job) -> str:
        if len(self._plan.evaluation_jobs) == 1:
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
        here = available_devices()[plan.compute.device]
        return Outcome(
            kind="training",
            recipe=plan.recipe.model_copy(update={"final_fit": False}),  # until it is done
            cohort=plan.cohort,
            classes=plan.cohort.classes,
            groups=plan.groups,
            runs=[result.predictions for result in finals if result.predictions],
            chosen_run=best_job.run,
            device=", ".join(dict.fromkeys(result.device or here for _, result in self._done)),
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
