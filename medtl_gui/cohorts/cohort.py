"""Labelled images, before and after the audit."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.wording import counted

if TYPE_CHECKING:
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
    frames: tuple[int, ...] = ()  # one per file, where the finding is about images
    captions: tuple[str, ...] = ()  # likewise

    @classmethod
    def about(cls, samples: Iterable[Sample], kind: str, message: str, action: str) -> Self:
        shown = list(samples)
        captions = tuple(" · ".join(filter(None, (s.label, s.patient, s.part))) for s in shown)
        return cls(
            kind, message, action, tuple(s.file for s in shown), tuple(s.frame for s in shown), captions
        )


@dataclass(frozen=True)
class Cohort:
    folder: Path
    samples: tuple[Sample, ...]
    findings: tuple[Finding, ...] = ()
    patient_source: str = "none"  # where the ids came from, as in CohortOptions
    volumes: int = 0  # how many scans the choice of slices applied to

    @property
    def classes(self) -> list[str]:
        return sorted({sample.label for sample in self.samples})

    @property
    def patients_known(self) -> bool:
        return any(sample.patient for sample in self.samples)

    @property
    def class_counts(self) -> dict[str, int]:
        return dict(sorted(Counter(sample.label for sample in self.samples).items()))

    @property
    def patient_count(self) -> int:
        return len({sample.patient for sample in self.samples} - {""})

    @property
    def summary(self) -> str:
        classes = f"{len(self.classes)} class{'' if len(self.classes) == 1 else 'es'}"
        return f"{images_and_patients(self.samples)} in {classes}"

    def require_two_classes(self) -> None:
        if len(self.classes) < 2:
            found = (
                f"usable images of only one class ({self.classes[0]})" if self.samples else "no usable images"
            )
            raise MedTLError(
                f"{self.folder} has {found}. Training needs at least two classes: "
                "one folder for each class, or a sheet that labels the images."
            )


@dataclass(frozen=True, kw_only=True)
class AuditedCohort(Cohort):
    """Only the samples fit to use; the findings say what became of the rest."""

    groups: "np.ndarray"  # int per sample: one patient, with whatever must stay on the same side of a split
    duplicate_groups: "np.ndarray"  # int per sample: copies only, for a split by image
    fingerprints: "np.ndarray"  # uint8 (samples, bytes): recognises an image, and reveals no name or picture
    colour: bool = False  # most of the images are


def images_and_patients(samples: Sequence[Sample]) -> str:
    images = Counter(sample.patient for sample in samples)
    unknown = images.pop("", 0)
    if not images:
        return f"{counted(unknown, 'image')} of unknown patients"
    remark = f" ({unknown:,} with no patient id)" if unknown else ""
    return f"{counted(len(samples), 'image')}{remark} of {counted(len(images), 'patient')}"
