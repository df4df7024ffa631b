"""NIfTI-1 and NIfTI-2, shown axial and radiological whichever way they are stored."""

import logging
import math
import threading
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
from nibabel.openers import ImageOpener
from numpy.lib.recfunctions import structured_to_unstructured

from medtl_gui.base.progress import Progress
from medtl_gui.imaging.geometry import PLANES
from medtl_gui.imaging.scan import Frame, Scan, check_size, check_volume_size, modality_values, reading
from medtl_gui.imaging.volume import Volume

logging.getLogger("nibabel.global").disabled = True  # it prints each fault that it mends or raises

_TO_DICOM = np.diag([-1.0, -1, 1, 1])  # NIfTI's first two axes point right and anterior
_MILLIMETRES = {1: 1000, 3: 0.001}  # by unit code: metres, micrometres


class NiftiScan(Scan):
    """Opening reads the header alone; the first frame read loads the first volume."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with ImageOpener(str(path)) as file:
            block = file.read(540)
        kind = nibabel.Nifti2Header if block[4:7] == b"n+2" else nibabel.Nifti1Header
        self._header = header = kind(block[: kind.sizeof_hdr])
        shape = header.get_data_shape()
        self._shape = (*shape, 1, 1)[:3]
        check_volume_size(path, math.prod(self._shape) * header.get_data_dtype().itemsize)

        self._affine = _TO_DICOM @ header.get_best_affine()
        self._affine[:3] *= _MILLIMETRES.get(int(header["xyzt_units"]) & 7, 1)
        self._oriented = bool(header["sform_code"] or header["qform_code"])
        if not abs(np.linalg.det(self._affine)) > 0:
            self._affine, self._oriented = _TO_DICOM @ header.get_base_affine(), False
        outline = Volume(np.broadcast_to(False, self._shape), self._affine, Frame(np.empty(0)))
        shapes = {plane: outline.facing(plane).voxels.shape for plane in reversed(PLANES)}
        # A single slice has only its own plane to be seen in.
        self._facing = next((plane for plane, shape in shapes.items() if shape[0] == 1), "axial")
        self.frame_count, rows, columns = shapes[self._facing]
        check_size(path, rows, columns, self.frame_count)
        self.plane = self._facing if self.frame_count > 1 and self._oriented else ""

        if not self._oriented:
            self.warnings += ("This file stores no orientation: left and right are unknown.",)
        if (volumes := math.prod(shape[3:])) > 1:
            self.warnings += (f"This file holds {volumes:,} volumes. The first is shown.",)
        self._lock = threading.Lock()
        self._loaded: Volume | None = None

    def _read(self, index: int) -> Frame:
        frame = self._stored().slice(index)
        return replace(
            frame, pixels=self._values(frame.pixels), placement=frame.placement if self._oriented else None
        )

    def volume(self, progress: Progress) -> Volume:
        with reading(self.path):
            stored = self._stored()
            if self._header.get_slope_inter() not in ((None, None), (1, 0)):
                check_volume_size(self.path, stored.voxels.size * 4)
            return Volume(self._values(stored.voxels), stored.affine, stored.like)

    def frame_through(self, point: np.ndarray) -> int:
        with reading(self.path):
            return self._stored().slice_through(point)

    def _stored(self) -> Volume:
        with self._lock:
            if self._loaded is None:
                voxels = np.empty(math.prod(self._shape), self._header.get_data_dtype())
                with ImageOpener(str(self.path)) as file:
                    file.seek(max(self._header.get_data_offset(), self._header.single_vox_offset))
                    # In pieces, because gzip would otherwise hold a second copy.
                    for piece in np.array_split(voxels.view(np.uint8), voxels.nbytes // 2**22 + 1):
                        if file.readinto(piece.data) != len(piece):
                            raise ValueError("the file ends before its voxels do")
                voxels = voxels.reshape(self._shape, order="F")
                if voxels.dtype.names:
                    voxels = structured_to_unstructured(voxels)[..., :3]
                self._loaded = Volume(voxels, self._affine, Frame(np.empty(0))).facing(self._facing)
            return self._loaded

    def _values(self, stored: np.ndarray) -> np.ndarray:
        if self._header.get_data_dtype().names:
            return stored
        slope, intercept = self._header.get_slope_inter()
        return modality_values(
            abs(stored) if stored.dtype.kind == "c" else stored, slope or 1, intercept or 0
        )
