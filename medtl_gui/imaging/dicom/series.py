"""Sorts DICOM files into series, and reads a series as one Scan."""

import filecmp
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

from pydicom import Dataset, dcmread
from pydicom.tag import Tag

from medtl_gui.base.progress import Progress
from medtl_gui.imaging.dicom import attributes
from medtl_gui.imaging.dicom.files import DicomFile
from medtl_gui.imaging.dicom.header import details, parse_numbers, read_header, text, values
from medtl_gui.imaging.dicom.skim import raw_values
from medtl_gui.imaging.dicom.stacked import StackedScan
from medtl_gui.imaging.geometry import SAME_PLACE, Gap, Placement
from medtl_gui.imaging.kinds import is_dicom, natural_key
from medtl_gui.imaging.scan import BadFile, Frame, reading

_IDENTITY = ("PatientID", "StudyInstanceUID", "SeriesInstanceUID", "Rows", "Columns", "SamplesPerPixel")
# What tells apart the volumes of a series that passes over the same places more than once.
_PHASES = ("EchoNumbers", "TemporalPositionIdentifier", "DiffusionBValue", "ImageType", "AcquisitionNumber")
_OTHERS = (
    "SOPInstanceUID",
    "InstanceNumber",
    "NumberOfFrames",
    "ImagePositionPatient",
    "ImageOrientationPatient",
)
_KEYWORDS = {int(Tag(keyword)): keyword for keyword in _IDENTITY + _PHASES + _OTHERS}
_MAX_NEIGHBOURS = 10_000  # a fuller folder is a data set, and looking through it would hold up one picture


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
        raw = defaultdict(
            bytes, {_KEYWORDS[tag]: value for tag, value in raw_values(path, _KEYWORDS).items()}
        )
    # Writers differ in how they pad text; a binary number, of two bytes, has no padding.
    identity = [raw[key].strip(b"\0 ") if len(raw[key]) > 2 else raw[key] for key in _IDENTITY]
    number, frames, origin, cosines = (parse_numbers(raw[keyword]) for keyword in _OTHERS[1:])
    return Instance(
        path,
        (*identity, b"" if raw["SeriesInstanceUID"] else bytes(path.parent)),
        tuple(raw[keyword] for keyword in _PHASES),
        raw["SOPInstanceUID"],
        number[0] if number else 0,
        max(1, int(frames[0])) if frames else 1,
        Placement.checked(origin, cosines),
    )


def series_around(path: Path, progress: Progress) -> list[Path]:
    """A file, and the others in its folder that belong to its series, in the folder's own order."""
    own = read_instance(path)
    *_, lacks_series_uid = own.identity
    if own.frames > 1 or lacks_series_uid or not os.access(path.parent, os.R_OK):
        return [path]
    with os.scandir(path.parent) as listing:
        names = [entry.name for entry in islice(listing, _MAX_NEIGHBOURS + 1)]
    if len(names) > _MAX_NEIGHBOURS:
        return [path]
    found = [own]  # first, so that it outlasts its copies
    for done, name in enumerate(names):
        progress.step("Looking for the rest of the series", done, len(names))
        if name != path.name and not name.startswith(".") and is_dicom(other := path.with_name(name)):
            with suppress(BadFile):  # if it was a slice of this series, its gap will show
                instance = read_instance(other)
                if instance.identity == own.identity and instance.frames == 1:
                    found.append(instance)
    paths = sorted(instance.path for instance in _without_copies(found))
    return sorted(paths, key=lambda each: natural_key(each.name))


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


class DicomSeries(StackedScan):
    """One file a frame. No file is held open, and a bad one costs only its own frame."""

    def __init__(self, instances: list[Instance]) -> None:
        self._paths = [instance.path for instance in instances]
        self.path, self.frame_count = self._paths[0].parent, len(instances)
        dataset = _first_header(self._paths)
        self.details, size = details(dataset), attributes.spacing(dataset, 0)
        self.patient_id, self.series_id = text(dataset, "PatientID"), text(dataset, "SeriesInstanceUID")
        if self._stack([instance.placement for instance in instances], size):
            return
        if not self._placements and self.details.modality in ("CT", "MR", "PT"):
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


def _first_header(paths: list[Path]) -> Dataset:
    """A damaged first file must not take the series with it."""
    for path in paths[:-1]:
        with suppress(BadFile), reading(path):
            return read_header(path)[0]
    with reading(paths[-1]):
        return read_header(paths[-1])[0]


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
