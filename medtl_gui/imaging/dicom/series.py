"""Sorts DICOM files into series, and reads a series as one Scan."""

import filecmp
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from pydicom import Dataset, dcmread
from pydicom.tag import Tag

from medtl_gui.base.progress import Progress
from medtl_gui.imaging.dicom import attributes
from medtl_gui.imaging.dicom.files import DicomFile, frame_count
from medtl_gui.imaging.dicom.header import details, number, read_header, text, values
from medtl_gui.imaging.geometry import SAME_PLACE, Gap, Placement, find_gaps, stacks
from medtl_gui.imaging.scan import Frame, Scan, reading
from medtl_gui.imaging.volume import Volume, stack_slices

_IDENTITY = ("PatientID", "StudyInstanceUID", "SeriesInstanceUID", "Rows", "Columns", "SamplesPerPixel")
# What tells apart the volumes of a series that passes over the same places more than once.
_PHASES = ("EchoNumbers", "TemporalPositionIdentifier", "DiffusionBValue", "ImageType", "AcquisitionNumber")
_OTHERS = ("SOPClassUID", "SOPInstanceUID", "InstanceNumber", "NumberOfFrames")
_GEOMETRY = ("ImagePositionPatient", "ImageOrientationPatient")
_TAGS = [Tag(keyword) for keyword in _IDENTITY + _PHASES + _OTHERS + _GEOMETRY]


@dataclass(frozen=True)
class Instance:
    """As much of a file as sorting needs. The byte strings are compared, never shown."""

    path: Path
    identity: tuple[bytes, ...]
    phase: tuple[bytes, ...]
    uid: bytes
    number: float
    frames: int
    placement: Placement | None


def read_instance(path: Path) -> Instance:
    with reading(path):
        dataset, _ = read_header(path, _TAGS)
        identity = tuple(_raw(dataset, keyword) for keyword in _IDENTITY)
        if not _raw(dataset, "SeriesInstanceUID"):
            identity += (bytes(path.parent),)
        return Instance(
            path,
            identity,
            tuple(_raw(dataset, keyword) for keyword in _PHASES),
            _raw(dataset, "SOPInstanceUID"),
            number(dataset, "InstanceNumber"),
            frame_count(dataset),
            attributes.placement(dataset, 0),
        )


def directory_records(dicomdir: Path) -> list[tuple[str, ...]]:
    """The files that a DICOMDIR lists, as the parts of their paths below its folder."""
    with reading(dicomdir):
        records = dcmread(dicomdir, force=True).get("DirectoryRecordSequence") or ()
        return [tuple(parts) for record in records if (parts := values(record, "ReferencedFileID"))]


def sort_into_series(instances: Iterable[Instance]) -> Iterator[list[Instance]]:
    """Each in viewing order. A file of many frames is a series of its own."""
    groups = defaultdict(list)
    for instance in _without_copies(instances):
        if instance.frames > 1:
            yield [instance]
        else:
            groups[instance.identity].append(instance)
    for group in groups.values():
        loose = []
        for parallel in _by_direction(sorted(group, key=lambda instance: instance.number)):
            if len(parallel) > 1 and parallel[0].placement:
                yield from _by_phase(parallel)
            else:
                loose += parallel  # localisers, rotating projections and whatever has no position
        if loose:
            yield sorted(loose, key=lambda instance: instance.number)


class DicomSeries(Scan):
    """One file a frame. No file is held open, and a bad one costs only its own frame."""

    def __init__(self, instances: list[Instance]) -> None:
        self._paths = [instance.path for instance in instances]
        self.path, self.frame_count = self._paths[0].parent, len(instances)
        with reading(self._paths[0]):
            dataset, _ = read_header(self._paths[0])
            self.details, size = details(dataset), attributes.spacing(dataset, 0)
        self.patient_id, self.series_id = text(dataset, "PatientID"), text(dataset, "SeriesInstanceUID")
        self._placements = [instance.placement for instance in instances if instance.placement]
        if len(self._placements) == len(instances) and stacks(self._placements):
            self.gaps = find_gaps([placement.depth for placement in self._placements])
            self.plane = self._placements[0].plane if size and size.millimetres else ""
        elif not self._placements and self.details.modality in ("CT", "MR", "PT"):
            self.gaps = _skipped_numbers(instances)
        elif len(_by_direction(instances)) == 2 and 1 < len(_by_place(instances)) < len(self._placements):
            self.warnings = (
                "Some positions in this series hold more images than others: some may be missing.",
            )

    def source(self, index: int) -> tuple[Path, int]:
        return self._paths[index], 0

    def _read(self, index: int) -> Frame:
        path = self._paths[index]
        dataset, element = read_header(path)
        return DicomFile(path, dataset, element).frame(0)

    def volume(self, progress: Progress) -> Volume:
        return stack_slices(self, self._placements, progress)


def _raw(dataset: Dataset, keyword: str) -> bytes:
    element = dataset.get_item(keyword)
    value = element.value if element else None
    if not isinstance(value, bytes):
        return text(dataset, keyword).encode()
    return value.strip(b"\0 ") if len(value) > 2 else value  # a binary number has no padding


def _without_copies(instances: Iterable[Instance]) -> Iterator[Instance]:
    """Careless anonymisers give all files one UID, so a copy must match byte for byte."""
    seen: dict[object, Path] = {}
    for instance in instances:
        first = seen.setdefault((instance.uid, instance.number, instance.placement), instance.path)
        if first is instance.path or not filecmp.cmp(first, instance.path, shallow=False):
            yield instance


def _by_direction(instances: list[Instance]) -> list[list[Instance]]:
    groups: list[list[Instance]] = [[]]  # the first holds those with no position
    for instance in instances:
        place = instance.placement
        if not place:
            groups[0].append(instance)
        elif group := next(
            (g for g in groups[1:] if g[0].placement and place.is_parallel(g[0].placement)), None
        ):
            group.append(instance)
        else:
            groups.append([instance])
    return groups


def _by_place(instances: list[Instance]) -> list[list[Instance]]:
    """Those with a position, by depth; at one depth, by number."""
    placed = sorted(
        ((each.placement.depth, each) for each in instances if each.placement), key=lambda p: p[0]
    )
    places: list[list[Instance]] = []
    previous = float("-inf")
    for depth, instance in placed:
        if depth - previous > SAME_PLACE:
            places.append([])
        places[-1].append(instance)
        previous = depth
    return [sorted(place, key=lambda instance: instance.number) for place in places]


def _by_phase(parallel: list[Instance]) -> list[list[Instance]]:
    """Echoes, time points and the like become volumes of their own."""
    places = _by_place(parallel)
    ordered = [instance for place in places for instance in place]
    repeats = max(map(len, places))
    if repeats == 1 or len(places) == 1:
        return [ordered]
    for at in range(len(_PHASES)):
        phases = defaultdict(list)
        for instance in ordered:
            phases[instance.phase[at]].append(instance)
        if len(phases) == repeats and all(len({each.phase[at] for each in p}) == len(p) for p in places):
            return list(phases.values())
    if len(ordered) == repeats * len(places):
        return [list(phase) for phase in zip(*places, strict=True)]
    return [ordered]


def _skipped_numbers(instances: list[Instance]) -> tuple[Gap, ...]:
    """Without positions, only a break in consecutive numbers shows a gap."""
    steps = [int(after.number - before.number) for before, after in pairwise(instances)]
    return tuple(Gap(at, step - 1) for at, step in enumerate(steps) if step > 1) if 1 in steps else ()
