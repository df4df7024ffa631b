"""Every classifier's name and settings: MATLAB's presets, and a light one."""

from medtl_gui.learning.classifiers.logistic import Logistic
from medtl_gui.learning.classifiers.machine import Method
from medtl_gui.learning.classifiers.neighbours import Neighbours
from medtl_gui.learning.classifiers.svm import Svm
from medtl_gui.learning.classifiers.trees import BaggedTrees

METHODS: dict[str, Method] = {
    "logistic": Logistic("Logistic regression"),
    "linear-svm": Svm("Linear SVM", degree=1),
    "quadratic-svm": Svm("Quadratic SVM", degree=2),
    "cubic-svm": Svm("Cubic SVM", degree=3),
    "medium-gaussian-svm": Svm("Medium Gaussian SVM", width=1),
    "coarse-gaussian-svm": Svm("Coarse Gaussian SVM", width=16),
    "fine-knn": Neighbours("Fine KNN", count=1),
    "medium-knn": Neighbours("Medium KNN", count=10),
    "weighted-knn": Neighbours("Weighted KNN", count=10, by_distance=True),
    "cosine-knn": Neighbours("Cosine KNN", count=10, cosine=True),
    "bagged-trees": BaggedTrees("Bagged Trees"),
}
TITLES = {name: method.title for name, method in METHODS.items()}
PAPER_CLASSIFIERS = tuple(name for name in METHODS if name != "logistic")
