"""The genetic search. An individual is a row of genes, one per column, true where the column is used."""

import json
from typing import Protocol

import numpy as np

from medtl_gui.base.progress import Point, Progress
from medtl_gui.learning.memo import Memo
from medtl_gui.learning.selection.settings import SelectionSettings

STAGE = "Genetic search"
COST_MEMORY = 10  # a cost starts afresh after this many calls for estimates, so a search can resume there
_PIECE = "search"


class Cost(Protocol):
    def estimates(self, individuals: np.ndarray) -> np.ndarray:
        """The costs of one generation, which may be a little off."""

    def exact(self, genes: np.ndarray) -> float: ...


def search(
    cost: Cost,
    gene_count: int,
    settings: SelectionSettings,
    seed: int,
    progress: Progress,
    memo: Memo | None = None,
) -> tuple[np.ndarray, list[float], list[float]]:
    """The best individual, and the best and mean cost of each generation."""
    random, memo = np.random.default_rng(seed), memo or Memo()
    if kept := memo.recall(_PIECE):
        random.bit_generator.state = json.loads(kept["random"].item())
        population, costs, confirmed = kept["population"], kept["costs"], kept["confirmed"]
        best_costs, mean_costs = kept["curves"].tolist()
        progress.note(f"Resuming the genetic search after generation {len(best_costs)}.")
        for generation, (best, mean) in enumerate(zip(best_costs, mean_costs, strict=True), 1):
            _draw(generation, best, mean, progress)
    else:
        population = _never_empty(random.random((settings.population, gene_count)) < 0.5, random)
        costs = cost.estimates(population)
        confirmed = np.zeros(len(costs), bool)
        best_costs, mean_costs = [], []
    for generation in range(len(best_costs) + 1, settings.generations + 1):
        children = _mutate(_breed(population, costs, settings.selection_pressure, random), settings, random)
        population = np.concatenate([population, children])
        costs = np.append(costs, cost.estimates(children))
        confirmed = np.append(confirmed, np.zeros(len(children), bool))
        while not confirmed[leader := costs.argmin()]:  # nobody leads on an estimate
            costs[leader], confirmed[leader] = cost.exact(population[leader]), True
        survivors = np.argsort(costs, kind="stable")[: settings.population]
        population, costs, confirmed = population[survivors], costs[survivors], confirmed[survivors]

        best_costs.append(float(costs[0]))
        mean_costs.append(max(float(costs.mean()), best_costs[-1]))
        if (generation + 1) % COST_MEMORY == 0:
            state = {"population": population, "costs": costs, "confirmed": confirmed}
            state["curves"] = np.array([best_costs, mean_costs])
            memo.keep(_PIECE, state | {"random": np.array(json.dumps(random.bit_generator.state))})
        _draw(generation, best_costs[-1], mean_costs[-1], progress)
        progress.step(STAGE, generation, settings.generations)
    return population[0], best_costs, mean_costs


def _draw(generation: int, best: float, mean: float, progress: Progress) -> None:
    progress.report(Point(STAGE, "best", generation, best))
    progress.report(Point(STAGE, "mean", generation, mean))


def _breed(
    population: np.ndarray, costs: np.ndarray, pressure: float, random: np.random.Generator
) -> np.ndarray:
    """Roulette wheel and uniform crossover: each pair of parents shares its genes between two children."""
    wheel = np.exp(-pressure * costs / (costs.max() or 1))
    mothers, fathers = population[
        random.choice(len(costs), (2, (len(costs) + 1) // 2), p=wheel / wheel.sum())
    ]
    swapped = random.random(mothers.shape) < 0.5
    children = np.concatenate([np.where(swapped, fathers, mothers), np.where(swapped, mothers, fathers)])
    return children[: len(population)]


def _mutate(children: np.ndarray, settings: SelectionSettings, random: np.random.Generator) -> np.ndarray:
    for genes in children:
        flips = 1
        if random.random() < settings.mutation_rate:
            flips += round(settings.mutation_share * len(genes))
        genes[random.choice(len(genes), min(flips, len(genes)), replace=False)] ^= True
    return _never_empty(children, random)


def _never_empty(individuals: np.ndarray, random: np.random.Generator) -> np.ndarray:
    empty = np.flatnonzero(~individuals.any(axis=1))
    individuals[empty, random.integers(individuals.shape[1], size=len(empty))] = True
    return individuals
