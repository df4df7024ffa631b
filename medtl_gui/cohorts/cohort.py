"""Labelled images, before and after the audit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class Sample:
    path: Path  # what `open_scan` takes
    file: str  # relative to the cohort's folder, with forward slashes
    label: str
    frame: int = 0
    patient: str = ""  # empty: unknown
    part: str = ""  # "train", "validation" or "test" in a ready-made split
    columns: Mapping[str, str] = field(default_factory=dict)  # the sheet's other columns


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str  # what was found
    action: str  # what is done about it
    files: tuple[str, ...] = ()


@dataclass(frozen=True)
class Cohort:
    folder: Path
    samples: tuple[Sample, ...]
    findings: tuple[Finding, ...] = ()

    @property
    def classes(self) -> list[str]:
        return sorted({sample.label for sample in self.samples})

    @property
    def patients_known(self) -> bool:
        return any(sample.patient for sample in self.samples)


@dataclass(frozen=True, kw_only=True)
class AuditedCohort(Cohort):
    """Only the samples fit to use; the findings say what became of the rest."""

    groups: np.ndarray  # int per sample: one patient, with whatever must stay on the same side of a split
    duplicate_groups: np.ndarray  # int per sample: copies only, for a split by image
    fingerprints: np.ndarray  # uint8 (samples, bytes): recognises an image, and reveals no name or picture
