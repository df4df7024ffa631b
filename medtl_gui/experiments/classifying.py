"""The stages after the network: selection of fused features, classifiers, and the choice among them."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from medtl_gui.base.progress import Progress
from medtl_gui.cohorts.splits import grouped_folds
from medtl_gui.evaluation.calibration import balancing_weights
from medtl_gui.experiments.outcome import Arm, Curve, Predictions
from medtl_gui.experiments.planning import Job, Plan, classifier_names
from medtl_gui.learning.classifiers import TITLES, Fitted, fit_classifiers
from medtl_gui.learning.memo import Memo
from medtl_gui.learning.rows import Rows
from medtl_gui.learning.selection import SelectionSettings, select_columns
from medtl_gui.models.decision import Decision

_CLEARLY = 2.5  # standard errors over patients: about a 5% chance of a false lead among nine rivals


@dataclass(frozen=True)
class FeatureFit:
    decision: Decision
    arms: list[Arm]
    curves: list[Curve]
    scatter: np.ndarray
    notes: list[str]


def fit_on_features(
    plan: Plan,
    job: Job,
    features: np.ndarray,
    labels: np.ndarray,
    by_head: Predictions,
    progress: Progress,
    memo: Memo,
) -> FeatureFit:
    """The rows of `features` and `labels` are those of `by_head`, in which each part lies together."""
    recipe, groups = plan.recipe, plan.groups[by_head.samples]
    spans = {part: _span(by_head.parts == part) for part in ("train", "validation")}
    train, validation = (Rows(features[span], labels[span]) for span in spans.values())
    unseen = by_head.only("validation", "test")

    def fit(
        stage: str, names: list[str], columns: np.ndarray, folds: np.ndarray | None = None
    ) -> dict[str, Fitted]:
        return fit_classifiers(
            names,
            train.columns(columns),
            validation.columns(columns),
            class_weighting=recipe.class_weighting,
            seed=job.seed,
            progress=progress,
            folds=folds,
            memo=memo.within(stage),
        )

    def answers(fitted: Fitted, columns: np.ndarray) -> Predictions:
        rows = np.flatnonzero(by_head.parts != "train")
        probabilities = fitted.classifier.probabilities(features[np.ix_(rows, columns)])
        return replace(unseen, probabilities=probabilities, predicted=probabilities.argmax(axis=1))

    stages, curves, notes = {"Fused": np.arange(features.shape[1])}, [], []
    if recipe.selection == "genetic":
        selection = select_columns(
            train, validation, recipe.part(SelectionSettings), job.seed, progress, memo, plan.compute.device
        )
        stages = selection.stages
        for series, costs in (("best", selection.best_costs), ("mean", selection.mean_costs)):
            curves.append(Curve(job.run, "Genetic search", series, [*range(1, len(costs) + 1)], costs))
    columns = list(stages.values())[-1]

    folds = None
    if recipe.compare_classifiers:
        folds = grouped_folds(train.labels, groups[spans["train"]], recipe.classifier_folds, job.seed)
        if (count := folds.max() + 1) < recipe.classifier_folds:
            notes.append(f"The training part allowed only {count} folds to cross-validate the classifiers.")
        folds = folds if count > 1 else None
    fits = fit("classifiers", classifier_names(recipe), columns, folds)
    answered = {name: answers(fitted, columns) for name, fitted in fits.items()}
    # The search tuned the columns for neighbours on these very patients, so their lead is no evidence.
    rivals = [
        name
        for name in fits
        if name == recipe.classifier or recipe.selection == "none" or not name.endswith("knn")
    ]
    correct = {name: answered[name].only("validation").predicted == validation.labels for name in rivals}
    chosen = choose_classifier(recipe.classifier, correct, validation.labels, groups[spans["validation"]])

    arms = []
    if recipe.compare_classifiers:
        for name, fitted in fits.items():
            whole = _with_cross_validation(answered[name], job.split.train, fitted.cross_validated)
            arms.append(
                Arm("classifier", TITLES[name], [whole], name == chosen, len(columns), fitted.seconds)
            )
    if recipe.selection == "genetic":
        if recipe.epochs:
            arms.append(Arm("stage", "Network alone", [unseen]))
        for stage, kept in stages.items():
            # One classifier at every stage of every run, so that the stages alone differ.
            last = kept is columns
            fitted = (
                fits[recipe.classifier] if last else fit(stage, [recipe.classifier], kept)[recipe.classifier]
            )
            arms.append(Arm("stage", stage, [answers(fitted, kept)], last, len(kept)))

    classifier = fits[chosen].classifier
    scatter = np.zeros((len(plan.cohort.samples), 2), np.float32)
    scatter[by_head.samples] = _principal_plane(features.take(columns, axis=1), spans["train"], job.seed)
    return FeatureFit(Decision(classifier=classifier, columns=columns), arms, curves, scatter, notes)


def choose_classifier(
    usual: str, correct: dict[str, np.ndarray], labels: np.ndarray, groups: np.ndarray
) -> str:
    """The usual one, unless another's balanced accuracy on validation is clearly higher."""
    weights = balancing_weights(labels, labels.max() + 1)[labels] / len(labels)
    patients = np.unique(groups, return_inverse=True)[1]
    leads = {usual: 0.0}
    for name, right in correct.items():
        gains = np.bincount(patients, weights * (right.astype(float) - correct[usual]))
        # The spread of the sum if each patient's gain were as likely to be a loss.
        if gains.sum() > _CLEARLY * np.linalg.norm(gains):
            leads[name] = gains.sum()
    return max(leads, key=leads.__getitem__)


def _span(inside: np.ndarray) -> slice:
    rows = np.flatnonzero(inside)
    return slice(rows[0], rows[-1] + 1)


def _with_cross_validation(unseen: Predictions, train: np.ndarray, crossed: np.ndarray | None) -> Predictions:
    if crossed is None:
        return unseen
    probabilities = np.concatenate([unseen.probabilities, crossed])
    parts = np.concatenate([unseen.parts, np.full(len(train), "cross-validation")])
    return Predictions(
        unseen.run,
        np.concatenate([unseen.samples, train]),
        parts,
        probabilities,
        probabilities.argmax(axis=1),
    )


def _principal_plane(features: np.ndarray, train: slice, seed: int) -> np.ndarray:
    """Changes `features`."""
    points = torch.from_numpy(features)
    points.sub_(points[train].mean(0)).div_(points[train].std(0).clamp_(min=1e-6))
    torch.manual_seed(seed)
    axes = torch.svd_lowrank(points[train], q=min(8, *points[train].shape), niter=4)[2][:, :2]
    return np.pad((points @ axes).numpy(), ((0, 0), (0, 2 - axes.shape[1])))
