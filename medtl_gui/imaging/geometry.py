"""Where a frame lies in the patient. Vectors are DICOM's: millimetres to the left, posterior and head."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

Vector = tuple[float, float, float]
PLANES = ("sagittal", "coronal", "axial")  # by the patient's axis that each is normal to
_LETTERS = ("RL", "AP", "FH")
_OBLIQUE = 0.25  # a direction's lesser parts are named from here up
_GAP = 1.5  # times the usual step


@dataclass(frozen=True)
class Spacing:
    """The size of one pixel."""

    height: float
    width: float
    millimetres: bool = True  # otherwise only the ratio is known
    at_detector: bool = False  # a radiograph's: the anatomy is magnified


@dataclass(frozen=True)
class Placement:
    origin: Vector  # the centre of the top left pixel
    across: Vector  # unit vector along a row
    down: Vector

    @property
    def normal(self) -> np.ndarray:
        """Points mainly to the patient's left, posterior or head."""
        (a, b, c), (d, e, f) = self.across, self.down
        normal = np.array([b * f - c * e, c * d - a * f, a * e - b * d])
        return normal if normal[abs(normal).argmax()] > 0 else -normal

    @property
    def plane(self) -> str:
        return PLANES[int(abs(self.normal).argmax())]

    @property
    def depth(self) -> float:
        return float(self.normal @ self.origin)

    def edge_letters(self) -> tuple[str, str, str, str]:
        """For the left, top, right and bottom edges."""
        across, down = np.array(self.across), np.array(self.down)
        return _letters(-across), _letters(-down), _letters(across), _letters(down)


@dataclass(frozen=True)
class Gap:
    after: int  # the frame before it
    missing: int  # slices
    millimetres: float | None = None  # between the frames on either side


def find_gaps(depths: Sequence[float]) -> tuple[Gap, ...]:
    """Steps much longer than the slices around them. A change of slice thickness is no gap."""
    steps = np.diff(depths)
    if len(steps) < 2 or steps.min() <= 0:
        return ()
    gaps = []
    for index in np.flatnonzero(steps > _GAP * steps.min()):
        sides = [
            side for side in (steps[max(index - 3, 0) : index], steps[index + 1 : index + 4]) if len(side)
        ]
        usual = max([side.min() for side in sides if len(side) == 3] or [steps.min()])
        if steps[index] > _GAP * usual:
            gaps.append(Gap(int(index), round(steps[index] / usual) - 1, float(steps[index])))
    return tuple(gaps)


def _letters(direction: np.ndarray) -> str:
    axes = [axis for axis in np.argsort(-abs(direction)) if abs(direction[axis]) >= _OBLIQUE]
    return "".join(_LETTERS[axis][int(direction[axis] > 0)] for axis in axes)
