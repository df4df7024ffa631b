"""From the rows of a sheet to the files that they label."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.base.wording import counted, listed
from medtl_gui.cohorts.cohort import Finding
from medtl_gui.cohorts.entries import Entry
from medtl_gui.cohorts.folders import entries_from_folders
from medtl_gui.cohorts.names import loose, part_named, tidy, usual_spellings, without_extension, without_zeros
from medtl_gui.cohorts.options import CohortOptions
from medtl_gui.cohorts.patients import candidate_ids
from medtl_gui.cohorts.sheets import Columns, Sheet

Targets = list[tuple[str, int]]  # files, each with how many steps of its path the row named
_MOST_NAMESAKES = 64  # past this, a name is plainly ambiguous


def entries_from_sheet(
    folder: Path,
    files: Sequence[str],
    sheet: Sheet,
    columns: Columns,
    options: CohortOptions,
    progress: Progress,
) -> tuple[list[Entry], list[Finding]]:
    # With any other column, that might be the label under a name that is not recognised.
    by_folder = not columns.label and (options.label_column or not sheet.other_headings(columns))
    _require_columns(sheet, columns, needs_label=not by_folder)
    filed = entries_from_folders(folder, files, options.label_level)[0] if by_folder else []
    folder_labels = {entry.file: entry.label for entry in filed}
    key = columns.file or columns.patient
    targets: list[Targets | None] = []
    if columns.file:
        index = _FileIndex(folder, files, sheet.path.parent)
        for done, row in enumerate(sheet.rows):
            progress.step("Matching rows to files", done, len(sheet.rows))
            targets.append(index.find(row[key], row.get(columns.label, ""), row.get(columns.patient, "")))
    # A column called "id" or "name" that names no file may hold patients.
    if not columns.file or (key.lower() in ("id", "name") and not columns.patient and not any(targets)):
        columns = replace(columns, file="", patient=key)
        targets = _by_patient(folder, files, [row[key] for row in sheet.rows], options, progress)

    others = {
        name: usual_spellings(row[name] for row in sheet.rows) for name in sheet.other_headings(columns)
    }
    entries: list[Entry] = []
    unlabelled: list[str] = []
    missing: list[tuple[int, str]] = []
    ambiguous: list[tuple[int, str]] = []
    for line, row, found in zip(sheet.lines, sheet.rows, targets, strict=True):
        if not found:
            (ambiguous if found is None else missing).append((line, row[key]))
        else:
            described = {name: spellings[row[name]] for name, spellings in others.items()}
            patient, part = row.get(columns.patient, ""), part_named(row.get(columns.part, ""))
            frame = int(text) if (text := row.get(columns.frame, "")).isdecimal() else None
            for file, depth in found:
                if label := row.get(columns.label) or folder_labels.get(file):
                    entries.append(Entry(file, label, patient, part, described, frame, depth))
                else:
                    unlabelled.append(file)
    if unlabelled and not entries and columns.label:
        raise MedTLError(f'The column "{columns.label}" of {sheet.path} holds no labels.')
    if not entries:
        cause = "fits several files" if ambiguous else "matches none"
        example = "".join(f' Row {line}, "{name}", {cause}.' for line, name in (ambiguous or missing)[:1])
        raise MedTLError(
            f'No row of {sheet.path} labels an image in {folder} by its column "{key}".{example}'
        )

    labelled = {entry.file for entry in entries}
    unlabelled = sorted(set(unlabelled) - labelled)
    named = labelled.union(unlabelled)
    unlisted = [file for file in files if file not in named]
    name = sheet.path.name
    findings = [
        _about_rows(missing, "unmatched", f"No file was found for {counted(len(missing), 'row')} of {name}"),
        _about_rows(ambiguous, "ambiguous", f"Several files fit {counted(len(ambiguous), 'row')} of {name}"),
        Finding(
            "unlabelled",
            f"The label is empty for {counted(len(unlabelled), 'file')}.",
            "Left out.",
            tuple(unlabelled),
        ),
        Finding(
            "unlisted",
            f"{name} has no row for {counted(len(unlisted), 'file')}.",
            "Left out.",
            tuple(unlisted),
        ),
    ]
    return entries, [finding for finding in findings if finding.files]


def _about_rows(rows: list[tuple[int, str]], kind: str, message: str) -> Finding:
    examples = listed((f'"{name}" (row {line})' for line, name in rows), 3)
    action = "Left out." if kind == "unmatched" else "Left out. Write each name with its folder."
    return Finding(kind, f"{message}: {examples}.", action, tuple(sorted(name for _, name in rows)))


def _require_columns(sheet: Sheet, columns: Columns, needs_label: bool) -> None:
    lacking = (
        "label" if needs_label and not columns.label else "" if columns.file or columns.patient else "file"
    )
    if lacking:
        raise MedTLError(
            f"No {lacking} column was recognised in {sheet.path}, whose columns are "
            f'{listed(sheet.headings, 12)}. Name one "{lacking}", or choose it ({lacking}_column=NAME'
            f"{'; none takes the labels from the class folders' if lacking == 'label' else ''})."
        )


def _by_patient(
    folder: Path, files: Sequence[str], ids: list[str], options: CohortOptions, progress: Progress
) -> list[Targets | None]:
    """Of the places where files carry the ids, the first that knows half of them, or else the best."""
    wanted = set(map(loose, ids)) - {""}
    best: dict[str, dict[str, Targets]] = {}
    for carried in candidate_ids(folder, files, wanted, options, progress):
        found: dict[str, dict[str, Targets]] = defaultdict(lambda: defaultdict(list))
        for file, patient in zip(files, carried, strict=True):
            if (key := loose(patient)) in wanted:
                found[key][tidy(patient).casefold()].append((file, 0))
        best = max(best, found, key=len)
        if 2 * len(best) > len(wanted):
            break
    typed = {patient.casefold() for patient in ids}

    def targets(patient: str) -> Targets | None:
        spellings = best.get(loose(patient), {})
        if patient.casefold() in spellings:
            return spellings[patient.casefold()]
        unclaimed = [files for spelling, files in spellings.items() if spelling not in typed]
        return None if len(unclaimed) > 1 else unclaimed[0] if unclaimed else []

    return [targets(patient) for patient in ids]


class _FileIndex:
    """Finds a file or folder by the end of its path, however loosely that is written."""

    def __init__(self, folder: Path, files: Sequence[str], sheet_folder: Path) -> None:
        self._folder, self._sheet_folder = folder, sheet_folder
        self._files = files
        self._exact = set(files)
        self._inside: dict[str, list[str]] = defaultdict(list)
        self._endings: dict[str, list[str]] = defaultdict(list)
        self._loose = cache(loose)

    def find(self, name: str, label: str, patient: str) -> Targets | None:
        """None where several files fit."""
        steps = [step.strip() for step in name.replace("\\", "/").split("/") if step.strip() not in ("", ".")]
        if not steps:
            return []
        paths = ["/".join(steps)] if "/".join(steps) in self._exact else self._search(steps, label, patient)
        if len(paths) > 1:
            return None
        if not paths:
            return self._outside(name)
        return [
            (file, paths[0].count("/") + (file == paths[0])) for file in self._inside.get(paths[0], paths)
        ]

    def _search(self, steps: list[str], label: str, patient: str) -> list[str]:
        if not self._endings:
            self._build()
        for before in ([label, patient], [patient, label], [patient], [], [label]):
            if all(before) and len(paths := self._ending_in([*before, *steps])) == 1:
                return paths
        if paths := self._ending_in(steps):
            return paths
        # A path from another computer must end in a whole path here: a namesake elsewhere is no match.
        for start in range(1, len(steps)):
            tail = steps[start:]
            if paths := [path for path in self._ending_in(tail) if path.count("/") == len(tail) - 1]:
                return paths
        return []

    def _ending_in(self, steps: list[str]) -> list[str]:
        paths = self._endings.get("/".join(map(self._loose, steps)), [])
        if not 1 < len(paths) <= _MOST_NAMESAKES:
            return paths
        typed = "/".join(steps)
        for form in (str, str.casefold, lambda text: without_extension(text.casefold()), without_zeros):
            if closer := [path for path in paths if f"/{form(path)}".endswith(f"/{form(typed)}")]:
                paths = closer
                break
        return [path for path in paths if path.count("/") == len(steps) - 1] or paths

    def _build(self) -> None:
        for file in self._files:
            folder = file
            while folder := folder.rpartition("/")[0]:
                self._inside[folder].append(file)
        for path in (*self._files, *self._inside):
            steps = [self._loose(step) for step in path.split("/")]
            for start in range(len(steps)):
                self._endings["/".join(steps[start:])].append(path)

    def _outside(self, name: str) -> Targets:
        """A row may give the way from the sheet to a file that is not in the data folder."""
        try:
            path = self._sheet_folder / name.replace("\\", "/")
            if not path.is_file():
                return []
        except (OSError, ValueError):
            return []
        path, folder = path.resolve(), self._folder.resolve()
        file = (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
        return [(file, file.count("/") + 1)]
