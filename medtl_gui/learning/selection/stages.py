"""The stages of selection, in order."""

from dataclasses import dataclass

import numpy as np

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.learning.memo import Memo
from medtl_gui.learning.rows import Rows, blocks
from medtl_gui.learning.selection.cost import NeighbourError
from medtl_gui.learning.selection.genetic import STAGE, search
from medtl_gui.learning.selection.settings import SelectionSettings


@dataclass(frozen=True)
class Selection:
    stages: dict[str, np.ndarray]  # the columns of the input that are left after each stage, ascending
    best_costs: list[float]  # one per generation, from generation 1
    mean_costs: list[float]

    @property
    def columns(self) -> np.ndarray:
        return list(self.stages.values())[-1]


def select_columns(
    train: Rows,
    validation: Rows,
    settings: SelectionSettings,
    seed: int,
    progress: Progress,
    memo: Memo | None = None,
    device: str = "cpu",
) -> Selection:
    if not len(train.labels) or not len(validation.labels):
        raise MedTLError("The genetic search needs both training and validation images.")
    progress.step(STAGE, 0, settings.generations)
    train.check_finite()
    validation.check_finite()
    columns = np.arange(train.features.shape[1])
    stages = {"Fused": columns}

    varying = np.ptp(train.features, axis=0) > 0
    if varying.any():  # a constant column adds the same to every distance, so no cost would ever remove it
        columns = columns[varying]
    if settings.mean_threshold:
        columns = stages["Mean threshold"] = above_mean(train.features, columns)

    progress.check()
    cost = NeighbourError(
        train.columns(columns), validation.columns(columns), settings.class_weighting, progress, device
    )
    genes, best_costs, mean_costs = search(cost, len(columns), settings, seed, progress, memo)
    columns = stages[STAGE] = columns[genes]

    if settings.kurtosis_gate:
        stages["Kurtosis gate"] = below_mean_kurtosis(train.features, columns, progress)
    return Selection(stages, best_costs, mean_costs)


def above_mean(features: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """By magnitude: the paper's rule after a ReLU, and still the stronger columns where values have signs."""
    totals = np.zeros(features.shape[1])
    for block in blocks(*features.shape):
        totals += abs(features[block]).sum(axis=0, dtype=np.float64)
    return columns[totals[columns] >= min(totals.mean(), totals[columns].max())]


def below_mean_kurtosis(features: np.ndarray, columns: np.ndarray, progress: Progress) -> np.ndarray:
    kurtosis = np.zeros(len(columns))
    for block in blocks(len(columns), len(features)):
        progress.check()
        values = features.take(columns[block], axis=1).astype(np.float64)
        squares = np.square(values - values.mean(axis=0))
        spread = np.square(squares.mean(axis=0))
        np.divide(np.square(squares).mean(axis=0), spread, out=kurtosis[block], where=spread > 0)
    return columns[kurtosis <= max(kurtosis.mean(), kurtosis.min())]
