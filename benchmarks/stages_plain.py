"""Enhancement, the search's cost and the ten classifiers, written plainly on SciPy and scikit-learn."""

import numpy as np
from scipy import ndimage
from skimage import color, morphology
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from medtl_gui.learning.rows import Rows


def plain_enhancement(picture: np.ndarray) -> dict[str, np.ndarray]:
    """Every view of a square RGB picture whose side is a multiple of 256."""
    scale = len(picture) // 256
    disk = morphology.disk(21 * scale)
    closed = np.dstack([morphology.closing(picture[..., c], disk, mode="ignore") for c in range(3)])
    fused = np.clip(2.0 * picture - closed, 0, 255)

    patch, window = 14 * scale + 1, 60 * scale + 1
    dark = ndimage.minimum_filter(fused.min(axis=2), patch)
    in_view = fused.max(axis=2) > 12
    light = fused[in_view & (dark >= np.quantile(dark[in_view], 0.999, method="higher"))].mean(axis=0)
    light = np.maximum(light, 12)
    rough = np.maximum(1 - 0.95 * ndimage.minimum_filter((fused / light).min(axis=2), patch), 0)

    def mean(values: np.ndarray) -> np.ndarray:
        return ndimage.uniform_filter(values, window)

    guide = fused @ [0.299, 0.587, 0.114] / 255
    slope = (mean(guide * rough) - mean(guide) * mean(rough)) / (mean(guide**2) - mean(guide) ** 2 + 1e-3)
    transmission = mean(slope) * guide + mean(mean(rough) - slope * mean(guide))
    dehazed = np.clip((fused - light) / np.clip(transmission, 0.1, 1)[..., None] + light, 0, 255)
    views = {"bottom-hat": fused, "dehazed": dehazed, "ycbcr": color.rgb2ycbcr(dehazed / 255)}
    return {name: np.rint(view).astype(np.uint8) for name, view in views.items()}


class PlainCost:
    """scikit-learn's KNN, fitted afresh for each individual."""

    def __init__(self, train: Rows, validation: Rows) -> None:
        self._train, self._validation = train, validation
        self._known: dict[bytes, float] = {}

    def estimates(self, individuals: np.ndarray) -> np.ndarray:
        return np.array([self.exact(genes) for genes in individuals])

    def exact(self, genes: np.ndarray) -> float:
        if (key := genes.tobytes()) not in self._known:
            knn = KNeighborsClassifier(1).fit(self._train.features[:, genes], self._train.labels)
            self._known[key] = 1 - knn.score(self._validation.features[:, genes], self._validation.labels)
        return self._known[key]


def plain_classifier(name: str, columns: int, class_weight: str | None = None) -> Pipeline:
    def svm(**kernel: object) -> SVC:
        return SVC(class_weight=class_weight, **kernel)

    estimators = {
        "linear-svm": svm(kernel="poly", degree=1, gamma=1 / columns),
        "quadratic-svm": svm(kernel="poly", degree=2, gamma=1 / columns, coef0=1),
        "cubic-svm": svm(kernel="poly", degree=3, gamma=1 / columns, coef0=1),
        "medium-gaussian-svm": svm(gamma=1 / columns),
        "coarse-gaussian-svm": svm(gamma=1 / (16 * columns)),
        "fine-knn": KNeighborsClassifier(1),
        "medium-knn": KNeighborsClassifier(10),
        "weighted-knn": KNeighborsClassifier(
            10, weights=lambda distances: 1 / np.maximum(distances**2, 1e-12)
        ),
        "cosine-knn": KNeighborsClassifier(10, metric="cosine"),
        "bagged-trees": RandomForestClassifier(30, class_weight=class_weight, random_state=0),
    }
    return make_pipeline(StandardScaler(), estimators[name])
