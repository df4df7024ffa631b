"""The few attributes that sorting needs, several times faster than parsing the header.

No picture of a series can be shown until every file's place is known, so this decides how soon one appears.
"""

import struct
from collections.abc import Collection
from pathlib import Path

from pydicom import uid
from pydicom.valuerep import EXPLICIT_VR_LENGTH_16, EXPLICIT_VR_LENGTH_32

from medtl_gui.imaging.dicom.header import read_header

_HEAD = 16384
_START = 132  # after the preamble and "DICM"
_TRANSFER_SYNTAX, _COLUMNS = 0x00020010, 0x00280011
_DELIMITERS = (0xFFFEE00D, 0xFFFEE0DD)
_UNDEFINED = 0xFFFFFFFF
_SHORT, _LONG = ({vr.encode() for vr in kind} for kind in (EXPLICIT_VR_LENGTH_16, EXPLICIT_VR_LENGTH_32))
_IMPLICIT = uid.ImplicitVRLittleEndian.encode()
_UNUSUAL = (uid.ExplicitVRBigEndian.encode(), uid.DeflatedExplicitVRLittleEndian.encode())
_element = struct.Struct("<HHI").unpack_from


def raw_values(path: Path, tags: Collection[int]) -> dict[int, bytes]:
    """An image's top-level values as stored, for tags no later than Columns."""
    with path.open("rb", buffering=0) as file:
        found = _walk(file.read(_HEAD), tags)
    if found is None:
        dataset, _ = read_header(path, tags)
        elements = (dataset.get_item(tag) for tag in tags)
        found = {
            int(each.tag): each.value
            for each in elements
            if each and isinstance(each.value, bytes) and each.value
        }
    return found


def _walk(head: bytes, tags: Collection[int]) -> dict[int, bytes] | None:
    """None for anything but an ordinary little-endian image (PS3.5 section 7): pydicom judges the rest."""
    if head[_START - 4 : _START] != b"DICM":
        return None
    found = {}
    at, end, depth, implicit = _START, len(head) - 12, 0, False
    while at < end:
        group, element, length = _element(head, at)
        tag, at = group << 16 | element, at + 8
        if group == 2 or not (implicit or group == 0xFFFE):
            vr = head[at - 4 : at - 2]
            if vr in _SHORT:
                length >>= 16
            elif vr in _LONG:
                length, at = int.from_bytes(head[at : at + 4], "little"), at + 4
            else:
                return None
        if length == _UNDEFINED:  # a sequence or an item, which a delimiter closes
            depth += 1
            continue
        if tag in _DELIMITERS:
            depth -= 1
        elif tag == _TRANSFER_SYNTAX:
            syntax = head[at : at + length].rstrip(b"\0 ")
            if syntax in _UNUSUAL:
                return None
            implicit = syntax == _IMPLICIT
        elif not depth:
            if length and tag in tags:
                found[tag] = head[at : at + length]
            if tag >= _COLUMNS:
                return found if tag == _COLUMNS else None
        at += length
    return None
