"""From labelled files to samples: one for a picture, and one for each chosen slice of a volume."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.base.threads import cancelling, in_threads
from medtl_gui.base.wording import counted, listed
from medtl_gui.cohorts.cohort import Finding, Sample
from medtl_gui.cohorts.entries import Entry
from medtl_gui.cohorts.options import CohortOptions
from medtl_gui.imaging.catalogue import read_catalogue
from medtl_gui.imaging.opening import is_dicom, open_scan

_SINGLE_PICTURES = (".jpg", ".jpeg", ".png", ".bmp")
_SHORTEST_SERIES = 3  # two files of one series are usually two views


@dataclass(frozen=True)
class Slice:
    entry: Entry
    frame: int = 0
    volume: str = ""  # the file or folder that it was taken from; empty for a single picture

    def sample(self, folder: Path, patient: str = "") -> Sample:
        entry = self.entry
        return Sample(
            folder / entry.file, entry.file, entry.label, self.frame, patient, entry.part, entry.columns
        )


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
    counts = in_threads(
        lambda file: _frame_count(folder / file, progress), files, "Counting slices", progress
    )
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
    slices.findings += _about_choice(folder, slices, options)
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
    found = in_threads(
        lambda members: _series_among(folder, {entry.file for entry in members}, progress),
        list(by_folder.values()),
        "Reading series",
        progress,
    )
    passed_over: set[str] = set()
    for (name, members), (volumes, others) in zip(by_folder.items(), found, strict=True):
        places = {}
        for number, order in enumerate(volumes, 1):
            volume = name if len(volumes) == 1 else f"{name} ({number})"
            places.update({file: (volume, index, len(order)) for index, file in enumerate(order)})
        passed_over |= others
        for entry in members:
            if entry.file in places:
                volume, index, count = places[entry.file]
                if entry.frame is None:
                    slices.volumes[volume] = count
                if index in (options.chosen_slices(count) if entry.frame is None else [entry.frame]):
                    slices.taken.append(Slice(entry, 0, volume))
            elif entry.file not in others:
                rest.append(entry)
    if passed_over:
        message = (
            f"Not part of their patient's largest series in the folder: {counted(len(passed_over), 'file')}."
        )
        action = "Left out. To use another series too, give it a folder of its own."
        slices.findings.append(Finding("other-series", message, action, tuple(sorted(passed_over))))
    return rest


def _series_among(folder: Path, files: set[str], progress: Progress) -> tuple[list[list[str]], set[str]]:
    """Each patient's largest series, as files in slice order, and the files of those patients' others."""
    paths = {folder / file: file for file in sorted(files) if is_dicom(folder / file)}
    if len(paths) < _SHORTEST_SERIES:
        return [], set()
    quiet = cancelling(progress)
    by_patient = defaultdict(list)
    with suppress(MedTLError):  # the audit names unreadable files
        for series in read_catalogue(list(paths), quiet).series:
            with series.open(quiet) as scan:
                sources = (scan.source(index)[0] for index in range(scan.frame_count))
                by_patient[scan.patient_id].append([paths[path] for path in sources])
    volumes, others = [], set[str]()
    for orders in by_patient.values():
        largest = max(orders, key=len)
        if len(set(largest)) == len(largest) >= _SHORTEST_SERIES:  # else single views, or multi-frame files
            volumes.append(largest)
            others.update(file for order in orders if order is not largest for file in order)
    return volumes, others


def _is_picture(entry: Entry) -> bool:
    return entry.file.lower().endswith(_SINGLE_PICTURES)


def _frame_count(path: Path, progress: Progress) -> int:
    try:
        with open_scan(path, cancelling(progress)) as scan:
            return scan.frame_count
    except MedTLError:
        return 1  # the audit names it, with the cause


def _about_choice(folder: Path, slices: Slices, options: CohortOptions) -> list[Finding]:
    volumes = slices.volumes
    total, used = sum(volumes.values()), sum(len(options.chosen_slices(n)) for n in volumes.values())
    findings = []
    if used < total:
        choice = (
            f"The {options.slices}" if options.slices.startswith("middle") else f"Slices {options.slices}"
        )
        message = f"{counted(total, 'slice')} in {counted(len(volumes), 'volume')}."
        shown = (each.sample(folder) for each in slices.taken if each.volume in volumes)
        findings.append(
            Finding.about(shown, "slices", message, f"{choice} of each are used: {used:,} in all.")
        )
    if short := [name for name, count in volumes.items() if not options.chosen_slices(count)]:
        message = f"Too short for slices {options.slices}: {listed(short, 3)}."
        findings.append(Finding("too-short", message, "Left out.", tuple(short)))
    return findings
