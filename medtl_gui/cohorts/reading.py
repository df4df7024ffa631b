"""A folder, with or without a sheet, read as a cohort."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.base.wording import counted, listed
from medtl_gui.cohorts.cohort import Cohort, Finding, Sample
from medtl_gui.cohorts.entries import Entry
from medtl_gui.cohorts.folders import entries_from_folders, part_level
from medtl_gui.cohorts.matching import entries_from_sheet
from medtl_gui.cohorts.names import part_named, tidy, usual_spellings, without_extension
from medtl_gui.cohorts.options import NONE, CohortOptions
from medtl_gui.cohorts.patients import find_patients, from_folder
from medtl_gui.cohorts.sheets import SHEET_SUFFIXES, Sheet, read_sheet
from medtl_gui.cohorts.volumes import Slice, take_slices
from medtl_gui.imaging.kinds import natural_key
from medtl_gui.imaging.opening import find_scans

MAX_CLASSES = 500
MAX_SAMPLES = 2_000_000
_MASK = re.compile(r"(^|/)(masks|segmentations)/|[/_ .-](mask|seg|segmentation)(_\d)?$", re.IGNORECASE)


def read_cohort(data: Path, options: CohortOptions, progress: Progress) -> Cohort:
    return read_labelled(data, find_sheet(data, options, progress), options, progress)


def find_sheet(data: Path, options: CohortOptions, progress: Progress) -> Sheet | None:
    """The chosen sheet; else the folder's `labels`; else its only sheet, if that holds labels."""
    if not data.is_dir():
        cause = "is a file" if data.exists() else "does not exist"
        raise MedTLError(f"{data} {cause}. Choose the folder that holds the images.")
    if options.labels.lower() == NONE:
        return None
    if options.labels:
        chosen = Path(options.labels)
        return read_sheet(
            data / chosen if not chosen.exists() and (data / chosen).exists() else chosen, progress
        )
    sheets = _sheets_in(data)
    if named := [path for path in sheets if path.stem.lower() == "labels"]:
        return read_sheet(named[0], progress)
    if len(sheets) == 1:
        try:
            sheet = read_sheet(sheets[0], progress)
        except MedTLError:
            return None  # nobody asked for it, and a finding says that it was not used
        columns = sheet.columns(options)
        # A "grade" or "group" column may only describe the patients of the class folders.
        if re.search("label|class|diagnosis|dx", columns.label, re.IGNORECASE) or options.label_column:
            return sheet if columns.file or columns.patient else None
    return None


def read_labelled(data: Path, sheet: Sheet | None, options: CohortOptions, progress: Progress) -> Cohort:
    """The cohort that `sheet` labels, or without one the class folders."""
    progress.step("Looking for images")
    folder = data.resolve()
    start = len(folder.parts)
    files = ["/".join(path.parts[start:]) for path in find_scans(folder)]
    if not files:
        raise MedTLError(
            f"{data} holds no images. Choose a folder of pictures, DICOM or NIfTI files, or videos."
        )
    if sheet:
        entries, findings = entries_from_sheet(
            folder, files, sheet, sheet.columns(options), options, progress
        )
    else:
        entries, findings = entries_from_folders(folder, files, options.label_level)
        findings += _about_unused(folder, {entry.label for entry in entries}, options)

    entries, masks = _without_masks(entries)
    findings += masks
    folder_names = {name for path in {file.rpartition("/")[0] for file in files} for name in path.split("/")}
    labels = usual_spellings((entry.label for entry in entries), preferred=folder_names)
    if (count := len(set(labels.values()))) > MAX_CLASSES:
        raise MedTLError(
            f"{data} would have {count:,} classes, such as {listed(sorted(labels)[:3])}; the limit is "
            f"{MAX_CLASSES}. Choose the column or the folder level that holds the diagnosis."
        )
    parts = None if any(entry.part for entry in entries) else part_level(files)
    for entry in entries:
        entry.label = labels[entry.label]
        if parts is not None:
            entry.part = part_named(from_folder(entry.file, parts + 1))
        if not options.ready_made_split:
            entry.part = ""

    slices = take_slices(folder, entries, options, progress)
    if len(slices.taken) > MAX_SAMPLES:
        raise MedTLError(
            f"{data} has more than {MAX_SAMPLES:,} images, which is the limit. Choose fewer slices."
        )
    source, patients = find_patients(folder, [each.entry for each in slices.taken], options, progress)
    findings += slices.findings + _volumes_as_patients(slices.taken, patients)
    spellings = usual_spellings(patients)
    samples, conflicts = _one_per_image(
        [
            each.sample(folder, spellings[patient])
            for each, patient in zip(slices.taken, patients, strict=True)
        ]
    )
    findings += conflicts + (_against_folders(samples) if sheet else [])
    if not samples:
        raise MedTLError(f"No image in {data} can be used. {findings[-1].message}")
    return Cohort(folder, samples, tuple(findings), patient_source=source, volumes=len(slices.volumes))


def _sheets_in(folder: Path) -> list[Path]:
    sheets = (path for path in folder.iterdir() if path.suffix.lower() in SHEET_SUFFIXES)
    return sorted(path for path in sheets if not path.name.startswith((".", "~$")))


def _about_unused(folder: Path, labels: set[str], options: CohortOptions) -> list[Finding]:
    """What lies in the data folder as if it were meant to be used."""
    findings = []
    if not options.labels and (sheets := [path.name for path in _sheets_in(folder)]):
        message = f"The folder also holds {listed(sheets)}."
        findings.append(Finding("unused-sheet", message, "Not used: the labels are the folders' names."))
    beside = sorted(path.name for path in folder.iterdir() if path.is_dir() and path.name[0] not in "._@$")
    if labels.issubset(beside) and (empty := [name for name in beside if name not in labels]):
        findings.append(Finding("empty-folder", f"There are no images in {listed(empty)}.", "Not a class."))
    return findings


def _without_masks(entries: list[Entry]) -> tuple[list[Entry], list[Finding]]:
    """Outlines drawn by a reader often lie beside the images. A sheet can still name one as an image."""
    masks = {
        entry.file
        for entry in entries
        if entry.labelled_depth <= len(entry.folders) and _MASK.search(without_extension(entry.file))
    }
    images = [entry for entry in entries if entry.file not in masks]
    if not masks or not images:
        return entries, []
    message = f"Named as a mask or segmentation: {counted(len(masks), 'file')}."
    return images, [Finding("masks", message, "Left out.", tuple(sorted(masks)))]


def _against_folders(samples: Sequence[Sample]) -> list[Finding]:
    classes = {sample.label for sample in samples}
    folders = (classes.intersection(sample.file.split("/")[:-1]) for sample in samples)
    filed = [(sample, names) for sample, names in zip(samples, folders, strict=True) if names]
    wrong = [sample for sample, names in filed if sample.label not in names]
    if not wrong or 2 * len(filed) < len(samples):  # folders that are only by chance called 1 or 2
        return []
    message = f"The sheet's label conflicts with the class folder for {counted(len(wrong), 'image')}."
    return [Finding.about(wrong, "folder-disagrees", message, "The sheet's label is used.")]


def _volumes_as_patients(taken: Sequence[Slice], patients: list[str]) -> list[Finding]:
    """The slices of a volume are one person's, even where nothing says whose. Fills in `patients`."""
    nameless = set()
    for index, each in enumerate(taken):
        if each.volume and not patients[index]:
            patients[index] = tidy(without_extension(each.volume))
            nameless.add(each.volume)
    message = f"No patient id was found for {counted(len(nameless), 'volume')}."
    action = "Each counts as one patient. If some are of the same person, say where the patient ids are."
    return [Finding("volume-as-patient", message, action)] if nameless else []


def _one_per_image(samples: list[Sample]) -> tuple[tuple[Sample, ...], list[Finding]]:
    """In a stable order, with an image that several rows name taken once, or not at all if they disagree."""
    by_image = defaultdict(list)
    for sample in samples:
        by_image[sample.file, sample.frame].append(sample)
    kept, repeated, disputed = [], [], []
    for image in sorted(by_image, key=lambda image: (natural_key(image[0]), image)):
        rows = by_image[image]
        if len(rows) == 1:
            kept += rows
        elif len({(row.label, row.patient, row.part) for row in rows}) > 1:
            disputed += sorted(rows, key=lambda row: (row.label, row.patient, row.part))
        else:
            agreed = {
                name: value if all(r.columns[name] == value for r in rows) else ""
                for name, value in rows[0].columns.items()
            }
            kept.append(replace(rows[0], columns=agreed))
            repeated.append(rows[0])
    findings = []
    if repeated:
        message = f"The sheet lists {counted(len(repeated), 'image')} more than once."
        findings.append(Finding.about(repeated, "repeated-rows", message, "Each is used once."))
    if disputed:
        images = counted(len(by_image) - len(kept), "image")
        message = f"The sheet gives conflicting labels, patients or parts for {images}."
        findings.append(Finding.about(disputed, "conflicting-labels", message, "Left out."))
    return tuple(kept), findings
