"""The frames that a reader has labelled, as a cohort to retrain on."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import atomic_path, check_format_version, read_json, write_json
from medtl_gui.base.locks import changing
from medtl_gui.base.progress import Progress
from medtl_gui.base.tables import write_csv
from medtl_gui.cohorts.names import tidy
from medtl_gui.cohorts.sheets import read_sheet
from medtl_gui.imaging.catalogue import PictureSet
from medtl_gui.imaging.scan import BadFile, Frame, Scan
from medtl_gui.studies.codes import text_code
from medtl_gui.studies.patient_details import may_show_name
from medtl_gui.studies.store import study_key

FORMAT = 1
SHEET, _MARK = "labels.csv", ".reviewed-cohort.json"
_COLUMNS = ("file", "label", "patient")
_ORIGIN = "origin"
_IN_PIXELS = (
    "Nothing was exported: the patient’s details may be written in these images. "
    "They are exported only if you include patient details."
)
Row = dict[str, str]


@dataclass(frozen=True)
class Exported:
    written: int
    withdrawn: int  # exported earlier, and no longer labelled
    unreadable: int
    patients: dict[str, int]  # of each class, in the whole folder


def patient_of(scan: Scan, typed: str, progress: Progress) -> str:
    """From the id that was typed, else the file's, else the folder of loose pictures, else the study.

    `scan` is the series as stored, so that all its planes are one patient's.
    """
    if name := tidy(typed) or tidy(scan.patient_id):
        known_by = name.casefold()
    elif isinstance(scan, PictureSet):
        known_by = f"folder {scan.source(0)[0].resolve().parent}"
    else:
        known_by = f"study {study_key(scan, progress)}"
    return "P-" + text_code(known_by)


def export_cohort(
    scan: Scan,
    study: str,
    labels: Mapping[int, str],
    patient: str,
    folder: Path,
    progress: Progress,
    identify: bool = False,
) -> Exported:
    """Brings this study's part of the folder up to date. Other studies' rows and added columns stay."""
    if not identify and may_show_name(scan):
        raise MedTLError(_IN_PIXELS)
    _claim(folder)
    # By this computer's codes, so that two readers' exports of one study do not replace each other.
    own = "S-" + text_code(f"pictures {study}")
    with changing(folder / _MARK):
        headings, rows = _read_rows(folder, progress)
        earlier = {row["file"]: row for row in rows if _is_in(row, own)}
        rows = [row for row in rows if not _is_in(row, own)]
        if identify and _ORIGIN not in headings:
            headings.append(_ORIGIN)
        written = unreadable = 0
        with scan.own_reader() as reader:
            for done, (index, label) in enumerate(sorted(labels.items())):
                progress.step("Writing the pictures", done, len(labels))
                stem = f"{own}/{own}_{index + 1:07}"
                file = next((stem + end for end in (".png", ".tif") if (folder / (stem + end)).is_file()), "")
                try:
                    file = file or stem + _write_picture(reader.frame(index), folder / stem)
                except BadFile:
                    unreadable += 1
                    continue
                row = {"file": file, "label": label, "patient": patient}
                row[_ORIGIN] = _origin(scan, index) if identify else ""
                rows.append(earlier.pop(file, {}) | row)
                written += 1
        if rows:
            write_csv(folder / SHEET, headings, ([row.get(name, "") for name in headings] for row in rows))
        else:
            (folder / SHEET).unlink(missing_ok=True)
        for file in earlier:
            (folder / own / Path(file).name).unlink(missing_ok=True)
    patients = Counter(label for label, _ in {(row["label"], row["patient"]) for row in rows})
    return Exported(written, len(earlier), unreadable, dict(sorted(patients.items())))


def _claim(folder: Path) -> None:
    mark = folder / _MARK
    if mark.is_file():
        check_format_version(mark, read_json(mark).get("format"), FORMAT)
    elif folder.exists() and (not folder.is_dir() or any(folder.glob("[!.]*"))):
        raise MedTLError(
            f"{folder} holds other files. Choose an empty folder, or one that you have exported to before."
        )
    else:
        write_json(mark, {"format": FORMAT})


def _read_rows(folder: Path, progress: Progress) -> tuple[list[str], list[Row]]:
    if not (folder / SHEET).exists():
        return list(_COLUMNS), []
    sheet = read_sheet(folder / SHEET, progress)
    if missing := [name for name in _COLUMNS if name not in sheet.headings]:
        raise MedTLError(f"{sheet.path} no longer has the column “{missing[0]}”, so nothing was added to it.")
    return list(sheet.headings), sheet.rows


def _is_in(row: Row, own: str) -> bool:
    return row["file"].startswith(f"{own}/{own}_")


def _write_picture(frame: Frame, stem: Path) -> str:
    """The frame's own values, with no window and no details. Returns the suffix that can hold them."""
    plain = frame.pixels.dtype == np.uint8 and not frame.inverted
    suffix = ".png" if plain else ".tif"
    with atomic_path(stem.with_suffix(suffix)) as scratch:
        if plain:
            Image.fromarray(frame.pixels).save(scratch)
        else:
            photometric = "miniswhite" if frame.inverted else "minisblack"
            tifffile.imwrite(scratch, frame.pixels, photometric=photometric, compression="zlib")
    return suffix


def _origin(scan: Scan, index: int) -> str:
    return " | ".join([*scan.details.patient[:2], str(scan.source(index)[0]), f"image {index + 1}"])
