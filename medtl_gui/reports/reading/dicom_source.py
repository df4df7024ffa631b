"""What a new DICOM object takes from its source, made fit to be written. Tolerant in, strict out."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from highdicom.base import is_attribute_in_iod
from pydicom import Dataset, uid

from medtl_gui.imaging.dicom.header import number, read_header, text
from medtl_gui.imaging.scan import Scan, reading

_UID = re.compile(r"(?!2\.999)[12](\.(0|[1-9][0-9]*))+")
_TIME = re.compile(r"([01][0-9]|2[0-3])([0-5][0-9]([0-5][0-9](\.[0-9]{1,6})?)?)?")
_IDS = {"PatientID": 64, "AccessionNumber": 16, "StudyID": 16, "IssuerOfPatientID": 64}  # in bytes


@dataclass(frozen=True)
class Reference:
    instance: Dataset  # the patient, the study and the UIDs, and nothing else
    frames: list[int] | None = None  # from 1, where its class has frames


def source_header(path: Path) -> Dataset:
    with reading(path):
        return read_header(path)[0]


def study_of(source: Dataset, fallback: str) -> tuple[Dataset, list[str]]:
    """The patient and the study, and the names of the attributes that could not be carried over."""
    stated = {
        "PatientName": _name,
        "ReferringPhysicianName": _name,
        "PatientBirthDate": _date,
        "StudyDate": _date,
        "StudyTime": lambda time: time if _TIME.fullmatch(time := time.replace(":", "")) else "",
        "PatientSex": lambda sex: {"MALE": "M", "FEMALE": "F", **{s: s for s in "MFO"}}.get(sex.upper(), ""),
        "StudyDescription": line,
        "StudyInstanceUID": _uid,
    }
    study, lost = Dataset(), []
    study.SpecificCharacterSet = "ISO_IR 192"  # a note may be in any script
    for keyword in (*stated, *_IDS):
        given = _text(source, keyword)
        if keyword in stated:
            value = stated[keyword](given)
        else:  # an id cut short might be another patient's
            value = given if line(given, _IDS[keyword]) == given else ""
        setattr(study, keyword, value)
        if not value and (given.strip("^= ") or keyword == "StudyInstanceUID"):
            lost.append(study[keyword].name)
    if not study.StudyInstanceUID:  # the same each time, so that one study's exports stay together
        entropy = [_text(source, "StudyInstanceUID") or fallback, _text(source, "PatientID")]
        study.StudyInstanceUID = uid.generate_uid(entropy_srcs=entropy)
    return study, lost


def reference(scan: Scan, index: int, study: Dataset) -> Reference | None:
    """None where a frame is no stored image, or where its file gives nothing valid to cite it by."""
    if scan.cut:
        return None
    source, instance = source_header(scan.source(index)[0]), Dataset()
    instance.update(study)
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID"):
        if not (value := _uid(_text(source, keyword))):
            return None
        setattr(instance, keyword, value)
    return Reference(instance, [scan.stored_frame(index) + 1] if _has_frames(source) else None)


def line(words: str, most: int = 64) -> str:
    """One value of at most `most` bytes."""
    return (
        " ".join(paragraph(words).replace("\\", "/").split()).encode()[:most].decode(errors="ignore").strip()
    )


def paragraph(words: str) -> str:
    lines = (
        "".join(" " if unicodedata.category(c) in ("Cc", "Cs") else c for c in each)
        for each in words.split("\n")
    )
    return "\r\n".join(each.rstrip() for each in lines)


def _has_frames(source: Dataset) -> bool:
    try:
        return number(source, "NumberOfFrames") > 1 and is_attribute_in_iod(
            "NumberOfFrames", source.SOPClassUID
        )
    except KeyError:  # a private class
        return True


def _text(source: Dataset, keyword: str) -> str:
    return text(source, keyword).strip("\0 ")


def _uid(given: str) -> str:
    return given if len(given) <= 64 and _UID.fullmatch(given) else ""


def _date(given: str) -> str:
    digits = re.sub(r"[-./]", "", given)
    try:
        return digits if re.fullmatch("[12][0-9]{7}", digits) and datetime.strptime(digits, "%Y%m%d") else ""
    except ValueError:
        return ""


def _name(given: str) -> str:
    groups = ("^".join(group.split("^")[:5]) for group in given.split("\\")[0].split("=")[:3])
    return line("=".join(groups)).rstrip("=")
