"""Which images must stay on one side of a split."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from medtl_gui.base.progress import Progress
from medtl_gui.base.wording import counted, listed
from medtl_gui.cohorts.cohort import Finding, Sample
from medtl_gui.cohorts.fingerprints import copies
from medtl_gui.cohorts.look_alikes import look_alike_pairs
from medtl_gui.cohorts.names import without_zeros

# Resemblance may not gather more than this share of a class, or a chain of pairs would swallow the cohort.
_COPY_SHARE = 1 / 3
_LOOK_ALIKE_SHARE = 1 / 10


class _Groups:
    """Disjoint sets of images, which start as units (patients, or single images) and know their classes."""

    def __init__(self, units: np.ndarray, labels: Sequence[str]) -> None:
        self._units = units.tolist()
        self._parent = list(range(max(self._units) + 1))
        self._held: list[Counter[str]] = [Counter() for _ in self._parent]
        members = set(zip(self._units, labels, strict=True))
        for unit, label in members:
            self._held[unit][label] = 1
        self._totals = Counter(label for _, label in members)

    def join(self, pairs: np.ndarray, share: float = 1) -> list[tuple[int, int]]:
        """Join each pair's groups, unless that passes `share` of a class. Returns the pairs refused."""
        refused = []
        for first, second in pairs.tolist():
            one, other = self._root(self._units[first]), self._root(self._units[second])
            if one != other:
                held = self._held[one] + self._held[other]
                if all(count <= max(2, share * self._totals[label]) for label, count in held.items()):
                    self._parent[other], self._held[one] = one, held
                else:
                    refused.append((first, second))
        return refused

    def numbers(self) -> np.ndarray:
        return numbered(map(self._root, self._units))

    def _root(self, unit: int) -> int:
        parent = self._parent
        while parent[unit] != unit:
            parent[unit] = parent[parent[unit]]
            unit = parent[unit]
        return unit


def numbered(keys: Iterable[object]) -> np.ndarray:
    """A number for each distinct key, in order of first appearance, so that names never sway a split."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], int)


def sets_of(numbers: np.ndarray) -> list[list[int]]:
    """The rows that share each number, where several do."""
    rows = defaultdict(list)
    for row in np.flatnonzero(np.bincount(numbers)[numbers] > 1).tolist():
        rows[numbers[row]].append(row)
    return list(rows.values())


def group_images(
    samples: Sequence[Sample], appearances: np.ndarray, progress: Progress
) -> tuple[np.ndarray, np.ndarray, list[Finding]]:
    """Groups for a split by patient, groups for a split by image, and what was found on the way."""
    labels = [sample.label for sample in samples]
    pictures = numbered(appearances["digest"].tolist())
    originals = np.unique(pictures, return_index=True)[1]
    exact = np.column_stack([np.arange(len(samples)), originals[pictures]])
    fingerprints = appearances["fingerprint"][originals]
    first, second, distances = copies(fingerprints, fingerprints, progress)
    near = originals[np.column_stack([first, second])[np.argsort(distances, kind="stable")]]

    by_image = _Groups(pictures, labels)
    by_image.join(near, _COPY_SHARE)
    duplicate_groups = by_image.numbers()
    progress.check()
    patients = numbered(without_zeros(s.patient) or row for row, s in enumerate(samples))
    by_patient = _Groups(patients, labels)
    by_patient.join(exact)
    refused = by_patient.join(near, _COPY_SHARE)
    findings = _about_copies(samples, pictures, duplicate_groups)
    findings += _about_linked_patients(samples, by_patient.numbers(), duplicate_groups)
    if refused:
        alike = [samples[row] for row in dict.fromkeys(row for pair in refused for row in pair)]
        message = "So many images are nearly the same that keeping them all together would leave no split."
        action = f"The closest stay together; {counted(len(alike), 'image')} may be parted from a near-copy."
        findings.append(Finding.about(alike, "too-alike", message, action))

    unknown = np.array([not sample.patient for sample in samples])
    if unknown.any():
        pairs = look_alike_pairs(appearances["likeness"], numbered(s.part for s in samples), progress)
        _join_look_alikes(by_patient, pairs, unknown)
        findings.append(_about_unknown(samples, by_patient.numbers(), unknown))
    return by_patient.numbers(), duplicate_groups, findings


def _join_look_alikes(groups: _Groups, pairs: np.ndarray, unknown: np.ndarray) -> None:
    """An image of no known patient may join one patient, but is never the bridge between two."""
    groups.join(pairs[unknown[pairs].all(axis=1)], _LOOK_ALIKE_SHARE)
    numbers = groups.numbers()
    placed = set(numbers[~unknown].tolist())
    for pair in pairs[unknown[pairs].sum(axis=1) == 1]:
        if (group := int(numbers[pair[unknown[pair]][0]])) not in placed:
            placed.add(group)
            groups.join(pair[None])


def _about_copies(samples: Sequence[Sample], pictures: np.ndarray, groups: np.ndarray) -> list[Finding]:
    near = [rows for rows in sets_of(groups) if len(set(pictures[rows])) > 1]
    disputed = [rows for rows in near if len({samples[row].label for row in rows}) > 1]
    together = "Kept, on the same side of every split."
    findings = []
    if near:
        shown = [samples[row] for rows in near for row in rows]
        message = f"{len(shown):,} images are near duplicates, in {counted(len(near), 'set')}."
        findings.append(Finding.about(shown, "near-duplicates", message, together))
    if disputed:
        shown = [samples[row] for rows in disputed for row in rows]
        message = f"Near duplicates have conflicting labels in {counted(len(disputed), 'set')}."
        action = f"{together} A small lesion may be the difference, so check their labels."
        findings.append(Finding.about(shown, "near-duplicate-labels", message, action))
    return findings


def _about_linked_patients(
    samples: Sequence[Sample], groups: np.ndarray, copied: np.ndarray
) -> list[Finding]:
    def patients(rows: list[int]) -> list[str]:
        return sorted({samples[row].patient for row in rows} - {""})

    linked = [" = ".join(ids) for ids in map(patients, sets_of(groups)) if len(ids) > 1]
    if not linked:
        return []
    shown = [samples[row] for rows in sets_of(copied) if len(patients(rows)) > 1 for row in rows]
    message = f"Some patient ids share a picture, or differ only in leading zeros: {listed(linked, 4)}."
    action = "They may be one person, so they stay on the same side of every split."
    return [Finding.about(shown, "linked-patients", message, action)]


def _about_unknown(samples: Sequence[Sample], groups: np.ndarray, unknown: np.ndarray) -> Finding:
    together = [rows for rows in sets_of(groups) if unknown[rows].any()]
    shown = [samples[row] for rows in together for row in rows if unknown[row]]
    message = f"The patient is unknown for {'all' if unknown.all() else f'{unknown.sum():,}'} of the images."
    action = (
        f"Look-alikes stay together ({counted(len(shown), 'image')} in {counted(len(together), 'set')}). "
        "That cannot find all of a patient's images, so the results will say that they may look too good."
    )
    return Finding.about(shown, "unknown-patients", message, action)
