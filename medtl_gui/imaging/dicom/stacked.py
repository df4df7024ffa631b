"""What a series and an enhanced multi-frame file share when their frames stack into a volume."""

import numpy as np

from medtl_gui.base.progress import Progress
from medtl_gui.imaging.geometry import Placement, Spacing, find_gaps, stacks, uneven_steps
from medtl_gui.imaging.scan import Scan
from medtl_gui.imaging.volume import Volume, stack_slices


class StackedScan(Scan):
    _placements: list[Placement]

    def _stack(self, placed: list[Placement | None], size: Spacing | None) -> bool:
        """Notes the plane and the gaps, if every frame has its place in one volume."""
        self._placements = [placement for placement in placed if placement]
        if not (all(placed) and stacks(self._placements)):
            return False
        depths = [placement.depth for placement in self._placements]
        self.gaps = find_gaps(depths)
        self.warnings += uneven_steps(depths, self.gaps)
        self.plane = self._placements[0].plane if size and size.millimetres else ""
        return True

    def frame_through(self, point: np.ndarray) -> int:
        return int(np.argmin([abs(place.normal @ point - place.depth) for place in self._placements]))

    def volume(self, progress: Progress) -> Volume:
        return stack_slices(self, self._placements, progress) if self.plane else super().volume(progress)
