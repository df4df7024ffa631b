"""How measures and numbers are written."""

import math

from medtl_gui.evaluation.intervals import Estimate

MEASURE_NAMES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "f1": "F1",
    "false_positive_rate": "False-positive rate",
    "auc": "AUC",
    "mcc": "MCC",
}
UNDEFINED = "undefined"


def is_share(measure: str) -> bool:
    return measure not in ("auc", "mcc")


def number(value: float, share: bool = True, unit: str = "%") -> str:
    """Only a perfect score is ever written as one."""
    if math.isnan(value):
        return UNDEFINED
    if 0.999 < value < 1 - 1e-9:
        value = 0.999
    elif 1e-9 < value < 0.001:
        value = 0.001
    text = f"{100 * value:z.1f}{unit}" if share else f"{value:z.3f}"
    return text.replace("-", "−")


def limits(estimate: Estimate, share: bool = True) -> str:
    if math.isnan(estimate.low):
        return "no interval"
    between = " to " if estimate.low < 0 else "–"
    return number(estimate.low, share, "") + between + number(estimate.high, share, "")


def shortened(text: str, length: int) -> str:
    """Keeps both ends, as similar names often differ in the last."""
    text = " ".join(text.split())
    tail = length // 3
    return text if len(text) <= length else f"{text[: length - tail - 1]}…{text[-tail:]}"
