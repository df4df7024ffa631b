"""Labels and ready-made parts from the names of folders."""

from collections.abc import Sequence
from pathlib import Path

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.wording import counted
from medtl_gui.cohorts.cohort import Finding
from medtl_gui.cohorts.entries import Entry
from medtl_gui.cohorts.names import part_named
from medtl_gui.cohorts.patients import looks_like_patient

_WRAPPERS = {
    "images",
    "image",
    "imgs",
    "img",
    "data",
    "dataset",
    "scans",
    "dicom",
    "nifti",
    "png",
    "jpg",
    "all",
}


def entries_from_folders(folder: Path, files: Sequence[str], level: int) -> tuple[list[Entry], list[Finding]]:
    """`level` counts from 1; 0 takes the first level that holds neither parts, patients nor all the data."""
    index = level - 1 if level else _class_level(files)
    entries, loose = [], []
    for file in files:
        folders = file.split("/")[:-1]
        if index < len(folders):
            entries.append(Entry(file, folders[index], labelled_depth=index + 1))
        else:
            loose.append(file)
    if not entries:
        raise MedTLError(
            f"The images in {folder} have no labels. Put them in one folder for each class, or choose the "
            "sheet that labels them (--labels)."
        )
    message = f"Outside the class folders: {counted(len(loose), 'file')}."
    return entries, [Finding("unlabelled", message, "Left out.", tuple(loose))] if loose else []


def part_level(files: Sequence[str]) -> int | None:
    """The depth, from 0, at which a training folder has a test or validation folder to match."""
    levels = [{part_named(name) for name in names} for names in _names_by_level(files)]
    return next(
        (i for i, parts in enumerate(levels) if "train" in parts and parts & {"test", "validation"}), None
    )


def _class_level(files: Sequence[str]) -> int:
    levels = _names_by_level(files)
    parts = part_level(files)
    for index, names in enumerate(levels):
        below = levels[index + 1] if index + 1 < len(levels) else set()
        wrapper = len(names) == 1 and (
            min(names).lower() in _WRAPPERS
            or part_named(min(names))
            or (parts is not None and parts == index + 1)
        )
        patients = len(below) > 1 and all(map(looks_like_patient, names)) and len(names) > len(below)
        if not (wrapper or patients or index == parts):
            return index
    return len(levels)


def _names_by_level(files: Sequence[str]) -> list[set[str]]:
    paths = [folder.split("/") for folder in {file.rpartition("/")[0] for file in files} if folder]
    depth = max(map(len, paths), default=0)
    return [{path[index] for path in paths if index < len(path)} for index in range(depth)]
