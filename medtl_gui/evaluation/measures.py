"""The papers' measures, balanced accuracy, MCC and AUC, each with an interval over patients."""

from dataclasses import dataclass

import numpy as np

from medtl_gui.evaluation.answers import RESAMPLES, Answers
from medtl_gui.evaluation.intervals import Estimate, effective_patients, interval
from medtl_gui.evaluation.ranking import Ranking

CLASS_MEASURES = ("sensitivity", "specificity", "precision", "f1", "false_positive_rate", "auc")
MEASURES = ("accuracy", "balanced_accuracy", *CLASS_MEASURES, "mcc")
_WORST = {"auc": 0.5}  # what patients unlike any seen would score; otherwise 0


@dataclass(frozen=True)
class Scores:
    """With several runs, each value is their mean, and a resample draws its patients once for them all."""

    overall: dict[str, Estimate]
    per_class: list[dict[str, Estimate]]


def score(answers: Answers, positive: int | None = None, resamples: int = RESAMPLES) -> Scores:
    """A class measure's overall value is the positive class's, or else the mean over the classes."""
    classes = range(answers.class_count)
    runs = [_RunMeasures(answers, run) for run in range(len(answers.predicted))]
    each = np.stack([answers.resample(run, 0)[:, 0] for run in runs], axis=-1)
    drawn = answers.resample(lambda draws: np.mean([run(draws) for run in runs], axis=0), resamples)
    shape = (len(CLASS_MEASURES), len(classes), -1)
    class_each, class_drawn = each[2:].reshape(shape), drawn[2:].reshape(shape)

    having = np.array([answers.patients_among(answers.truth == c) for c in classes])
    lacking = np.array([answers.patients_among(answers.truth != c) for c in classes])
    called = np.array([answers.patients_among((answers.predicted == c).any(axis=0)) for c in classes])
    support = [having, lacking, np.minimum(having, called), having, lacking, np.minimum(having, lacking)]
    present = having > 0

    per_class: list[dict[str, Estimate]] = [{} for _ in classes]
    means = {}
    for name, values, draws, patients in zip(CLASS_MEASURES, class_each, class_drawn, support, strict=True):
        worst = _WORST.get(name, 0.0)
        for c in classes:
            per_class[c][name] = _estimate(values[c], draws[c], patients[c], worst)
        # A class with no images can still be called wrongly, and those false positives must count.
        used = lacking > 0 if name in ("specificity", "false_positive_rate") else present
        means[name] = _class_mean(values[used], draws[used], patients[used], answers.patient_count, worst)
    if present.sum() < 2:
        means = dict.fromkeys(means, Estimate())
    overall = {
        "accuracy": _estimate(each[0], drawn[0], answers.patient_count),
        "balanced_accuracy": means["sensitivity"],
        **(means if positive is None else per_class[positive]),
        "mcc": _estimate(each[1], drawn[1], min(_mcc_patients(having[present]), answers.patient_count)),
    }
    return Scores(overall, per_class)


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Rows are true classes."""
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


class _RunMeasures:
    """Rows: accuracy, MCC, then each class measure for each class."""

    def __init__(self, answers: Answers, run: int) -> None:
        truth, predicted, classes = answers.truth, answers.predicted[run], answers.class_count
        self._actual = answers.tally(truth, classes)
        self._called = answers.tally(predicted, classes)
        self._right = answers.tally(truth, classes, truth == predicted)
        self._rankings = [Ranking(answers, run, target) for target in range(classes)]

    def __call__(self, draws: np.ndarray) -> np.ndarray:
        actual, called, right = self._actual @ draws, self._called @ draws, self._right @ draws
        total, correct = actual.sum(axis=0), right.sum(axis=0)
        mcc = (correct * total - (actual * called).sum(axis=0)) / np.sqrt(
            (total**2 - (actual**2).sum(axis=0)) * (total**2 - (called**2).sum(axis=0))
        )
        false_positives = (called - right) / (total - actual)
        # With only this class, or none of it, precision would be 100% or 0% whatever the model does.
        contested = np.where((actual > 0) & (actual < total), 1, np.nan)
        return np.vstack(
            [
                correct / total,
                mcc,
                right / actual,
                1 - false_positives,
                contested * right / called,
                contested * 2 * right / (actual + called),
                false_positives,
                *(ranking.auc(draws) for ranking in self._rankings),
            ]
        )


def _estimate(each_run: np.ndarray, draws: np.ndarray, patients: float, worst: float = 0.0) -> Estimate:
    low, high = interval(draws, patients, worst)
    return Estimate(float(draws[0]), float(low), float(high), _spread(each_run))


def _class_mean(
    each_run: np.ndarray, draws: np.ndarray, patients: np.ndarray, everyone: int, worst: float
) -> Estimate:
    """Resampling says nothing about a class with one patient, so the limits allow it any score."""
    draws = np.where(np.isnan(draws), draws[:, :1], draws)  # a resample may miss a class
    value, alone = float(draws[:, 0].mean()), (patients < 2)[:, None]
    if alone.all() or np.isnan(value):
        return Estimate(value, sd=_spread(each_run.mean(axis=0)))
    worth = min(effective_patients(patients[~alone[:, 0]]), everyone)  # a patient may have several labels
    others_low, others_high = interval(draws[~alone[:, 0]].mean(axis=0), worth, worst)
    share = alone.mean()
    low, high = (1 - share) * others_low, (1 - share) * others_high + share
    return Estimate(value, float(low), float(high), _spread(each_run.mean(axis=0)))


def _mcc_patients(having: np.ndarray) -> float:
    return effective_patients(having) if (having > 1).sum() > 1 else 1


def _spread(each_run: np.ndarray) -> float:
    return float(each_run.std()) if len(each_run) > 1 else np.nan
