"""A run's result in plain language."""

import math

import numpy as np

from medtl_gui.base.wording import counted
from medtl_gui.evaluation.intervals import Estimate
from medtl_gui.evaluation.measures import confusion_matrix
from medtl_gui.experiments.result_data import Results
from medtl_gui.reports.caveats import caveats
from medtl_gui.reports.wording import limits, number


def summary_text(results: Results) -> str:
    return "\n".join(
        [headline(results), explanation(results), *(f"Note: {c.text}" for c in caveats(results))]
    )


def headline(results: Results) -> str:
    """The one figure to quote: balanced accuracy, which a common class cannot inflate."""
    balanced = results.scores.overall["balanced_accuracy"]
    if math.isnan(balanced.value):
        return f"Accuracy {_with_interval(results.scores.overall['accuracy'])}"
    return f"Balanced accuracy {_with_interval(balanced)}"


def explanation(results: Results) -> str:
    accuracy = results.scores.overall["accuracy"]
    spread = "" if math.isnan(accuracy.sd) else f" (SD over runs {number(accuracy.sd, unit='')})"
    sentences = [
        f"Tested on {basis(results)}.",
        f"It was right on {number(accuracy.value)} of the images{spread}.",
        _per_patient(results),
        _against_chance(results),
        _by_class(results),
        _commonest_mistake(results),
    ]
    return " ".join(filter(None, sentences))


def basis(results: Results) -> str:
    """What the test figures rest on."""
    text = counted(len(results.test.samples), "image")
    if patients := results.images.patients_among(results.test.samples):
        text += f" of {counted(patients, 'patient')}"
    if results.kind == "evaluation":
        return f"{text} that the model was not trained on"
    if results.pooled:
        return f"{text}, pooled over {len(results.runs)} folds"
    return text if len(results.runs) == 1 else f"{text}, as the mean of {len(results.runs)} runs"


def _with_interval(estimate: Estimate) -> str:
    if math.isnan(estimate.low):
        return f"{number(estimate.value)} (too few patients for an interval)"
    return f"{number(estimate.value)} (95% interval {limits(estimate)}%)"


def _per_patient(results: Results) -> str:
    """Only where every test patient has one label, and some have several images."""
    part, test = results.test_by_patient, results.test.samples
    if part is None or not results.images.patients_among(test) == len(part.samples) < len(test):
        return ""
    right = float((part.answers.predicted == part.answers.truth).mean())
    return f"Taking each patient’s images together, it was right on {number(right)} of the patients."


def _against_chance(results: Results) -> str:
    present = len(np.unique(results.test.answers.truth))
    if present < 2:
        return "With only one class to test on, balanced accuracy is undefined."
    text = f"Balanced accuracy counts each class equally; guessing would give {1 / present:.0%}"
    if results.scores.overall["balanced_accuracy"].low > 1 / present:
        return f"{text}."
    return f"{text}, and this test does not show that the model does better."


def _by_class(results: Results) -> str:
    if results.positive is not None:
        sensitivity, specificity = (results.scores.overall[m].value for m in ("sensitivity", "specificity"))
        text = (
            f"For {results.positive_class}, sensitivity was {number(sensitivity)} "
            f"and specificity {number(specificity)}"
        )
        return f"{text}, {operating_point(results)}." if results.threshold is not None else f"{text}."
    found = {
        name: value
        for name, measures in zip(results.classes, results.scores.per_class, strict=True)
        if not math.isnan(value := measures["sensitivity"].value)
    }
    hardest = min(found, key=found.__getitem__)
    if found[hardest] == max(found.values()):
        return ""
    return f"The hardest class was {hardest}, of which it found {number(found[hardest])}."


def operating_point(results: Results) -> str:
    threshold = f"{results.threshold:.3g}"
    if len(results.runs) > 1:
        return f"at thresholds picked on validation (the saved model’s is {threshold})"
    return f"at a probability threshold of {threshold}, picked on validation"


def _commonest_mistake(results: Results) -> str:
    answers = results.shown_test.answers
    counts = confusion_matrix(answers.truth, answers.predicted[0], answers.class_count)
    np.fill_diagonal(counts, 0)
    true, called = np.unravel_index(counts.argmax(), counts.shape)
    if not counts[true, called]:
        return ""
    whose = "The saved model’s" if len(results.test.answers.predicted) > 1 else "Its"
    return (
        f"{whose} commonest mistake was taking {results.classes[true]} for {results.classes[called]} "
        f"({counted(counts[true, called], 'image')})."
    )
