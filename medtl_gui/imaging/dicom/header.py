"""Reads a DICOM file up to its pixels, and the attributes in it as real files write them."""

import math
import zlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydicom import Dataset, uid
from pydicom.dataelem import RawDataElement
from pydicom.filereader import read_partial
from pydicom.multival import MultiValue

from medtl_gui.imaging.scan import BadFile, Details

_PIXEL_KEYWORDS = {0x7FE00010: "PixelData", 0x7FE00008: "FloatPixelData", 0x7FE00009: "DoubleFloatPixelData"}
_DEFLATED = uid.DeflatedExplicitVRLittleEndian.encode()
_MAX_INFLATED = 512 << 20
_META_START = 144  # after the preamble and the element that gives the file meta group's length


@dataclass(frozen=True)
class PixelElement:
    keyword: str
    vr: str
    offset: int  # of its value
    length: int


def read_header(path: Path, only: Collection[int] = ()) -> tuple[Dataset, PixelElement]:
    """`only` keeps just those tags, which is quicker."""
    found: list[tuple[str, str | None, int]] = []

    def at_pixels(tag: int, vr: str | None, length: int) -> bool:
        if keyword := _PIXEL_KEYWORDS.get(int(tag)):
            found.append((keyword, vr, length))
        return bool(keyword)

    with path.open("rb") as file:
        if _DEFLATED in file.peek()[:1024]:
            _check_inflated_size(path)
        dataset = read_partial(file, at_pixels, force=True, specific_tags=list(only) or None)
        offset = (dataset.buffer or file).tell()  # a deflated file is read from its inflated copy
    if not found:
        kind = uid.UID(
            text(dataset, "SOPClassUID") or text(dataset.file_meta, "MediaStorageSOPClassUID")
        ).name
        if not kind or "Image Storage" in kind:
            raise BadFile(path, "is truncated or was saved without its image: it has no pixel data.")
        raise BadFile(
            path, f"holds no image: it is a DICOM object of the kind “{kind.removesuffix(' Storage')}”."
        )
    keyword, vr, length = found[-1]
    if not dataset.file_meta.get("TransferSyntaxUID"):
        implicit, little = dataset.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    return dataset, PixelElement(keyword, vr or "OW", offset + (12 if vr else 8), length)


def _check_inflated_size(path: Path) -> None:
    """pydicom inflates a deflated file whole before it reads the image's size."""
    inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
    with path.open("rb") as file, suppress(zlib.error):  # pydicom will judge what cannot be inflated
        file.seek(_META_START + int.from_bytes(file.read(_META_START)[-4:], "little"))
        while piece := file.read(4096):
            size += len(inflater.decompress(piece))
            if size > _MAX_INFLATED:
                raise BadFile(path, f"is too large: it inflates past the limit of {_MAX_INFLATED >> 20} MB.")


def text(dataset: Dataset, keyword: str) -> str:
    """Several values are joined by DICOM's backslash."""
    return "\\".join(map(str, values(dataset, keyword))).strip()


def values(dataset: Dataset, keyword: str) -> list[Any]:
    try:
        value = dataset.get(keyword)
    except ValueError:  # one malformed attribute must not hide the picture
        return []
    if value is None or value == "":
        return []
    return list(value) if isinstance(value, MultiValue | list) else [value]


def numbers(dataset: Dataset, keyword: str) -> list[float]:
    element = dataset.get_item(keyword)
    # From the bytes where possible, so that a decimal comma is read too.
    stored = element.value if isinstance(element, RawDataElement) else None
    return parse_numbers(stored or text(dataset, keyword).encode())


def parse_numbers(stored: bytes) -> list[float]:
    """A decimal or integer string's values; none if it is empty or malformed."""
    try:
        found = [float(part) for part in stored.strip(b"\0 ").replace(b",", b".").split(b"\\")]
    except ValueError:
        return []
    return found if all(map(math.isfinite, found)) else []


def number(dataset: Dataset, keyword: str, default: float = 0) -> float:
    return (numbers(dataset, keyword) or [default])[0]


def holder(dataset: Dataset, frame: int, macro: str) -> Dataset:
    """Where a frame's attributes are: in an enhanced file's functional groups, or else at the top."""
    for keyword, at in (("PerFrameFunctionalGroupsSequence", frame), ("SharedFunctionalGroupsSequence", 0)):
        groups = dataset.get(keyword) or ()
        if at < len(groups) and (items := groups[at].get(macro)):
            return items[0]
    return dataset


def details(dataset: Dataset) -> Details:
    def line(*parts: str) -> str:
        return "  ".join(filter(None, parts))

    def date(keyword: str) -> str:
        day = text(dataset, keyword)
        return f"{day[:4]}-{day[4:6]}-{day[6:]}" if len(day) == 8 else day

    name = " ".join(text(dataset, "PatientName").split("=")[0].replace("^", " ").split())
    person = line(
        date("PatientBirthDate"), text(dataset, "PatientAge").lstrip("0"), text(dataset, "PatientSex")
    )
    study = (date("StudyDate"), text(dataset, "StudyDescription"), text(dataset, "InstitutionName"))
    return Details(
        patient=tuple(dict.fromkeys(filter(None, (name, text(dataset, "PatientID"), person)))),
        study=tuple(filter(None, study)),
        modality=text(dataset, "Modality"),
        series=text(dataset, "SeriesDescription"),
        number=int(number(dataset, "SeriesNumber")),
        lossy=text(dataset, "LossyImageCompression") == "01",
    )
