"""The search's cost: the error of one nearest neighbour, from the training rows, on the validation rows.

Squared distances add over columns, and the individuals of a generation are alike. So each validation row
keeps a shortlist of the training rows that could be its nearest, with their squared differences per column,
and one matrix product then scores a whole generation.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from medtl_gui.base.progress import Progress
from medtl_gui.learning.rows import Rows, blocks
from medtl_gui.learning.selection.genetic import COST_MEMORY

_CANDIDATES = 8  # per validation row: this many of its own class, and as many of the others
_SHORTLIST_BYTES = 2 << 30
_TOLERATED_SHARE = 0.01  # of validation rows that a shortlist may misjudge when it is checked
_CHEAP_PRODUCTS = 1 << 26  # a search this small is exact throughout
_CACHED_VALUES = 1 << 18


class NeighbourError:
    def __init__(
        self, train: Rows, validation: Rows, balanced: bool, progress: Progress, device: str = "cpu"
    ) -> None:
        # Centring changes no distance, and keeps float32 products accurate.
        centre = train.features.mean(axis=0, dtype=np.float64).astype(np.float32)
        self._train, self._validation = train, validation
        self._by_column = [
            torch.from_numpy(np.subtract(rows.features.T, centre[:, None], dtype=np.float32, order="C")).to(
                device
            )
            for rows in (train, validation)
        ]
        self._progress, self._device = progress, device
        self._groups = np.unique(validation.labels * balanced, return_inverse=True)[1]
        self._generation = 0
        self._trusted = False
        self._small = validation.features.size * len(train.labels) <= _CHEAP_PRODUCTS
        candidates = min(_CANDIDATES, len(train.labels), _SHORTLIST_BYTES // (8 * validation.features.size))
        shape = len(validation.labels), 2, max(1, candidates)  # rows, own class or the others, candidates
        self._differences = np.empty((*shape, len(centre)), np.float32)
        self._missing = np.empty(shape, np.float32)  # infinite where a row has fewer candidates than that

    def exact(self, genes: np.ndarray) -> float:
        return self._cost(self._wrong(genes))

    def estimates(self, individuals: np.ndarray) -> np.ndarray:
        if self._small:
            return np.array([self.exact(genes) for genes in individuals])
        if self._generation % COST_MEMORY == 0:
            self._draw_shortlist(individuals.mean(axis=0, dtype=np.float32))
            misjudged = self._wrong_on_shortlist(individuals[:1])[0] != self._wrong(individuals[0])
            self._trusted = misjudged.sum() <= max(1, _TOLERATED_SHARE * len(misjudged))
        self._generation += 1
        judge = self._wrong_on_shortlist if self._trusted else self._wrong_by_difference
        return np.array([self._cost(wrong) for wrong in judge(individuals)])

    def _cost(self, wrong: np.ndarray) -> float:
        return float(np.mean(np.bincount(self._groups, wrong) / np.bincount(self._groups)))

    def _wrong(self, weights: np.ndarray, start: Tensor | None = None) -> np.ndarray:
        nearest = np.empty(len(self._groups), np.intp)
        for block, distances in self._distances(weights):
            if start is not None:
                distances += start[block]
            nearest[block] = distances.min(dim=1).indices.cpu().numpy()
        return self._train.labels[nearest] != self._validation.labels

    def _wrong_by_difference(self, individuals: np.ndarray) -> np.ndarray:
        """Against all training rows: the majority's distances, corrected for each one's own genes."""
        majority = (individuals.mean(axis=0) > 0.5).astype(np.float32)
        start = torch.empty(len(self._groups), len(self._train.labels), device=self._device)
        for block, distances in self._distances(majority):
            start[block] = distances
        return np.array([self._wrong(genes - majority, start) for genes in individuals])

    def _wrong_on_shortlist(self, individuals: np.ndarray) -> np.ndarray:
        self._progress.check()
        distances = self._differences.reshape(self._missing.size, -1) @ individuals.T.astype(np.float32)
        nearest = (distances.reshape(*self._missing.shape, -1) + self._missing[..., None]).min(axis=2)
        return (nearest[:, 1] < nearest[:, 0]).T

    def _draw_shortlist(self, frequencies: np.ndarray) -> None:
        """Rank by the distance averaged over the generation: each column counts as often as it is used."""
        train, validation = self._train, self._validation
        listed, candidates = np.empty(self._missing.shape, np.intp), self._missing.shape[2]
        for block, distances in self._distances(frequencies):
            own = validation.labels[block, None] == train.labels
            for side, allowed in enumerate((own, ~own)):
                ranked = distances.masked_fill(torch.from_numpy(~allowed).to(self._device), np.inf)
                nearest = listed[block, side] = ranked.topk(candidates, largest=False).indices.cpu().numpy()
                self._missing[block, side] = np.where(np.take_along_axis(allowed, nearest, axis=1), 0, np.inf)
        for block in blocks(len(listed), self._differences[0].size, values=_CACHED_VALUES):
            self._progress.check()
            differences = train.features[listed[block]]
            differences -= validation.features[block, None, None]
            np.square(differences, out=self._differences[block])

    def _distances(self, weights: np.ndarray) -> Iterator[tuple[slice, Tensor]]:
        """Weighted squared distances to every training row, less the validation row's own squared length."""
        used = np.flatnonzero(weights)
        chosen = torch.from_numpy(used).to(self._device)
        train, validation = (columns.index_select(0, chosen) for columns in self._by_column)
        factors = train.new_tensor(weights[used].astype(np.float32))
        lengths = train.new_zeros(train.shape[1])
        for block in blocks(len(train), len(lengths), values=_CACHED_VALUES if train.is_cpu else 1 << 24):
            lengths += factors[block] @ train[block].square()
        validation *= -2 * factors[:, None]
        for block in blocks(len(self._groups), len(lengths)):
            self._progress.check()
            yield block, torch.addmm(lengths, validation[:, block].T, train)
