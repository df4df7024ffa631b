"""Sorts a folder of many patients into the cases that each get a row."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.base.threads import cancelling
from medtl_gui.imaging.catalogue import Catalogue, Series, is_dicomdir, read_catalogue
from medtl_gui.imaging.kinds import find_scans, is_dicom
from medtl_gui.imaging.readers import open_file
from medtl_gui.imaging.scan import BadFile, Scan, reading
from medtl_gui.studies.codes import case_code

MOST_CASES = 500_000
OWN_SERIES = "MedTL overlay (research use only)"  # the description of the captures that MedTL writes
_STAGE = "Looking through the folder"
# A patient who came in one of these must be listed as a failure, and not passed over.
_UNOPENABLE = (
    ".zip",
    ".7z",
    ".rar",
    ".tar",
    ".tgz",
    ".tar.gz",
    ".iso",
    ".hdr",
    ".nrrd",
    ".mha",
    ".mhd",
    ".heic",
)
_PLACEHOLDER = re.compile(r"[\W0]*|anon\w*|unknown|none|null|removed|missing|n/?a|test|patient", re.I)
_TAGS = {
    0x00100010: "PatientName",
    0x00100020: "PatientID",
    0x0020000D: "StudyInstanceUID",
    0x0020000E: "SeriesInstanceUID",
}
_SLICED = ("CT", "MR", "PT")
_NO_IMAGE = "holds no image"

Opener = Callable[[Progress], Scan]


@dataclass(frozen=True, eq=False)
class Case:
    """One picture, video or volume, or the DICOM series of one patient's study."""

    code: str
    place: str  # below the folder that was given. This, the name and the id identify a person.
    openers: tuple[Opener, ...]
    patient_name: str = ""
    patient_id: str = ""
    lost_files: int = 0  # damaged DICOM files beside it, which may have been its slices

    @property
    def patient(self) -> str:
        return "  ".join(dict.fromkeys(filter(None, (self.patient_name, self.patient_id))))


@dataclass(frozen=True)
class Failure:
    case: Case
    cause: str  # follows the file's name in a sentence

    @property
    def heading(self) -> str:
        """The cause without its particulars, which differ from file to file and may quote the file."""
        words = re.split(r" \(|:|\.$|\. ", self.cause)[0].removeprefix("is ").removeprefix("was ")
        return words[:1].upper() + words[1:]


def find_cases(paths: Sequence[Path], progress: Progress) -> tuple[list[Case], list[Failure]]:
    progress.step(_STAGE)
    problems: list[BadFile] = []
    paths = [(path.parent if is_dicomdir(path) else path).absolute() for path in paths]
    files = list(dict.fromkeys(file for path in paths for file in _files(path, problems)))
    if not files:
        raise problems[0] if problems else MedTLError(f"{paths[0]} holds no images, volumes or videos.")
    top = paths[0] if len(paths) == 1 and paths[0].is_dir() else None

    def case(path: Path, first_file: Path, *openers: Opener) -> Case:
        below = path.relative_to(top or next(each for each in paths if path.is_relative_to(each)).parent)
        place = os.fsencode(below.as_posix() if below.name else path.name).decode(errors="backslashreplace")
        return Case(case_code(first_file), place, openers)

    folders = defaultdict(list)
    for file in files:
        folders[file.parent].append(file)
    cases, studies, done = [], _Studies(), 0
    # Folder by folder: careless anonymisers give every patient's series the same ids.
    for members in folders.values():
        dicom = []
        for file in members:
            progress.step(_STAGE, done := done + 1, len(files))
            if is_dicom(file):
                dicom.append(file)
            else:
                cases.append(case(file, file, partial(open_file, file)))
        catalogue = _catalogue(dicom, progress)
        lost = sum(not problem.cause.startswith(_NO_IMAGE) for problem in catalogue.problems)
        problems += catalogue.problems
        for series in catalogue.series:
            if series.details.series == OWN_SERIES:
                problems.append(
                    BadFile(series.path, "is an overlay that MedTL made: it is not scored again.")
                )
                continue
            for each, first in _parts(series, progress):
                found = case(each.path, first, each.open)
                studies.add(replace(found, lost_files=lost * (each.path != first)), each, first, cases)
        if len(cases) > MOST_CASES:
            raise MedTLError(f"{paths[0]} holds over {MOST_CASES:,} cases: choose a part of it.")
    return cases, [Failure(case(each.path, each.path), each.cause) for each in problems]


class _Studies:
    """Joins series only where the files leave no doubt that they are of one patient's one visit."""

    def __init__(self) -> None:
        self._rows: dict[tuple[object, ...], int] = {}
        self._folders: dict[tuple[object, ...], Path] = {}

    def add(self, case: Case, series: Series, first: Path, cases: list[Case]) -> None:
        from medtl_gui.imaging.dicom.header import read_header, text

        name = patient = study = own = ""
        with suppress(BadFile), reading(first):  # its frame will say what is wrong
            dataset = read_header(first, _TAGS)[0]
            name, patient, study, own = (text(dataset, keyword) for keyword in _TAGS.values())
        case = replace(case, patient_name=" ".join(name.replace("^", " ").split()), patient_id=patient)
        visit = (patient, study, series.details.patient, series.details.study)
        known = series.frames > 1 and study and not _PLACEHOLDER.fullmatch(patient)
        # A series that recurs in another folder is a copy, or else another patient under the same ids.
        if known and self._folders.setdefault((*visit, own), first.parent) == first.parent:
            at = self._rows.setdefault(visit, len(cases))
            if at < len(cases):
                cases[at] = _joined(cases[at], case)
                return
        cases.append(case)


def _parts(series: Series, progress: Progress) -> list[tuple[Series, Path]]:
    """Each with its first file. Images that form no volume, such as radiographs, stand alone."""
    if not series.path.is_dir():
        return [(series, series.path)]
    scan = series.open(progress)
    if scan.plane or (scan.details.modality in _SLICED and not _PLACEHOLDER.fullmatch(scan.patient_id)):
        return [(series, scan.source(0)[0])]
    return [
        (replace(series, path=file, frames=1, open=partial(open_file, file)), file) for file in scan.files()
    ]


def _joined(case: Case, other: Case) -> Case:
    place = os.path.commonpath([case.place, other.place]).replace(os.sep, "/") or case.place
    lost = max(case.lost_files, other.lost_files)
    return replace(case, place=place, openers=case.openers + other.openers, lost_files=lost)


def _catalogue(files: list[Path], progress: Progress) -> Catalogue:
    try:
        return read_catalogue(files, cancelling(progress)) if files else Catalogue()
    except BadFile as error:  # none can be read, and each has its own cause
        if len(files) == 1:
            return Catalogue(problems=[error.with_traceback(None)])
    return Catalogue(problems=[each for file in files for each in _catalogue([file], progress).problems])


def _files(path: Path, problems: list[BadFile]) -> Iterator[Path]:
    def locked(error: OSError) -> None:
        problems.append(BadFile(Path(error.filename), f"could not be read: {error.strerror}."))

    with reading(path):
        path.stat()
        if not path.is_dir():
            yield path
            return
        yield from find_scans(path)
    for folder, below, names in os.walk(path, onerror=locked):
        below[:] = [name for name in below if not name.startswith(".")]
        for name in sorted(names):
            if name.lower().endswith(_UNOPENABLE) and not name.startswith("."):
                yield Path(folder, name)
