"""From a path to a Scan: all that the layers above need in order to read."""

from pathlib import Path

from medtl_gui.base.progress import Progress
from medtl_gui.imaging.catalogue import is_dicomdir, read_catalogue
from medtl_gui.imaging.kinds import find_scans, is_dicom
from medtl_gui.imaging.readers import open_file
from medtl_gui.imaging.scan import Scan, reading

__all__ = ["dicom_tag", "find_scans", "is_dicom", "open_scan"]


def open_scan(path: Path, progress: Progress | None = None) -> Scan:
    """A file opens as itself; a folder or a DICOMDIR opens its largest series."""
    progress = progress or Progress()
    if not (path.is_dir() or is_dicomdir(path)):
        return open_file(path, progress)
    catalogue = read_catalogue([path], progress)
    scan = catalogue.largest.open(progress)
    scan.warnings += tuple(map(str, catalogue.problems))
    return scan


def dicom_tag(path: Path, keyword: str) -> str:
    """A top-level attribute as text, or "" where the file has none."""
    from medtl_gui.imaging.dicom.header import read_header, text

    with reading(path):
        return text(read_header(path)[0], keyword)
