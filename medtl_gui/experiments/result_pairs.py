"""Finds the test images that two runs share. Ids prove nothing: every hospital has a patient 001."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from medtl_gui.evaluation.paired import Difference, paired_difference
from medtl_gui.experiments.result_data import Results


@dataclass(frozen=True)
class Pairing:
    images: int
    patients: int
    by: dict[str, Difference]  # "accuracy" and "balanced_accuracy"


def pair_runs(first: Results, second: Results) -> Pairing | None:
    ours, theirs = _test_rows(first), _test_rows(second)
    shared = [(row, theirs[image]) for image, row in ours.items() if image in theirs]
    if not shared:
        return None
    rows, other_rows = np.array(shared).T
    answers, others = first.test.answers.only(rows), second.test.answers.only(other_rows)
    patients = [
        run.images.patient_numbers[run.test.samples[at]] for run, at in ((first, rows), (second, other_rows))
    ]
    answers = replace(answers, groups=_joined(answers.groups, others.groups, *patients))
    right = (others.predicted == others.truth).mean(axis=0)
    by = {
        "accuracy": paired_difference(answers, right, balanced=False),
        "balanced_accuracy": paired_difference(answers, right, balanced=True),
    }
    return Pairing(len(rows), answers.patient_count, by)


def _test_rows(results: Results) -> dict[tuple[bytes, str, int], int]:
    """By fingerprint, label, and which copy it is. A blank picture's fingerprint is zeros, and no match."""
    copies: Counter[tuple[bytes, str]] = Counter()
    rows = {}
    fingerprints = results.images.fingerprints[results.test.samples]
    for row in np.flatnonzero(fingerprints.any(axis=1)).tolist():
        image = fingerprints[row].tobytes(), results.classes[results.test.answers.truth[row]].casefold()
        copies[image] += 1
        rows[*image, copies[image]] = row
    return rows


def _joined(*groupings: np.ndarray) -> np.ndarray:
    """Images stay together if any grouping keeps them together. A negative number is no group."""
    from scipy.sparse import coo_array, csgraph

    count = len(groupings[0])
    links = []
    for groups in groupings:
        _, first, owner = np.unique(groups, return_index=True, return_inverse=True)
        links.append(np.where(groups >= 0, first[owner], np.arange(count)))
    ends = np.tile(np.arange(count), len(links)), np.concatenate(links)
    graph = coo_array((np.ones(len(ends[0])), ends), (count, count))
    return csgraph.connected_components(graph, directed=False)[1]
