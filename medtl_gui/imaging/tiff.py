"""TIFF, one frame a page."""

import logging
import threading
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC

from medtl_gui.imaging.pictures import picture_frame, to_eight_bits
from medtl_gui.imaging.scan import Frame, Scan, check_size, check_volume_size

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # faults are reported in our own words

_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)  # whose decoder converts to RGB itself
# The Orientation tag's values, as (transpose, row step, column step).
_ORIENTATIONS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


class TiffScan(Scan):
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        with tifffile.TiffFile(path) as file:
            pages = [page.aspage() for page in file.pages]
            if not pages:
                raise ValueError("it has no readable page")
            self._handle = file.filehandle
            self._handle.seek(file.pages.next_page_offset or 0)
            if any(self._handle.read(file.tiff.offsetsize)):
                self.warnings = (f"This file is truncated: only its first {len(pages):,} pages are there.",)
            elif (stated := (file.imagej_metadata or {}).get("images", 1)) > len(pages):
                self.warnings = (
                    f"This ImageJ stack holds {stated:,} images, of which {len(pages):,} can be read.",
                )
        self._pages = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages[:1]
        self.frame_count = len(self._pages)
        for page in self._pages:
            check_size(path, page.imagelength, page.imagewidth, self.frame_count)
            check_volume_size(path, page.nbytes)

    def _read(self, index: int) -> Frame:
        page = self._pages[index]
        with self._lock, closing(self._handle):
            self._handle.open()
            ends = (start + size for start, size in zip(page.dataoffsets, page.databytecounts, strict=False))
            if max(ends, default=0) > self._handle.size:
                raise ValueError("the file ends before its pixels do")
            planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
            colour_map = page.colormap
        samples = np.moveaxis(planes, 0, -1).reshape(page.imagelength, page.imagewidth, -1)
        if page.photometric == PHOTOMETRIC.PALETTE and colour_map is not None:
            colours = colour_map.T
            colours = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
            samples = colours.take(samples[..., 0], axis=0)
        elif page.photometric == PHOTOMETRIC.SEPARATED:
            light = 1 - samples / np.float32(np.iinfo(samples.dtype).max)
            samples = to_eight_bits(light[..., :3] * light[..., 3:4], 1)
        elif page.photometric == PHOTOMETRIC.YCBCR and page.compression not in _JPEG:
            samples = cv2.cvtColor(samples[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB)
        elif page.bitspersample < 8:
            samples = to_eight_bits(samples, 2**page.bitspersample - 1)
        if samples.shape[2] in (2, 4) and page.extrasamples != (tifffile.EXTRASAMPLE.UNASSALPHA,):
            samples = samples[..., :-1]  # alpha that is multiplied in already, or no alpha at all
        elif samples.shape[2] > 4:
            samples = samples[..., :3]
        transpose, down, across = _ORIENTATIONS.get(page.tags.valueof("Orientation"), (False, 1, 1))
        samples = (samples.swapaxes(0, 1) if transpose else samples)[::down, ::across]
        samples = np.ascontiguousarray(samples[..., 0] if samples.shape[2] == 1 else samples)
        return picture_frame(samples, inverted=page.photometric == PHOTOMETRIC.MINISWHITE)
