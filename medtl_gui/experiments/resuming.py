"""Plans a run again from its own folder, to resume it or to add the final fit."""

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.cohorts.audit import audit_cohort
from medtl_gui.cohorts.reading import read_cohort
from medtl_gui.experiments.planning import Plan, plan_experiment
from medtl_gui.experiments.recipe_files import load_recipe
from medtl_gui.experiments.result_format import RECIPE
from medtl_gui.experiments.run_folder import RunFolder
from medtl_gui.experiments.unfinished import UnfinishedRun


def plan_again(run: UnfinishedRun, progress: Progress) -> Plan:
    """Always for this computer: a stored run cannot choose a cluster."""
    if not run.data.is_dir():
        raise MedTLError(
            f"The run’s images were in {run.data}, which cannot be reached. "
            "Connect its drive, or put the folder back, and try again."
        )
    folder = RunFolder(run.folder)
    changes = {"final_fit": run.final_fit} | ({"device": run.device} if run.device else {})
    recipe = folder.continued(load_recipe(str(run.folder / RECIPE), changes))
    plan = plan_experiment(audit_cohort(read_cohort(run.data, recipe, progress), progress), recipe, progress)
    if difference := folder.difference(plan):
        raise MedTLError(
            f"This run cannot go on, as it began with {difference}. Put back what was there, or train anew."
        )
    return plan
