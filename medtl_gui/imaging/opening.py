"""From a path to a Scan. Each format's library is imported when a file of it is first opened."""

from pathlib import Path

from medtl_gui.base.errors import MedTLError
from medtl_gui.imaging.kinds import PICTURES, find_scans, is_dicom, kind_of
from medtl_gui.imaging.pictures import PictureScan
from medtl_gui.imaging.scan import Scan, reading

__all__ = ["dicom_tag", "find_scans", "is_dicom", "open_scan"]


def open_scan(path: Path) -> Scan:
    with reading(path):
        kind = kind_of(path)
        if kind in PICTURES:
            return PictureScan(path, kind)
        if kind == "TIFF":
            from medtl_gui.imaging.tiff import TiffScan

            return TiffScan(path)
        raise MedTLError(f"{path} is not an image, volume or video of a kind that MedTL reads.")


def dicom_tag(path: Path, keyword: str) -> str:
    """A top-level attribute as text, or "" where the file has none."""
    import pydicom

    with reading(path):
        value = pydicom.dcmread(path, stop_before_pixels=True, force=True).get(keyword)
    return "" if value is None else str(value).strip()
