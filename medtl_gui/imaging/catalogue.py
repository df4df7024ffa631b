"""The series in a set of files and folders."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from medtl_gui.base.progress import Progress
from medtl_gui.imaging.kinds import find_scans, kind_of
from medtl_gui.imaging.readers import open_file
from medtl_gui.imaging.scan import BadFile, Details, Frame, Scan, reading

if TYPE_CHECKING:
    from medtl_gui.imaging.dicom.series import Instance

_STILLS = ("JPEG", "PNG", "BMP", "WEBP")


@dataclass(frozen=True, eq=False)
class Series:
    path: Path  # its file, or the folder of its files
    kind: str  # "DICOM", "Volume", "Video" or "Pictures"
    frames: int  # 0: a video's are not counted until it is opened
    open: Callable[[Progress], Scan]
    details: Details = field(default_factory=Details)


@dataclass
class Catalogue:
    series: list[Series] = field(default_factory=list)
    problems: list[BadFile] = field(default_factory=list)  # the files left out

    @property
    def largest(self) -> Series:
        """DICOM comes first: a patient's disc also carries a viewer's icons and JPEG previews."""
        return max(self.series, key=lambda each: (each.kind == "DICOM", each.kind != "Pictures", each.frames))


class PictureSet(Scan):
    """Loose pictures, one a frame."""

    def __init__(self, paths: list[Path]) -> None:
        self._paths, self.frame_count = paths, len(paths)
        self.path = paths[0].parent if len(paths) > 1 else paths[0]

    def source(self, index: int) -> tuple[Path, int]:
        return self._paths[index], 0

    def _read(self, index: int) -> Frame:
        with open_file(self._paths[index], Progress()) as picture:
            return picture.frame(0)


def is_dicomdir(path: Path) -> bool:
    return path.name.upper() == "DICOMDIR"


def read_catalogue(paths: list[Path], progress: Progress) -> Catalogue:
    """Raises only if nothing at all can be shown."""
    catalogue = Catalogue()
    files = list(dict.fromkeys(_files(paths, catalogue.problems)))
    instances = []
    stills = defaultdict(list)
    for done, path in enumerate(files):
        progress.step("Looking through the files", done, len(files))
        try:
            with reading(path):
                kind = kind_of(path)
            if kind == "DICOM":
                from medtl_gui.imaging.dicom.series import read_instance

                instances.append(read_instance(path))
            elif kind == "VIDEO":
                catalogue.series.append(Series(path, "Video", 0, partial(open_file, path)))
            elif kind not in _STILLS and (series := _own_series(path, kind, progress)):
                catalogue.series.append(series)
            else:
                stills[path.parent].append(path)
        except BadFile as error:
            catalogue.problems.append(error.with_traceback(None))
    if instances:
        catalogue.series[:0] = _dicom_series(instances, catalogue.problems)
    catalogue.series += [_listed(PictureSet(pictures), "Pictures") for pictures in stills.values()]
    if not catalogue.series:
        problems = catalogue.problems or [BadFile(paths[0], "holds no images, volumes or videos.")]
        others = (
            f" None of the other {len(problems) - 1:,} could be opened either." if len(problems) > 1 else ""
        )
        raise BadFile(problems[0].path, problems[0].cause + others)
    return catalogue


def _own_series(path: Path, kind: str | None, progress: Progress) -> Series | None:
    """None for a single sound picture, which joins the others in its folder."""
    with open_file(path, progress) as scan:
        if kind != "NIFTI" and scan.frame_count == 1 and not scan.warnings:
            return None
        return Series(
            path, "Volume" if kind == "NIFTI" else "Pictures", scan.frame_count, partial(open_file, path)
        )


def _listed(scan: Scan, kind: str) -> Series:
    """For a scan that holds no file open, and so can be handed out again and again."""
    return Series(scan.path, kind, scan.frame_count, lambda _: scan, scan.details)


def _dicom_series(instances: "list[Instance]", problems: list[BadFile]) -> list[Series]:
    from medtl_gui.imaging.dicom.series import DicomSeries, sort_into_series

    found = []
    for members in sort_into_series(instances):
        try:
            with reading(members[0].path):
                series = _listed(DicomSeries(members), "DICOM")
        except BadFile as error:
            problems.append(error.with_traceback(None))
            continue
        first = members[0]
        if len(members) == 1:
            series = replace(
                series, path=first.path, frames=first.frames, open=partial(open_file, first.path)
            )
        found.append(series)
    return sorted(found, key=lambda each: (each.details.patient, each.details.study, each.details.number))


def _files(paths: Iterable[Path], problems: list[BadFile]) -> Iterator[Path]:
    for path in paths:
        try:
            with reading(path):
                if path.is_dir():
                    yield from find_scans(path)
                elif is_dicomdir(path):
                    yield from _listed_files(path)
                else:
                    yield path
        except BadFile as error:
            problems.append(error.with_traceback(None))


def _listed_files(dicomdir: Path) -> list[Path]:
    """A disc's names change case with the system that mounts it. An absent file is reported on reading."""
    from medtl_gui.imaging.dicom.series import directory_records

    folder = dicomdir.parent
    records = directory_records(dicomdir)
    present = {str(path).casefold(): path for path in find_scans(folder)}
    listed = (folder.joinpath(*parts) for parts in records if not {"..", ""} & set(parts))
    return [present.get(str(path).casefold(), path) for path in listed if path.is_relative_to(folder)]
