"""A plan in words, as shown before training starts."""

import math
from dataclasses import replace

from medtl_gui.base.progress import spoken_duration
from medtl_gui.base.wording import counted
from medtl_gui.cohorts.cohort import images_and_patients
from medtl_gui.experiments.planning import Job, Plan
from medtl_gui.experiments.timing import Timing
from medtl_gui.learning.catalogue import BACKBONES
from medtl_gui.learning.compute import available_devices


def describe_plan(plan: Plan, timing: Timing, left: list[Job] | None = None) -> dict[str, str]:
    """The estimate is for the jobs that are `left`, if given."""
    recipe, split, finals = plan.recipe, plan.final_jobs[0].split, len(plan.final_jobs)
    method = [recipe.name + (" at reduced scale" if recipe.scale == "reduced" else "")]
    method.append(BACKBONES[recipe.backbone].title)
    if recipe.epochs:
        if recipe.setting != "E":  # only the head is new, as usual
            method.append(f"setting{'s' * (len(recipe.setting) > 1)} {', '.join(recipe.setting)}")
        method.append(("up to " if recipe.patience else "") + counted(recipe.epochs, "epoch"))
        if recipe.mixup:
            method.append("mixup")
    else:
        method.append("frozen")
    by = "by patient" if plan.cohort.patients_known else "with look-alike images together (patients unknown)"
    design = f"{finals} folds" if recipe.protocol == "k-fold" else f"hold-out, {counted(finals, 'run')}"
    lines = {
        "Data": plan.cohort.summary,
        "Method": " · ".join(method),
        "Split": f"{by if recipe.split == 'patient' else 'by image, which flatters the results'} · {design}",
    }
    for name, rows in (("Training", split.train), ("Validation", split.validation), ("Test", split.test)):
        lines[name] = images_and_patients([plan.cohort.samples[row] for row in rows])
    if recipe.positive_class:
        lines["Positive class"] = recipe.positive_class
    if recipe.final_fit:
        lines["Final fit"] = "once tested, the model is trained again on all images"
    plan = replace(plan, jobs=left or plan.jobs)
    lines["Device"] = _devices(plan)
    networks = f" for {len(plan.jobs)} networks" if len(plan.jobs) > 1 else ""
    sooner = ", or less if training stops early" if 0 < recipe.patience < recipe.epochs - 1 else ""
    alike = ", at this computer’s speed" if plan.reach.scheduler else ""
    lines["Estimated time"] = f"about {spoken_duration(_seconds(plan, timing))}{networks}{alike}{sooner}"
    return lines


def _devices(plan: Plan) -> str:
    reach = plan.reach
    if not reach.spreads(len(plan.evaluation_jobs)):
        return f"{available_devices()[plan.compute.device]} · {plan.compute.precision}"
    if reach.scheduler:
        return (
            f"the cluster at {reach.scheduler} ({counted(reach.workers, 'worker')}), which is sent the images"
        )
    return f"{reach.workers} × {available_devices()[plan.compute.device]} · {plan.compute.precision}"


def _seconds(plan: Plan, timing: Timing) -> float:
    shared = [timing.of_job(plan, job) for job in plan.evaluation_jobs]
    rounds = math.ceil(len(shared) / max(plan.reach.workers, 1))
    return timing.total(plan) - sum(shared) * (1 - rounds / max(len(shared), 1))
