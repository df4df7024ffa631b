"""Trains a run's model again on every image.

Nothing is then left to calibrate on. So all that needs unseen patients is carried over from the evaluated
model, its sibling, which was made from the same seed. Its test patients count too, as their figures are in.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from medtl_gui.evaluation.calibration import fit_temperature
from medtl_gui.experiments.fitting import Fitter, memo_beside
from medtl_gui.experiments.planning import Job, Plan
from medtl_gui.experiments.result_data import Results
from medtl_gui.experiments.timing import Countdown, Timing
from medtl_gui.learning.classifiers import fit_classifiers
from medtl_gui.learning.classifiers.classifier import softmax
from medtl_gui.learning.fine_tuning import CURVES, best_epoch
from medtl_gui.learning.rows import Rows
from medtl_gui.models.decision import Decision
from medtl_gui.models.model import Model
from medtl_gui.models.quantisation import with_precision_check

_PREFIX = "Final fit on all images: "
_TINY = 1e-300


class FinalFit:
    def __init__(self, plan: Plan, timing: Timing, fitter: Fitter, progress: Countdown) -> None:
        self._plan, self._timing, self._fitter, self._progress = plan, timing, fitter, progress
        self._labels = plan.labels()

    def run(self, job: Job, sibling: Model, results: Results, checkpoint: Path) -> Model:
        plan, fitter, progress, rows = self._plan, self._fitter, self._progress, job.split.train
        evaluated = plan.final_jobs[results.chosen_run - 1]
        own, unseen = evaluated.split.train, results.chosen.only("validation", "test").samples
        memo, fuse = memo_beside(checkpoint), sibling.decision.classifier is not None

        job, setting = replace(job, seed=evaluated.seed), sibling.card.recipe["setting"]
        network, _ = fitter.tuned(job, setting, checkpoint, _PREFIX, epochs=self._epochs(results), patience=0)
        progress.begin(self._timing.of_reading(plan, job) / 2, _PREFIX)
        before = fitter.read(sibling.network, rows, memo.within("tested"), fuse=fuse)
        progress.begin(self._timing.of_reading(plan, job) / 2, _PREFIX)
        after = fitter.read(network, rows, memo, fuse=fuse)

        # How much farther the sibling's unseen images lie than its own.
        apart = fitter.familiarity(before[own], before[unseen], own).limit
        ratio = apart / fitter.familiarity(before[own], before[own], own).limit
        familiarity = fitter.familiarity(after, after, rows)
        familiarity = replace(familiarity, limit=familiarity.limit * ratio)

        undoubted = sibling.decision.probabilities(before[unseen])
        decision = recalibrated(sibling.decision, undoubted, self._labels[unseen])
        if decision.classifier and decision.columns is not None:
            name, train = decision.classifier.name, Rows(after.fused, self._labels).columns(decision.columns)
            nothing = Rows(train.features[:0], train.labels[:0])
            weighted = plan.recipe.class_weighting
            fresh = fit_classifiers(
                [name], train, nothing, class_weighting=weighted, seed=job.seed, progress=progress
            )[name].classifier
            temperature = decision.classifier.temperature
            decision = replace(decision, classifier=replace(fresh, temperature=temperature))
        seen = np.concatenate([plan.cohort.fingerprints, plan.inherited])
        model = Model(sibling.card, network.cpu(), decision, familiarity, seen)  # not the sibling's identity
        progress.begin(0, _PREFIX)
        return with_precision_check(model, fitter.pictures(), unseen, self._labels, progress)

    def _epochs(self, results: Results) -> int:
        recipe = self._plan.recipe
        if not (recipe.patience and recipe.epochs):
            return recipe.epochs
        curves = {(c.chart, c.series): c.y for c in results.curves if c.run == results.chosen_run}
        by_epoch = zip(*(curves[line] for line in CURVES.values()), strict=True)
        return best_epoch([dict(zip(CURVES, measures, strict=True)) for measures in by_epoch])


def recalibrated(decision: Decision, probabilities: np.ndarray, labels: np.ndarray) -> Decision:
    """With the temperature that suits these answers of its own. It still makes the same calls."""
    factor = fit_temperature(np.log(probabilities.clip(_TINY)), labels)
    if decision.positive is not None:
        odds = np.log(np.clip([[decision.threshold, 1 - decision.threshold]], _TINY, 1))
        decision = replace(decision, threshold=float(softmax(odds, factor)[0, 0]))
    if classifier := decision.classifier:
        return replace(decision, classifier=replace(classifier, temperature=classifier.temperature * factor))
    return replace(decision, temperature=decision.temperature * factor)
