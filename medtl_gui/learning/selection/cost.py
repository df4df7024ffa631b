"""The search's cost: the error of one nearest neighbour, from the training rows, on the validation rows.

Squared distances add over columns, and the individuals of a generation are alike. So each validation row
keeps a shortlist of the training rows that could be its nearest, with their squared differences per column,
and one matrix product then scores a whole generation.
"""

from collections.abc import Iterator

import numpy as np

from medtl_gui.base.progress import Progress
from medtl_gui.learning.rows import Rows, blocks

_CANDIDATES = 8  # per validation row: this many of its own class, and as many of the others
_SHORTLIST_BYTES = 2 << 30
_SHORTLIST_GENERATIONS = 10
_TOLERATED_SHARE = 0.01  # of validation rows that a shortlist may misjudge when it is checked
_CHEAP_PRODUCTS = 1 << 26  # a search this small is exact throughout
_CACHED_VALUES = 1 << 18


class NeighbourError:
    def __init__(self, train: Rows, validation: Rows, balanced: bool, progress: Progress) -> None:
        # Centring changes no distance, and keeps float32 products accurate.
        centre = train.features.mean(axis=0, dtype=np.float64).astype(np.float32)
        self._train = Rows(np.subtract(train.features, centre, dtype=np.float32), train.labels)
        self._validation = Rows(np.subtract(validation.features, centre, dtype=np.float32), validation.labels)
        self._progress = progress
        self._groups = np.unique(validation.labels * balanced, return_inverse=True)[1]
        self._generation = 0
        self._trusted = False
        self._differences: np.ndarray | None = (
            None  # (validation rows, own class or other, candidates, columns)
        )
        self._missing = np.empty(0)  # infinite where a row has fewer candidates than that
        self._candidates = min(
            _CANDIDATES, len(train.labels), _SHORTLIST_BYTES // (8 * validation.features.size)
        )
        if validation.features.size * len(train.labels) <= _CHEAP_PRODUCTS:
            self._candidates = 0

    def exact(self, genes: np.ndarray) -> float:
        return self._cost(self._exactly_wrong(genes))

    def estimates(self, individuals: np.ndarray) -> np.ndarray:
        if self._candidates and self._generation % _SHORTLIST_GENERATIONS == 0:
            self._draw_shortlist(individuals.mean(axis=0, dtype=np.float32))
            misjudged = self._probably_wrong(individuals[:1])[0] != self._exactly_wrong(individuals[0])
            self._trusted = misjudged.sum() <= max(1, _TOLERATED_SHARE * len(misjudged))
        self._generation += 1
        wrong = self._probably_wrong(individuals) if self._trusted else map(self._exactly_wrong, individuals)
        return np.array([self._cost(each) for each in wrong])

    def _cost(self, wrong: np.ndarray) -> float:
        return float(np.mean(np.bincount(self._groups, wrong) / np.bincount(self._groups)))

    def _exactly_wrong(self, genes: np.ndarray) -> np.ndarray:
        nearest = np.concatenate([distances.argmin(axis=1) for _, distances in self._distances(genes)])
        return self._train.labels[nearest] != self._validation.labels

    def _probably_wrong(self, individuals: np.ndarray) -> np.ndarray:
        assert self._differences is not None
        self._progress.check()
        distances = self._differences.reshape(self._missing.size, -1) @ individuals.T.astype(np.float32)
        nearest = (distances.reshape(*self._missing.shape, -1) + self._missing[..., None]).min(axis=2)
        return (nearest[:, 1] < nearest[:, 0]).T

    def _draw_shortlist(self, frequencies: np.ndarray) -> None:
        """Rank by the distance averaged over the generation: each column counts as often as it is used."""
        train, validation = self._train, self._validation
        shape = len(validation.labels), 2, self._candidates
        listed, self._missing = np.empty(shape, np.intp), np.empty(shape, np.float32)
        for block, distances in self._distances(frequencies):
            own = validation.labels[block, None] == train.labels
            for side, allowed in enumerate((own, ~own)):
                ranked = np.where(allowed, distances, np.float32(np.inf))
                nearest = np.argpartition(ranked, self._candidates - 1, axis=1)[:, : self._candidates]
                listed[block, side] = nearest
                self._missing[block, side] = np.where(np.take_along_axis(allowed, nearest, axis=1), 0, np.inf)
        if self._differences is None:
            self._differences = np.empty((*shape, len(frequencies)), np.float32)
        for block in blocks(len(listed), self._differences[0].size, values=_CACHED_VALUES):
            self._progress.check()
            differences = train.features[listed[block]]
            differences -= validation.features[block, None, None]
            np.square(differences, out=self._differences[block])

    def _distances(self, weights: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Weighted squared distances to every training row, less the validation row's own squared length."""
        used = np.flatnonzero(weights)
        roots = np.sqrt(weights[used], dtype=np.float32)
        train, validation = (rows.features.take(used, axis=1) for rows in (self._train, self._validation))
        train *= roots
        validation *= -2 * roots
        lengths = np.vecdot(train, train)
        for block in blocks(len(validation), len(train)):
            self._progress.check()
            distances = validation[block] @ train.T
            distances += lengths
            yield block, distances
