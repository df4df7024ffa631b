"""Which patient each file belongs to."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.cohorts.entries import Entry
from medtl_gui.cohorts.names import loose, part_named, tidy, without_extension
from medtl_gui.cohorts.options import CohortOptions

_PATIENT_NAME = re.compile(r"sub-[a-z\d]+|(patient|subject|subj|sub|case|pat|pt|p)[ _-]?\d+(?![a-z\d])", re.I)
_BATCH_NAME = re.compile(r"(images?|imgs?|batch|part|fold|disc|disk|set)[ _-]?\d*", re.I)
_STUDY_COLUMN = re.compile(
    r"id|name|(study|exam|accession|series|scan|volume|video|lesion)[\W_]*(id|uid|no|nr|number)?\W*", re.I
)
_NOBODY = {"", "-", "unknown", "none", "anon", "anonymous", "anonymized", "anonymised", "removed", "missing"}
_WILDCARDS = {"{patient}": "([^/]+?)", "*": "[^/]*?", "#": r"\d+", "?": "[^/]"}
_NEVER_DICOM = (".jpg", ".jpeg", ".png", ".bmp", ".nii", ".nii.gz")


def looks_like_patient(name: str) -> bool:
    return bool(_PATIENT_NAME.fullmatch(name))


def from_pattern(file: str, pattern: str) -> str:
    """`{patient}` is the id, `*` anything, `#` a number, `?` one character. It may start with folders."""
    name = "/".join(file.split("/")[-pattern.count("/") - 1 :])
    match = _compiled(pattern).fullmatch(without_extension(name))
    return match[1] if match else ""


def from_folder(file: str, level: int) -> str:
    folders = file.split("/")[:-1]
    return folders[level - 1] if level <= len(folders) else ""


def from_dicom(folder: Path, files: Sequence[str], keyword: str, progress: Progress) -> list[str]:
    from medtl_gui.imaging.opening import dicom_tag, is_dicom

    def read(file: str) -> str:
        try:
            return dicom_tag(folder / file, keyword) if is_dicom(folder / file) else ""
        except (MedTLError, OSError):
            return ""  # the audit names unreadable files

    ids = []
    for done, file in enumerate(files):
        if file.lower().endswith(_NEVER_DICOM):
            ids.append("")
        else:
            progress.step("Reading patient ids", done, len(files))
            ids.append(read(file))
    return ids


def find_patients(
    folder: Path, entries: Sequence[Entry], options: CohortOptions, progress: Progress
) -> tuple[str, list[str]]:
    """The source that was used and an id per entry, "" where there is none."""
    files = [entry.file for entry in entries]
    sources: dict[str, Callable[[], list[str]]] = {
        "column": lambda: [entry.patient for entry in entries],
        "dicom": lambda: from_dicom(folder, files, options.patient_tag, progress),
        "pattern": lambda: _from_names(files, options.patient_pattern),
        "folder": lambda: _from_folders(entries, options.patient_level),
        "none": lambda: [""] * len(entries),
    }

    def read(source: str) -> list[str]:
        return ["" if patient.casefold() in _NOBODY else patient for patient in map(tidy, sources[source]())]

    if (source := chosen_source(options)) != "auto":
        ids = read(source)
        if source != "none" and not any(ids):
            raise MedTLError(f"No image in {folder} has a patient id {_where(source, options)}.")
        return source, ids
    if any(ids := read("column")):
        return "column", ids
    # One id for everybody is an anonymiser's placeholder, or a folder such as "images".
    found = {}
    for source in ("dicom", "folder", "pattern"):
        ids = read(source)
        if len(set(ids) - {""}) > 1:
            found[source] = ids
            if source == "dicom" and all(ids):
                break
    if not found:  # a study is at least one person's
        if not options.patient_column and (ids := _from_study_column(entries)):
            return "column", ids
        studies = from_dicom(folder, files, "StudyInstanceUID", progress)
        return ("dicom", studies) if 1 < len(set(studies) - {""}) < len(files) else ("none", read("none"))
    if "pattern" in found and all(found["pattern"]) and "dicom" not in found:
        return "pattern", found["pattern"]
    return max(found.items(), key=lambda item: sum(map(bool, item[1])))


def chosen_source(options: CohortOptions) -> str:
    """Giving a pattern or a level is choosing it."""
    if options.patient_source != "auto":
        return options.patient_source
    return "pattern" if options.patient_pattern else "folder" if options.patient_level else "auto"


def candidate_ids(
    folder: Path, files: Sequence[str], wanted: set[str], options: CohortOptions, progress: Progress
) -> Iterator[list[str]]:
    """Every way in which files may carry the ids of a row-per-patient sheet (`wanted`, in loose form)."""
    source = chosen_source(options)
    if source == "pattern":
        yield _from_names(files, options.patient_pattern)
        return
    if source != "dicom":
        deepest = max(file.count("/") for file in files)
        for level in [options.patient_level] if options.patient_level else range(1, deepest + 1):
            yield [from_folder(file, level) for file in files]
    if source not in ("dicom", "folder"):
        yield [_start_among(file, wanted) for file in files]
    if source != "folder":
        yield from_dicom(folder, files, options.patient_tag, progress)


def _start_among(file: str, wanted: set[str]) -> str:
    name = without_extension(file.rpartition("/")[2])
    starts = [name, *(name[: gap.start()] for gap in reversed(list(re.finditer(r"[ _.(-]", name))))]
    return next((start for start in starts if loose(start) in wanted), "")


def _from_names(files: Sequence[str], pattern: str) -> list[str]:
    if pattern:
        return [from_pattern(file, pattern) for file in files]
    matches = (_PATIENT_NAME.match(file.rpartition("/")[2]) for file in files)
    return [match[0] if match else "" for match in matches]


def _from_study_column(entries: Sequence[Entry]) -> list[str]:
    """The coarsest such column whose values recur, and are too many to be the classes by another name."""
    classes = len({entry.label for entry in entries})
    names = filter(_STUDY_COLUMN.fullmatch, entries[0].columns if entries else ())
    columns = ([entry.columns[name] for entry in entries] for name in names)
    fitting = (ids for ids in columns if all(ids) and 3 * classes <= len(set(ids)) < len(ids))
    return min(fitting, key=lambda ids: len(set(ids)), default=[])


def _from_folders(entries: Sequence[Entry], level: int) -> list[str]:
    if level:
        return [from_folder(entry.file, level) for entry in entries]
    labels = {entry.label.casefold() for entry in entries}
    places = {(entry.file.rpartition("/")[0], entry.label) for entry in entries}

    def says_more(name: str) -> bool:
        return bool(name) and tidy(name).casefold() not in labels and not part_named(name)

    free = {path: list(filter(says_more, path.split("/"))) for path, _ in places}
    for index in range(max(map(len, free.values()), default=0)):
        names = {path: names[index] for path, names in free.items() if index < len(names)}
        if _are_patients({(names[path], label) for path, label in places if path in names}, len(labels)):
            return [names.get(entry.file.rpartition("/")[0], "") for entry in entries]
    return [""] * len(entries)


def _are_patients(named: set[tuple[str, str]], classes: int) -> bool:
    """Judges (folder, label) pairs. A few words that recur in every class are planes or sequences."""
    names = {name for name, _ in named}
    if all(map(looks_like_patient, names)):
        return True
    recurring = len(names) <= 8 and len(named) == len(names) * classes > len(names)
    if all(map(_BATCH_NAME.fullmatch, names)) or (recurring and not all(map(str.isdecimal, names))):
        return False
    return len(names) > classes


def _where(source: str, options: CohortOptions) -> str:
    return {
        "column": "in a column of a sheet",
        "dicom": f"in the DICOM tag {options.patient_tag}",
        "folder": f"at folder level {options.patient_level}"
        if options.patient_level
        else "as its folder's name",
        "pattern": f"in a name that fits {options.patient_pattern or 'a pattern'}",
    }[source]


@lru_cache(maxsize=8)
def _compiled(pattern: str) -> re.Pattern[str]:
    pieces = re.split(r"(\{patient\}|[*#?])", without_extension(pattern))
    return re.compile("".join(_WILDCARDS.get(piece) or re.escape(piece) for piece in pieces), re.IGNORECASE)
