"""Carries out a plan in a run folder: the evaluation, the final fit, and the models' cards."""

import shutil
from dataclasses import replace
from pathlib import Path

from medtl_gui.base.files import atomic_path
from medtl_gui.base.progress import Progress
from medtl_gui.experiments.final_fit import FinalFit
from medtl_gui.experiments.fitting import Fitter
from medtl_gui.experiments.model_card import SIBLING_FIGURES, with_full_card
from medtl_gui.experiments.planning import Plan
from medtl_gui.experiments.protocol import Protocol
from medtl_gui.experiments.result_format import EVALUATED_MODEL, MODEL
from medtl_gui.experiments.result_list import remember_run
from medtl_gui.experiments.results import load_results, mark_final_fit
from medtl_gui.experiments.run_folder import RunFolder
from medtl_gui.experiments.timing import Countdown, Timing
from medtl_gui.experiments.unfinished import UnfinishedRun, note_finished, note_unfinished
from medtl_gui.models.library import install_model, same_model
from medtl_gui.models.model_file import load_model, save_model


def train(plan: Plan, timing: Timing, folder: Path, progress: Progress) -> None:
    """Start the run in `folder`, or go on with it from where it stopped."""
    run_folder = RunFolder(folder)
    with run_folder.claimed(plan):
        note_unfinished(UnfinishedRun(folder, plan.cohort.folder, plan.recipe.final_fit, plan.reach.device))
        countdown = Countdown(progress, timing.total(replace(plan, jobs=run_folder.jobs_left(plan))))
        fitter = Fitter(plan, timing, countdown)
        if run_folder.evaluated:
            _reword(plan, run_folder)
        else:
            Protocol(plan, timing, run_folder, fitter, countdown).run()
        remember_run(folder)
        if run_folder.jobs_left(plan):
            _fit_on_all(plan, run_folder, FinalFit(plan, timing, fitter, countdown))
    note_finished(folder)


def revisit(plan: Plan, folder: Path) -> bool:
    """For a run with no job left. Says whether the recipe gave its card other words."""
    run_folder = RunFolder(folder)
    reworded = run_folder.rewords(plan.recipe)
    if reworded or run_folder.checkpoints.exists():  # otherwise the folder may as well be read-only
        with run_folder.claimed(plan):
            _reword(plan, run_folder)
    remember_run(folder)
    note_finished(folder)
    return reworded


def add_to_library(folder: Path) -> Path:
    """The run's model, unless it is there already."""
    installed = same_model(folder / MODEL)
    return installed.path if installed else install_model(folder / MODEL)


def _fit_on_all(plan: Plan, folder: RunFolder, final_fit: FinalFit) -> None:
    """Until results.json says so the run counts as evaluated only, and a resume comes back here."""
    results, job, evaluated = load_results(folder.path), plan.jobs[-1], folder.path / EVALUATED_MODEL
    sibling = load_model(evaluated if evaluated.exists() else folder.path / MODEL)
    model = final_fit.run(job, sibling, results, folder.checkpoint(job))
    if not evaluated.exists():
        with atomic_path(evaluated) as scratch:
            shutil.copyfile(folder.path / MODEL, scratch)
    save_model(with_full_card(model, plan.recipe, results, on_all=True), folder.path / MODEL)
    folder.record(plan)
    mark_final_fit(folder.path, f"{SIBLING_FIGURES} The “saved model” of the figures is one of those.")


def _reword(plan: Plan, folder: RunFolder) -> None:
    if not folder.rewords(plan.recipe):
        return
    results = load_results(folder.path)
    for path in (folder.path / MODEL, folder.path / EVALUATED_MODEL):
        if path.is_file():
            model = load_model(path)
            on_all = model.card.recipe.get("final_fit") is True
            save_model(with_full_card(model, plan.recipe, results, on_all=on_all), path)
    folder.record(plan)
