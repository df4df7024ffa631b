"""A fitted classifier, from raw feature vectors to calibrated probabilities."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from medtl_gui.base.errors import MedTLError
from medtl_gui.evaluation.calibration import log_softmax
from medtl_gui.learning.classifiers.catalogue import METHODS
from medtl_gui.learning.classifiers.machine import Machine, Stored
from medtl_gui.learning.classifiers.points import Points, Scaler
from medtl_gui.learning.rows import blocks

_FORMAT = 1


@dataclass(frozen=True)
class Classifier:
    name: str
    scaler: Scaler
    machine: Machine
    taught: np.ndarray  # bool per class: it had training rows. The machine knows only these.
    temperature: float

    @property
    def column_count(self) -> int:
        return len(self.scaler.mean)

    @property
    def class_count(self) -> int:
        return len(self.taught)

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        """(rows, classes). The first of the highest is the classifier's own call."""
        return self._answer(features, lambda points: softmax(self.machine.scores(points), self.temperature))

    def evidence(self, features: np.ndarray) -> np.ndarray:
        """(rows, classes): support for each class that, unlike a probability, still moves near certainty."""
        return self._answer(features, self.machine.evidence)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return self.machine.to_arrays() | {
            "format": np.array([_FORMAT]),
            "mean": self.scaler.mean,
            "scale": self.scaler.scale,
            "taught": self.taught.astype(np.uint8),
            "temperature": np.array([self.temperature], np.float32),
        }

    def _answer(self, features: np.ndarray, ask: Callable[[Points], np.ndarray]) -> np.ndarray:
        if features.shape[1:] != (self.column_count,):
            raise MedTLError(f"The classifier needs {self.column_count} features, not {features.shape[-1]}.")
        answers = np.zeros((len(features), self.class_count))
        for block in blocks(len(features), self.machine.width + self.column_count):
            answers[block, self.taught] = ask(self.scaler.transform(features[block]))
        return answers


def softmax(scores: np.ndarray, temperature: float) -> np.ndarray:
    return np.exp(log_softmax(scores.astype(np.float64) / temperature))


def load_classifier(name: str, arrays: Mapping[str, np.ndarray]) -> Classifier:
    if name not in METHODS:
        raise MedTLError(f"This version of MedTL has no classifier called {name}.")
    stored = Stored(arrays)
    if stored.integers("format", 1, least=1, below=2**31)[0] > _FORMAT:
        raise MedTLError("The classifier was written by a newer MedTL. Update MedTL to open it.")
    mean = stored.floats("mean", None)
    scale, temperature = stored.floats("scale", len(mean)), stored.floats("temperature", 1)
    taught = stored.integers("taught", None, below=2).astype(bool)
    stored.require(scale.min() > 0, "scale")
    stored.require(temperature[0] > 0, "temperature")
    stored.require(taught.sum() >= 2, "taught")
    machine = METHODS[name].load(stored, len(mean), int(taught.sum()))
    return Classifier(name, Scaler(mean, scale), machine, taught, float(temperature[0]))
