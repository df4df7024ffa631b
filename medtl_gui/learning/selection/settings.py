"""The recipe's keys for column selection. The defaults are the paper's."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SelectionSettings:
    mean_threshold: bool = True
    population: int = 20
    generations: int = 100
    selection_pressure: float = 7
    mutation_rate: float = 0.2  # the chance that a child has more than its one gene flipped
    mutation_share: float = 0.01  # the share of its genes that are then flipped
    kurtosis_gate: bool = True
    class_weighting: bool = False  # the cost is the mean of the classes' errors
