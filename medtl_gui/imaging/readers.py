"""Chooses a file's reader. Each format's library is imported when a file of it is first opened."""

from pathlib import Path

from medtl_gui.base.progress import Progress
from medtl_gui.imaging.kinds import PICTURES, kind_of
from medtl_gui.imaging.pictures import PictureScan
from medtl_gui.imaging.scan import BadFile, Scan, reading

_ARCHIVES = (".zip", ".7z", ".rar", ".tar", ".tgz", ".gz", ".iso")


def open_file(path: Path, progress: Progress) -> Scan:
    with reading(path):
        kind = kind_of(path)
        if kind in PICTURES:
            return PictureScan(path, kind)
        if kind == "TIFF":
            from medtl_gui.imaging.tiff import TiffScan

            return TiffScan(path)
        if kind == "DICOM":
            from medtl_gui.imaging.dicom.files import open_dicom

            return open_dicom(path, progress)
        if kind == "NIFTI":
            from medtl_gui.imaging.nifti import NiftiScan

            return NiftiScan(path)
        if kind == "VIDEO":
            from medtl_gui.imaging.video import VideoScan

            return VideoScan(path, progress)
        if not path.stat().st_size:
            raise BadFile(path, "is empty: it holds 0 bytes.")
        if path.suffix.lower() in _ARCHIVES and not path.name.lower().endswith(".nii.gz"):
            raise BadFile(path, "is a compressed archive: unpack it, then open what it holds.")
        if path.suffix.lower() in (".hdr", ".img"):
            raise BadFile(path, "is half of a .hdr/.img pair, which MedTL does not read: save it as .nii.")
        raise BadFile(path, "is damaged, or is not an image, volume or video of a kind that MedTL reads.")
