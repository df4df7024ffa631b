"""Bagged decision trees, kept as one flat table of nodes."""

from dataclasses import dataclass, fields

import numpy as np

from medtl_gui.learning.classifiers.machine import Stored, Training, against_the_rest
from medtl_gui.learning.classifiers.points import Points
from medtl_gui.learning.classifiers.threads import map_in_threads

TREES = 30
_LEAF = -1
_MOST_LEVELS = 2000  # grown trees have tens
# Sorting is most of the work, and few distinct values sort faster. Among many columns that costs no accuracy.
_STEPS = 2  # per standard deviation
_MANY_COLUMNS = 256
_PRIOR_VOTES = 1 / TREES
_SOFTNESS = 0.5  # standard deviations either side of a split within which the evidence takes both ways
_LEAST_REACH = 0.02  # a branch that gets less of a row than this is not followed further


@dataclass(frozen=True)
class BaggedTrees:
    title: str

    def fit(self, training: Training) -> "Forest":
        from sklearn.tree import DecisionTreeClassifier

        rows, labels = training.points.rows, training.labels
        steps = _STEPS if rows.shape[1] >= _MANY_COLUMNS else 1
        rows = np.asfortranarray(rows if steps == 1 else np.rint(rows * steps))

        def grow(number: int) -> Forest:
            random = np.random.default_rng([training.seed, number])
            draws = np.bincount(random.integers(len(rows), size=len(rows)), minlength=len(rows))
            grower = DecisionTreeClassifier(max_features="sqrt", random_state=int(random.integers(2**31)))
            tree = grower.fit(rows, labels, draws * training.class_weights[labels], check_input=False).tree_
            children = np.stack([tree.children_left, tree.children_right], axis=1)
            return Forest(
                np.array([0]), np.maximum(tree.feature, 0), tree.threshold, children, tree.value[:, 0]
            )

        trees = map_in_threads(grow, range(TREES), training.progress)
        roots = np.cumsum([0] + [len(tree.columns) for tree in trees[:-1]])
        return Forest(
            roots,
            np.concatenate([tree.columns for tree in trees]),
            np.concatenate([tree.thresholds for tree in trees], dtype=np.float32) / steps,
            np.concatenate(
                [
                    np.where(t.children == _LEAF, _LEAF, t.children + r)
                    for t, r in zip(trees, roots, strict=True)
                ]
            ),
            np.concatenate([tree.shares for tree in trees], dtype=np.float32),
        )

    def load(self, stored: Stored, columns: int, classes: int) -> "Forest":
        thresholds = stored.floats("thresholds", None)
        nodes = len(thresholds)
        roots = stored.integers("roots", None, below=nodes)
        children = stored.integers("children", nodes, 2, least=_LEAF, below=nodes)
        # With one way into each node, no walk from a root can loop.
        entries = np.append(roots, children[children[:, 0] != _LEAF])
        stored.require(np.array_equal(np.sort(entries), np.arange(nodes)), "children")
        stored.require(len(roots) <= 10 * TREES and _is_shallow(roots, children), "children")
        shares = stored.floats("shares", nodes, classes)
        stored.require(shares.min() >= 0, "shares")
        return Forest(roots, stored.integers("columns", nodes, below=columns), thresholds, children, shares)


def _is_shallow(roots: np.ndarray, children: np.ndarray) -> bool:
    level = roots
    for _ in range(_MOST_LEVELS):
        level = children[level[children[level, 0] != _LEAF]].ravel()
        if not len(level):
            return True
    return False


@dataclass(frozen=True)
class Forest:
    roots: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray  # (nodes, 2): at most the threshold, and above it
    shares: np.ndarray  # (nodes, classes): of the training rows that reached the node

    @property
    def width(self) -> int:
        return len(self.roots) * self.shares.shape[1] * 8

    def scores(self, points: Points) -> np.ndarray:
        return np.log(self._votes(points.rows, softness=0) + _PRIOR_VOTES)

    def evidence(self, points: Points) -> np.ndarray:
        return against_the_rest(np.log(self._votes(points.rows, _SOFTNESS) + _PRIOR_VOTES))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _votes(self, rows: np.ndarray, softness: float) -> np.ndarray:
        """Walk every row down every tree at once. With softness, a row near a split goes both ways."""
        row = np.repeat(np.arange(len(rows)), len(self.roots))
        node = np.tile(self.roots, len(rows))
        reach = np.ones(len(node))
        arrivals = []
        while len(node):
            ends = (self.children[node, 0] == _LEAF) | (reach < _LEAST_REACH)
            arrivals.append((row[ends], node[ends], reach[ends]))
            row, node, reach = row[~ends], node[~ends], reach[~ends]
            excess = rows[row, self.columns[node]] - self.thresholds[node]
            above = np.clip(0.5 + excess / (2 * softness), 0, 1) if softness else excess > 0
            ways = np.stack([reach * (1 - above), reach * above], axis=1)
            walker, side = np.nonzero(ways)
            row, node, reach = row[walker], self.children[node[walker], side], ways[walker, side]
        row, node, reach = map(np.concatenate, zip(*arrivals, strict=True))
        votes = [np.bincount(row, reach * shares, len(rows)) for shares in self.shares[node].T]
        return np.stack(votes, axis=1) / len(self.roots)
