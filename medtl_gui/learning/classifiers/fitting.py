"""Fits, calibrates and cross-validates several classifiers, doing the work that they share once."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.evaluation.calibration import balancing_weights, fit_temperature
from medtl_gui.learning.classifiers.catalogue import METHODS, TITLES
from medtl_gui.learning.classifiers.classifier import Classifier, load_classifier, softmax
from medtl_gui.learning.classifiers.machine import Machine, Training
from medtl_gui.learning.classifiers.points import Scaler
from medtl_gui.learning.classifiers.svm import Svm
from medtl_gui.learning.memo import Arrays, Memo
from medtl_gui.learning.rows import Rows, blocks

MOST_SVM_ROWS = 32_000  # kernels take up to 12 bytes x rows x rows


@dataclass(frozen=True)
class Fitted:
    classifier: Classifier
    seconds: float  # over the final fit and every fold; work that classifiers share is divided among them
    cross_validated: np.ndarray | None  # probabilities of each training row, from the fold that left it out


def check_size(names: Sequence[str], training_rows: int) -> None:
    """Worth calling before the network is trained, as well."""
    if training_rows > MOST_SVM_ROWS and _of_kind(names, Svm):
        raise MedTLError(
            f"An SVM can be trained on at most {MOST_SVM_ROWS:,} images, and the training part has "
            f"{training_rows:,}. Use classifier=logistic with compare_classifiers=false, or fewer images."
        )


def fit_classifiers(
    names: Sequence[str],
    train: Rows,
    validation: Rows,
    *,
    class_weighting: bool,
    seed: int,
    progress: Progress,
    folds: np.ndarray | None = None,
    memo: Memo | None = None,
) -> dict[str, Fitted]:
    """`folds` gives each training row's fold. Validation rows serve only to calibrate."""
    check_size(names, len(train.labels))
    if len(np.unique(train.labels)) < 2:
        raise MedTLError("A classifier needs training images of at least two classes.")
    train.check_finite()
    validation.check_finite()
    held_out = [] if folds is None else [folds == fold for fold in np.unique(folds)]
    class_count = int(np.append(train.labels, validation.labels).max()) + 1
    fitter = _Fitter(
        list(dict.fromkeys(names)), train, class_count, class_weighting, seed, progress, 1 + len(held_out)
    )
    memo = memo or Memo()
    stored = fitter.round(memo, "whole", partial(fitter.calibrated, validation))
    # Taking the stored form now makes the answers before and after saving identical.
    classifiers = {name: load_classifier(name, _section(stored, f"{name}.")) for name in fitter.seconds}
    crossed = {name: np.zeros((len(train.labels), class_count)) for name in classifiers}
    for fold, held in enumerate(held_out):
        answers = fitter.round(memo, f"fold-{fold}", partial(fitter.cross_validated, held, classifiers))
        for name in classifiers:
            crossed[name][held] = answers[name]
    return {
        name: Fitted(classifier, fitter.seconds[name], crossed[name] if held_out else None)
        for name, classifier in classifiers.items()
    }


@dataclass(frozen=True)
class _Round:
    """Every classifier, fitted to the same rows."""

    scaler: Scaler
    taught: np.ndarray
    machines: dict[str, Machine]


class _Fitter:
    def __init__(
        self,
        names: list[str],
        train: Rows,
        classes: int,
        weighted: bool,
        seed: int,
        progress: Progress,
        rounds: int,
    ) -> None:
        self._names, self._train, self._classes = names, train, classes
        self._weighted, self._seed, self._progress = weighted, seed, progress
        self._stage = (
            "Fitting classifiers" if len(names) > 1 else f"Fitting the classifier ({TITLES[names[0]]})"
        )
        self._done, self._total = 0, rounds * len(names)
        self.seconds = dict.fromkeys(names, 0.0)

    def round(self, memo: Memo, name: str, work: Callable[[], Arrays]) -> Arrays:
        """Its arrays, with the clocks and the count as they stand after it, whether it ran now or earlier."""
        done = self._done + len(self._names)
        arrays = memo.once(name, lambda: work() | {"seconds": np.array([*self.seconds.values()])})
        self.seconds, self._done = dict(zip(self._names, arrays["seconds"].tolist(), strict=True)), done
        return arrays

    def calibrated(self, validation: Rows) -> Arrays:
        fitted = self._fit(np.arange(len(self._train.labels)))
        known = fitted.taught[validation.labels]
        labels = (fitted.taught.cumsum() - 1)[validation.labels[known]]
        arrays: Arrays = {}
        for name, scores in self._scores(fitted, validation.features[known]).items():
            with self._charged_to([name]):
                temperature = fit_temperature(scores, labels) if len(labels) else 1.0
                classifier = Classifier(
                    name, fitted.scaler, fitted.machines[name], fitted.taught, temperature
                )
                arrays |= {f"{name}.{key}": array for key, array in classifier.to_arrays().items()}
        return arrays

    def cross_validated(self, held: np.ndarray, final: dict[str, Classifier]) -> dict[str, np.ndarray]:
        """Each fold borrows the final classifier's calibration."""
        answers = {name: np.zeros((held.sum(), self._classes)) for name in self._names}
        remaining = np.unique(self._train.labels[~held])
        if len(remaining) == 0:
            raise MedTLError("Cross-validation needs at least two folds.")
        if len(remaining) == 1:  # nothing to learn: every classifier names the one class that it saw
            for answer in answers.values():
                answer[:, remaining] = 1
            return answers
        fitted = self._fit(np.flatnonzero(~held))
        for name, scores in self._scores(fitted, self._train.features[held]).items():
            answers[name][:, fitted.taught] = softmax(scores, final[name].temperature)
        return answers

    def _fit(self, rows: np.ndarray) -> _Round:
        self._progress.step(self._stage, self._done, self._total)
        with self._charged_to(self._names):
            rows = rows[np.argsort(self._train.labels[rows], kind="stable")]
            present, labels = np.unique(self._train.labels[rows], return_inverse=True)
            features = self._train.features.take(rows, axis=0)
            scaler = Scaler.fit(features)
            weights = balancing_weights(labels, len(present)) if self._weighted else np.ones(len(present))
            training = Training(scaler.transform(features), labels, weights, self._seed, self._progress)
            del features
        if svms := _of_kind(self._names, Svm):
            with self._charged_to(svms):
                _ = training.gram
        machines = {}
        for name in self._names:
            with self._charged_to([name]):
                machines[name] = METHODS[name].fit(training)
            self._done += 1
            self._progress.step(self._stage, self._done, self._total)
        return _Round(scaler, np.isin(np.arange(self._classes), present), machines)

    def _scores(self, fitted: _Round, features: np.ndarray) -> dict[str, np.ndarray]:
        scores = {name: np.empty((len(features), fitted.taught.sum())) for name in self._names}
        width = max(machine.width for machine in fitted.machines.values()) + features.shape[1]
        for block in blocks(len(features), width):
            points = fitted.scaler.transform(features[block])
            for name, machine in fitted.machines.items():
                with self._charged_to([name]):
                    scores[name][block] = machine.scores(points)
        return scores

    @contextmanager
    def _charged_to(self, names: Sequence[str]) -> Iterator[None]:
        self._progress.check()
        start = time.perf_counter()
        yield
        for name in names:
            self.seconds[name] += (time.perf_counter() - start) / len(names)


def _section(arrays: Arrays, prefix: str) -> Arrays:
    return {key.removeprefix(prefix): array for key, array in arrays.items() if key.startswith(prefix)}


def _of_kind(names: Sequence[str], kind: type) -> list[str]:
    return [name for name in names if isinstance(METHODS[name], kind)]
