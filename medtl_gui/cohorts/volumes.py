"""From labelled files to samples: one for a picture, and one for each chosen slice of a volume."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.cohorts.cohort import Finding
from medtl_gui.cohorts.entries import Entry
from medtl_gui.cohorts.options import CohortOptions
from medtl_gui.cohorts.threads import in_threads
from medtl_gui.cohorts.wording import counted, listed
from medtl_gui.imaging.opening import is_dicom, open_scan

_SINGLE_PICTURES = (".jpg", ".jpeg", ".png", ".bmp")
_SHORTEST_SERIES = 3  # two files of one series are usually two views


@dataclass(frozen=True)
class Slice:
    entry: Entry
    frame: int = 0
    volume: str = ""  # the file or folder that it was taken from; empty for a single picture


@dataclass
class Slices:
    taken: list[Slice] = field(default_factory=list)
    volumes: dict[str, int] = field(default_factory=dict)  # how many slices each has
    findings: list[Finding] = field(default_factory=list)


def take_slices(folder: Path, entries: Sequence[Entry], options: CohortOptions, progress: Progress) -> Slices:
    slices = Slices()
    slices.taken = [Slice(entry) for entry in entries if _is_picture(entry)]
    rest = _take_series(folder, [e for e in entries if not _is_picture(e)], options, slices, progress)
    files = list(dict.fromkeys(entry.file for entry in rest))
    counts = in_threads(lambda file: _frame_count(folder / file), files, "Counting slices", progress)
    frame_counts = dict(zip(files, counts, strict=True))
    named, beyond = 0, []
    for entry in rest:
        count = frame_counts[entry.file]
        if count == 1:
            slices.taken.append(Slice(entry))
        elif entry.frame is None:
            slices.volumes[entry.file] = count
            slices.taken += [Slice(entry, frame, entry.file) for frame in options.chosen_slices(count)]
        elif entry.frame < count:
            slices.taken.append(Slice(entry, entry.frame, entry.file))
            named += 1
        else:
            beyond.append(entry.file)
    if named:
        message = f"The sheet names {counted(named, 'single frame')} of volumes or videos."
        slices.findings.append(Finding("slices", message, "Frames are counted from 0."))
    if beyond:
        message = f"The frame named by {counted(len(beyond), 'row')} is past the end of its file."
        slices.findings.append(Finding("unmatched", message, "Left out.", tuple(beyond)))
    slices.findings += _about_choice(slices.volumes, options)
    return slices


def _take_series(
    folder: Path, entries: list[Entry], options: CohortOptions, slices: Slices, progress: Progress
) -> list[Entry]:
    """Take slices from each folder that is labelled as a whole and holds a series. Returns what remains."""
    by_folder = defaultdict(list)
    rest = []
    for entry in entries:
        if len(entry.folders) > entry.labelled_depth:
            by_folder[entry.file.rpartition("/")[0]].append(entry)
        else:
            rest.append(entry)
    orders = in_threads(
        lambda name: _series_order(folder, name, by_folder[name]), list(by_folder), "Reading series", progress
    )
    passed_over = []
    for (name, members), order in zip(by_folder.items(), orders, strict=True):
        if not order:
            rest += members
            continue
        in_series = set(order)
        chosen = {order[index] for index in options.chosen_slices(len(order))}
        slices.volumes[name] = len(order)
        slices.taken += [Slice(entry, 0, name) for entry in members if entry.file in chosen]
        passed_over += [entry.file for entry in members if entry.file not in in_series]
    if passed_over:
        message = f"Not part of the largest series in their folder: {counted(len(passed_over), 'file')}."
        action = "Left out. To use another series too, give it a folder of its own."
        slices.findings.append(Finding("other-series", message, action, tuple(passed_over)))
    return rest


def _series_order(folder: Path, name: str, members: list[Entry]) -> list[str]:
    """The files of the folder's largest series in the order of their slices, or none if it is no volume."""
    try:
        if len(members) < _SHORTEST_SERIES or not any(is_dicom(folder / entry.file) for entry in members):
            return []
        with open_scan(folder / name) as scan:
            paths = [scan.source(index)[0] for index in range(scan.frame_count)]
    except (MedTLError, OSError):
        return []
    files = {folder / entry.file: entry.file for entry in members}
    if len(set(paths)) < max(len(paths), _SHORTEST_SERIES) or not all(path in files for path in paths):
        return []
    return [files[path] for path in paths]


def _is_picture(entry: Entry) -> bool:
    return entry.file.lower().endswith(_SINGLE_PICTURES)


def _frame_count(path: Path) -> int:
    try:
        with open_scan(path) as scan:
            return scan.frame_count
    except MedTLError:
        return 1  # the audit names it, with the cause


def _about_choice(volumes: dict[str, int], options: CohortOptions) -> list[Finding]:
    total, used = sum(volumes.values()), sum(len(options.chosen_slices(n)) for n in volumes.values())
    findings = []
    if used < total:
        choice = (
            f"The {options.slices}" if options.slices.startswith("middle") else f"Slices {options.slices}"
        )
        message = f"{counted(total, 'slice')} in {counted(len(volumes), 'volume')}."
        findings.append(Finding("slices", message, f"{choice} of each are used: {used:,} in all."))
    if short := [name for name, count in volumes.items() if not options.chosen_slices(count)]:
        message = f"Too short for slices {options.slices}: {listed(short, 3)}."
        findings.append(Finding("too-short", message, "Left out.", tuple(short)))
    return findings
