"""Voxels on a regular grid, seen as axial, coronal or sagittal slices."""

from dataclasses import dataclass, replace
from itertools import permutations
from pathlib import Path

import cv2
import numpy as np

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.imaging.geometry import Placement, Spacing, vector
from medtl_gui.imaging.scan import Frame, Scan, check_volume_size

# The patient's axes that run through, down and across each plane, and their signs: the radiological view.
_LAYOUTS = {
    "axial": ((2, 1), (1, 1), (0, 1)),
    "coronal": ((1, 1), (2, -1), (0, 1)),
    "sagittal": ((0, -1), (2, -1), (1, 1)),
}


@dataclass(frozen=True, eq=False)
class Volume:
    voxels: np.ndarray
    affine: np.ndarray  # from a voxel's indices to the patient's millimetres
    like: Frame  # lends the slices its windows, unit and polarity
    complete: bool = True

    def facing(self, plane: str) -> "Volume":
        """The same voxels, only flipped and permuted, indexed by slice, row and column of that plane."""
        cosines = self.affine[:3, :3] / np.linalg.norm(self.affine[:3, :3], axis=0)
        axes, signs = zip(*_LAYOUTS[plane], strict=True)
        order = max(permutations(range(3)), key=lambda order: abs(cosines[axes, order]).sum())
        voxels = self.voxels.transpose(*order, *range(3, self.voxels.ndim))
        affine = self.affine[:, [*order, 3]]
        for at in range(3):
            if affine[axes[at], at] * signs[at] < 0:
                voxels = np.flip(voxels, at)
                affine[:, 3] += affine[:, at] * (voxels.shape[at] - 1)
                affine[:, at] *= -1
        return replace(self, voxels=voxels, affine=affine)

    def slice_through(self, point: np.ndarray) -> int:
        index = np.linalg.solve(self.affine, (*point, 1))[0]
        return min(max(round(index), 0), len(self.voxels) - 1)

    def slice(self, index: int) -> Frame:
        down, across = self.affine[:3, 1], self.affine[:3, 2]
        height, width = float(np.linalg.norm(down)), float(np.linalg.norm(across))
        origin = self.affine[:3] @ (index, 0, 0, 1)
        return replace(
            self.like,
            pixels=np.array(self.voxels[index], order="C"),
            spacing=Spacing(height, width),
            placement=Placement(vector(origin), vector(across / width), vector(down / height)),
        )


class Reformat(Scan):
    """Another plane of a scan's volume."""

    def __init__(self, scan: Scan, volume: Volume, plane: str) -> None:
        self._volume = volume.facing(plane)
        self.path, self.details, self.plane = scan.path, scan.details, plane
        self.patient_id, self.series_id = scan.patient_id, scan.series_id
        self.frame_count = len(self._volume.voxels)
        self.warnings, self.cut, self._files = scan.warnings, plane, scan.files()
        if not volume.complete:
            self.warnings += ("Slices that are missing or unreadable show as blank bands.",)

    def files(self) -> list[Path]:
        return self._files

    def frame_through(self, point: np.ndarray) -> int:
        return self._volume.slice_through(point)

    def _read(self, index: int) -> Frame:
        return self._volume.slice(index)


def stack_slices(scan: Scan, placements: list[Placement], progress: Progress) -> Volume:
    """Slices resampled to even steps and with gantry tilt undone. What is missing stays blank."""
    like = _any_frame(scan)
    assert like.spacing is not None
    rows, columns = like.pixels.shape[:2]
    order = sorted(range(len(placements)), key=lambda index: placements[index].depth)
    first = placements[order[0]]
    axes = np.array(
        [
            first.normal,
            np.multiply(first.down, like.spacing.height),
            np.multiply(first.across, like.spacing.width),
        ]
    ).T
    origins = np.array([placements[index].origin for index in order])
    offsets = np.linalg.solve(axes, (origins - origins[0]).T).T  # depth in mm, then rows and columns
    depths = offsets[:, 0]
    # The finest step in common use, so that a stray pair of close slices cannot multiply the size.
    step = depths[-1] / round(depths[-1] / np.percentile(np.diff(depths), 25, method="lower"))
    corner = offsets[:, 1:].min(axis=0)
    shifts = (offsets[:, 1:] - corner).round(2)
    shape = (
        round(depths[-1] / step) + 1,
        rows + round(shifts[:, 0].max()),
        columns + round(shifts[:, 1].max()),
    )
    shape += like.pixels.shape[2:]
    check_volume_size(scan.path, int(np.prod(shape, dtype=float)) * like.pixels.itemsize)

    blank = float(like.pixels.max() if like.inverted else like.pixels.min())
    voxels = np.full(shape, blank, like.pixels.dtype)
    gaps = {frozenset((gap.after, gap.after + 1)) for gap in scan.gaps}
    before, complete = None, not gaps
    for at, index in enumerate(order):
        progress.step("Building the volume", at, len(order))
        try:
            pixels = scan.frame(index).pixels
        except MedTLError:  # the slice says why when it is shown in its own plane
            before, complete = None, False
            continue
        if not np.can_cast(pixels.dtype, voxels.dtype):
            check_volume_size(scan.path, voxels.size * 4)
            voxels = voxels.astype(np.float32)
        pixels = _shifted(pixels, shifts[at], shape[1:3], blank)
        place = depths[at] / step
        voxels[round(place)] = pixels
        if before is not None and frozenset((index, order[at - 1])) not in gaps:
            start = depths[at - 1] / step
            for layer in range(int(np.ceil(start + 0.02)), int(np.ceil(place - 0.02))):
                share = np.float32((layer - start) / (place - start))
                voxels[layer] = before * (1 - share) + pixels * share
        before = pixels
    affine = np.eye(4)
    affine[:3, :3] = axes * (step, 1, 1)
    affine[:3, 3] = origins[0] + axes[:, 1:] @ corner
    return Volume(voxels, affine, like, complete)


def _any_frame(scan: Scan) -> Frame:
    """The readable frame nearest the middle."""
    *nearer, last = sorted(range(scan.frame_count), key=lambda index: abs(index - scan.frame_count // 2))
    for index in nearer:
        try:
            return scan.frame(index)
        except MedTLError:
            continue
    return scan.frame(last)


def _shifted(pixels: np.ndarray, shift: np.ndarray, size: tuple[int, ...], blank: float) -> np.ndarray:
    if not shift.any() and pixels.shape[:2] == size:
        return pixels
    move = np.array([[1, 0, shift[1]], [0, 1, shift[0]]])
    return cv2.warpAffine(pixels.astype(np.float32), move, size[::-1], borderValue=(blank,) * 3)
