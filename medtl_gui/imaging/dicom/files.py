"""One DICOM file as a Scan: a picture, many frames, or a video."""

import io
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydicom import Dataset, uid

from medtl_gui.base.progress import Progress
from medtl_gui.imaging.dicom import attributes
from medtl_gui.imaging.dicom.header import PixelElement, details, number, numbers, read_header, text
from medtl_gui.imaging.dicom.pixel_data import JoinedFragments, PixelData, fragments
from medtl_gui.imaging.dicom.stacked import StackedScan
from medtl_gui.imaging.geometry import Placement, Spacing, find_gaps
from medtl_gui.imaging.scan import Frame, Scan, check_size
from medtl_gui.imaging.video import VideoScan


def open_dicom(path: Path, progress: Progress) -> Scan:
    dataset, element = read_header(path)
    scan: Scan
    if dataset.file_meta.TransferSyntaxUID in uid.MPEGTransferSyntaxes:
        spans = fragments(path, element)
        scan = VideoScan(path, progress, lambda: io.BufferedReader(JoinedFragments(path, spans)))
        scan.spacing = attributes.spacing(dataset, 0) or scan.spacing
    else:
        scan = DicomFile(path, dataset, element)
    scan.patient_id, scan.series_id = text(dataset, "PatientID"), text(dataset, "SeriesInstanceUID")
    scan.details = details(dataset)
    return scan


class DicomFile(StackedScan):
    """Frames keep their stored order, as in other programs, unless they are one volume's slices shuffled."""

    def __init__(self, path: Path, dataset: Dataset, element: PixelElement) -> None:
        self.path, self._dataset = path, dataset
        self.frame_count = int(number(dataset, "NumberOfFrames")) or 1
        check_size(path, dataset.get("Rows") or 0, dataset.get("Columns") or 0, self.frame_count)
        self._pixel_data = PixelData(path, dataset, element, self.frame_count)
        self._lock = threading.Lock()  # a Dataset converts its elements in place as they are read
        self._order: Sequence[int] = range(self.frame_count)
        if self.frame_count == 1:
            return
        if not self._pixel_data.holds(self.frame_count - 1):
            self.warnings = ("This file is truncated: its last frames are missing.",)
        period = number(dataset, "FrameTime") or (numbers(dataset, "FrameTimeVector") or [0])[-1]
        stated = number(dataset, "RecommendedDisplayFrameRate") or number(dataset, "CineRate")
        self.frame_rate = stated if stated > 0 else 1000 / period if period > 0 else None
        self.is_video = self.frame_rate is not None
        if len(dataset.get("PerFrameFunctionalGroupsSequence") or ()) == self.frame_count:
            placed = [attributes.placement(dataset, index) for index in range(self.frame_count)]
            size = attributes.spacing(dataset, 0)
            if not self._stack(placed, size) and all(placed):
                self._untangle(self._placements, size)

    def _untangle(self, placed: list[Placement], size: Spacing | None) -> None:
        if not all(map(placed[0].is_parallel, placed)):
            return  # a localiser, or a rotating projection
        order = sorted(range(len(placed)), key=lambda index: placed[index].depth)
        if self._stack([placed[index] for index in order], size):
            self._order = order
            return
        depths, repeats = np.unique(np.round([each.depth for each in placed], 2), return_counts=True)
        if len(depths) > 1:
            self.warnings += ("This file holds several passes over the same slices, in their stored order.",)
            if find_gaps(depths.tolist()) or repeats.min() < repeats.max():
                self.warnings += ("Slices are missing from at least one of its passes.",)

    def stored_frame(self, index: int) -> int:
        return self._order[index]

    def _read(self, index: int) -> Frame:
        index = self._order[index]
        stored = self._pixel_data.stored(index)
        with self._lock:
            return attributes.interpret(self._dataset, index, stored)
