"""Whether the class can be told without looking at the anatomy."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from medtl_gui.base.progress import Progress
from medtl_gui.base.threads import in_threads
from medtl_gui.cohorts.cohort import Finding, Sample
from medtl_gui.cohorts.splits import grouped_folds

_MOST_IMAGES = 6000
_MOST_VALUES = 30  # of a column of words
_MOST_COLUMNS = 100
_FOLDS = 5
_WORRYING = 0.2  # of the way from chance to perfect
_STANDARD_ERRORS = 2.33  # above chance: one false alarm in a hundred
_EXAMPLES = 12


def find_shortcuts(
    samples: Sequence[Sample], appearances: np.ndarray, groups: np.ndarray, progress: Progress
) -> list[Finding]:
    """Cross-validate a small decision tree on each clue alone, with whole patients held out."""
    classes, labels = np.unique([sample.label for sample in samples], return_inverse=True)
    random = np.random.default_rng(0)
    each = _MOST_IMAGES // len(classes)
    rows = np.concatenate(
        [random.permutation(np.flatnonzero(labels == k))[:each] for k in range(len(classes))]
    )
    samples, labels, groups = [samples[row] for row in rows], labels[rows], groups[rows]
    patients = np.array([len(set(groups[labels == k])) for k in range(len(classes))])
    if (patients > 1).sum() < 2:
        return []
    folds = grouped_folds(labels, groups, _FOLDS, 0)
    chance = 1 / len(classes)
    error = np.sqrt((chance * (1 - chance) / patients).sum()) / len(classes)
    alarming = chance + max(_WORRYING * (1 - chance), _STANDARD_ERRORS * error)

    clues = [clue for clue in _clues(samples, appearances[rows]) if (clue[1] != clue[1][0]).any()]
    predictions = in_threads(
        lambda clue: _cross_validated(clue[1], labels, folds, progress),
        clues,
        "Looking for shortcuts",
        progress,
    )
    findings = []
    for (name, _, advice), predicted in zip(clues, predictions, strict=True):
        right = predicted == labels
        score = np.mean([right[labels == k].mean() for k in range(len(classes))])
        if score >= alarming:
            shown = [
                samples[i]
                for k in range(len(classes))
                for i in np.flatnonzero(right & (labels == k))[:_EXAMPLES]
            ]
            message = (
                f"{name} alone predicts the class: {score:.0%} balanced accuracy, "
                f"where chance is {chance:.0%}."
            )
            action = f"Kept, but a model may learn this shortcut instead of the disease. {advice}"
            findings.append(Finding.about(shown, "shortcut", message, action))
    return findings


def _clues(samples: Sequence[Sample], appearances: np.ndarray) -> Iterator[tuple[str, np.ndarray, str]]:
    alike = "Export every class in the same way, or test on images from elsewhere."
    rows, columns, colour = appearances["shape"].T
    yield "The image size", np.column_stack([rows, columns, rows / columns]), alike
    yield "Being in colour or in grey", colour[:, None], alike
    yield "The file type", _as_numbers([_file_type(sample) for sample in samples]), alike
    yield (
        "The image border",
        appearances["border"],
        "Crop every class alike, or test on images from elsewhere.",
    )
    for name in list(samples[0].columns)[:_MOST_COLUMNS]:
        advice = f'If it shows in the images, compare the results for each "{name}".'
        yield (
            f'The column "{name}"',
            _as_numbers([sample.columns.get(name, "") for sample in samples]),
            advice,
        )


def _file_type(sample: Sample) -> str:
    suffix = sample.path.suffix.lower()
    return suffix if suffix[1:].isalpha() else ""


def _as_numbers(values: list[str]) -> np.ndarray:
    try:
        numbers = np.array([float(value.replace(",", ".") or -1) for value in values])
        return np.nan_to_num(numbers).clip(-1e30, 1e30)[:, None]
    except ValueError:
        common = [value for value, _ in Counter(values).most_common(_MOST_VALUES)]
        return np.array(values, object)[:, None] == np.array(common, object)


def _cross_validated(
    clue: np.ndarray, labels: np.ndarray, folds: np.ndarray, progress: Progress
) -> np.ndarray:
    from sklearn.tree import DecisionTreeClassifier

    tree = DecisionTreeClassifier(
        max_leaf_nodes=2 * labels.max() + 6, class_weight="balanced", random_state=0
    )
    predicted = np.empty_like(labels)
    for fold in range(folds.max() + 1):
        progress.check()
        held = folds == fold
        predicted[held] = tree.fit(clue[~held], labels[~held]).predict(clue[held])
    return predicted
