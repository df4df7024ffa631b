"""Images that resemble each other as neighbouring slices or frames do, for when patients are unknown."""

from collections.abc import Iterator

import cv2
import numpy as np

from medtl_gui.base.progress import Progress

_SIDE = 32
LIKENESS_LENGTH = _SIDE * _SIDE
_ALIKE = 0.45  # correlation
_PLAINLY_ALIKE = 0.65  # rare between patients: only this overrules a ready-made split
_NEAREST = 3
_LEAF = 2500  # all pairs are compared within sets of up to this many images
_TREES = 3
_BLOCK = 500
_WAVE = np.sin(np.pi * np.arange(1, _SIDE + 1) / (_SIDE + 1))
_FADE = np.outer(_WAVE, _WAVE).astype(np.float32)


def likeness(grey: np.ndarray) -> np.ndarray:
    """Like a fingerprint's detail, but coarse enough to survive a step to the next slice. Never stored."""
    small = cv2.resize(grey.astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    band = np.clip(small - cv2.GaussianBlur(small, (0, 0), 1.5), -6, 6)
    return np.rint(band * _FADE * 20).astype(np.int8).ravel()


def look_alike_pairs(likenesses: np.ndarray, parts: np.ndarray, progress: Progress) -> np.ndarray:
    """Pairs of rows (n, 2), each an image and one of its few nearest, the most alike first."""
    random = np.random.default_rng(0)
    trees = 1 if len(likenesses) <= _LEAF else _TREES
    found, done = [np.zeros((0, 3))], 0
    for _ in range(trees):
        for rows in _leaves(likenesses, np.arange(len(likenesses)), random):
            vectors = likenesses[rows].astype(np.float32)
            lengths = np.maximum(np.linalg.norm(vectors, axis=1), 1)
            for start in range(0, len(rows), _BLOCK):
                progress.step("Finding look-alikes", done + start, trees * len(likenesses))
                block = np.arange(start, min(start + _BLOCK, len(rows)))
                alike = vectors[block] @ vectors.T / lengths / lengths[block, None]
                alike[block - start, block] = 0
                for _ in range(_NEAREST):
                    nearest = alike.argmax(axis=1)
                    found.append(
                        np.column_stack([-alike[block - start, nearest], rows[block], rows[nearest]])
                    )
                    alike[block - start, nearest] = 0
            done += len(rows)
    links = np.concatenate(found)
    ends = parts[links[:, 1:].astype(int)]
    needed = np.where(ends[:, 0] == ends[:, 1], _ALIKE, _PLAINLY_ALIKE)
    return np.unique(links[-links[:, 0] >= needed], axis=0)[:, 1:].astype(int)


def _leaves(likenesses: np.ndarray, rows: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Halve the images along a direction in which they vary much, until each set is small."""
    if len(rows) <= _LEAF:
        yield rows
        return
    sample = likenesses[random.choice(rows, 256, replace=False)].astype(np.float64)
    sample -= sample.mean(axis=0)
    direction = random.standard_normal(len(sample)) @ sample
    direction = (sample @ direction) @ sample
    along = np.concatenate(
        [likenesses[part] @ direction for part in np.array_split(rows, len(rows) // _BLOCK)]
    )
    for half in np.array_split(rows[np.argsort(along, kind="stable")], 2):
        yield from _leaves(likenesses, half, random)
