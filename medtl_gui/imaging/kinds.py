"""Tells what a file is from its first bytes, and finds the files worth opening."""

import os
import re
from pathlib import Path

PICTURES = ("JPEG", "PNG", "BMP", "GIF", "WEBP")
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".webp", ".tif", ".tiff"),
    *(".dcm", ".dicom", ".dic", ".ima", ".nii", ".nii.gz"),
    *(".mp4", ".m4v", ".mov", ".avi", ".mpg", ".mpeg", ".mkv", ".webm", ".wmv"),
)
_SIGNATURES = {
    # First, because a DICOM preamble may hold a TIFF header. Old files start straight at group 2 or 8.
    "DICOM": rb".{128}DICM|[\x02\x08]\x00[\x00-\x20]\x00([A-Z]{2}|.\x00\x00\x00)",
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG",
    "BMP": rb"BM.{13}\x00\x00\x00",
    "GIF": rb"GIF8[79]a",
    "WEBP": rb"RIFF....WEBP",
    "TIFF": rb"II[*+]\x00|MM\x00[*+]",
    "NIFTI": rb".{344}n\+1\x00|....n\+2\x00",
    "VIDEO": rb"RIFF....AVI |....(ftyp(?!hei|mif1|avif)|moov|mdat|wide)|\x00\x00\x01[\xb3\xba]"
    rb"|G.{187}G.{187}G|\x1aE\xdf\xa3|0&\xb2u",
}
_KIND = re.compile(b"|".join(b"(?P<%b>%b)" % (k.encode(), v) for k, v in _SIGNATURES.items()), re.DOTALL)
_CLUTTER = {"__macosx", "dicomdir", "dirfile", "thumbs.db", "@eadir", "$recycle.bin"}


def kind_of(path: Path) -> str | None:
    """Names lie (a JPEG called .png, DICOM with no extension), so the content decides."""
    with path.open("rb", buffering=0) as file:
        head = file.read(400)
    if head[:2] == b"\x1f\x8b" and path.name.lower().endswith(".nii.gz"):
        return "NIFTI"
    match = _KIND.match(head)
    return match.lastgroup if match else None


def is_dicom(path: Path) -> bool:
    try:
        return path.is_file() and kind_of(path) == "DICOM"
    except OSError:
        return False


def find_scans(folder: Path) -> list[Path]:
    """Every file below `folder` that is named as a scan, or is DICOM, in natural order."""
    found: list[Path] = []
    _search(folder, found, set())
    return found


def natural_key(name: str) -> list[str | int]:
    """Sorts "9" before "10"."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]+)", name.casefold()))]


def _search(folder: Path, found: list[Path], above: set[Path]) -> None:
    real = folder.resolve()
    if real in above:  # a link back up the tree
        return
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: (natural_key(entry.name), entry.name))
    for entry in entries:
        name, path = entry.name.lower(), folder / entry.name
        if name.startswith(".") or name in _CLUTTER:
            continue
        if entry.is_dir():
            if os.access(path, os.R_OK):  # drives carry system folders that nobody may list
                _search(path, found, above | {real})
        elif name.endswith(SUFFIXES) or is_dicom(path):
            found.append(path)
