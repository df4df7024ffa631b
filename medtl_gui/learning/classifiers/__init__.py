"""Classifiers on feature vectors. Only fitting needs scikit-learn. docs/selection.md gives the methods."""

from medtl_gui.learning.classifiers.catalogue import PAPER_CLASSIFIERS, TITLES
from medtl_gui.learning.classifiers.classifier import Classifier, load_classifier
from medtl_gui.learning.classifiers.fitting import Fitted, check_size, fit_classifiers

__all__ = [
    "PAPER_CLASSIFIERS",
    "TITLES",
    "Classifier",
    "Fitted",
    "check_size",
    "fit_classifiers",
    "load_classifier",
]
