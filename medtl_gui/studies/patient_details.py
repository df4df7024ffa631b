"""What in a scan identifies its patient, and how to keep it out of an export."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from medtl_gui.imaging.kinds import is_dicom
from medtl_gui.imaging.scan import BadFile, Scan, reading
from medtl_gui.studies.still_writing import still_writing

_TAGS = {0x00280301: "BurnedInAnnotation", 0x00080060: "Modality", 0x00080016: "SOPClassUID"}
# Words in the names of files and folders that identify nobody, and that a note cannot do without.
_ORDINARY = {
    "left",
    "right",
    "not",
    "non",
    "pre",
    "post",
    "and",
    "the",
    "with",
    "without",
    "image",
    "patient",
}
_CAMERAS = ("US", "ES", "XC")  # ultrasound, endoscopy and photography
_CAPTURES = "1.2.840.10008.5.1.4.1.1.7"  # of a screen, a video signal, paper or film


def names_in_pixels(scan: Scan) -> bool:
    """Where the file says so, or is of a kind that usually has them and does not deny it."""
    files = scan.files()
    if not is_dicom(files[0]):
        return False
    for file in files:
        with suppress(BadFile):  # no picture of it can be drawn either
            stated, modality, kind = _tags(file)
            if stated == "YES" or (stated != "NO" and (modality in _CAMERAS or kind.startswith(_CAPTURES))):
                return True
    return False


def may_show_name(scan: Scan) -> bool:
    """Whether the images must stay in, where nothing can be covered and no details were asked for."""
    return names_in_pixels(scan) or still_writing(scan) is not None


def patient_lines(scan: Scan) -> list[str]:
    name = os.fsencode("/".join(scan.path.absolute().parts[-2:])).decode(errors="backslashreplace")
    return [*scan.details.patient, *scan.details.study, *filter(None, [scan.details.series]), name]


def withholding(scan: Scan, classes: Sequence[str]) -> Callable[[str], str]:
    """Takes the patient's details, and the words of the scan's file and folder names, out of a note."""
    path = scan.path.absolute()
    private = {path.name, path.stem, scan.patient_id}
    for line in scan.details.patient:
        private |= {line, *line.split()}
    private |= set(re.findall(r"[^\W\d_]{3,}", f"{path.parent.name} {path.stem}"))
    private = {word for word in private if word.casefold() not in {*_ORDINARY, *map(str.casefold, classes)}}
    words = [word for word in private if len(word) > 2 or (len(word) == 2 and not word.isascii())]
    if not words:
        return str
    pattern = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    found = re.compile(f"(?<![A-Za-z0-9])(?:{pattern})(?![A-Za-z0-9])", re.IGNORECASE)
    return lambda text: found.sub("[withheld]", text)


def _tags(file: Path) -> list[str]:
    from medtl_gui.imaging.dicom.header import read_header, text

    with reading(file):
        dataset = read_header(file, _TAGS)[0]
        return [text(dataset, keyword).upper() for keyword in _TAGS.values()]
