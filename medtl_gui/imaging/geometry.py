"""Where a frame lies in the patient. Vectors are DICOM's: millimetres to the left, posterior and head."""

import math
import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

Vector = tuple[float, float, float]
PLANES = ("sagittal", "coronal", "axial")  # by the patient's axis that each is normal to
_LETTERS = ("RL", "AP", "FH")
_OBLIQUE = 0.25  # a direction's lesser parts are named from here up
SAME_PLACE = 0.001  # millimetres
_ROUNDING = 0.03
_SAME_DIRECTION = 0.01
_EVEN, _RUN = 0.2, 3  # this many steps, each within this share of the next, are a slice spacing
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

    @classmethod
    def checked(cls, origin: Sequence[float], cosines: Sequence[float]) -> "Placement | None":
        """None unless the six cosines are two unit vectors at a right angle."""
        if len(origin) != 3 or len(cosines) != 6:
            return None
        across, down = vector(cosines[:3]), vector(cosines[3:])
        errors = math.hypot(*across) - 1, math.hypot(*down) - 1, sum(map(operator.mul, across, down))
        return cls(vector(origin), across, down) if max(map(abs, errors)) < _ROUNDING else None

    @cached_property
    def normal(self) -> np.ndarray:
        """The way that a series runs: into the screen, but always to the head for axial slices."""
        (a, b, c), (d, e, f) = self.across, self.down
        normal = np.array([b * f - c * e, c * d - a * f, a * e - b * d])
        return -normal if abs(normal).argmax() == 2 and normal[2] < 0 else normal

    @property
    def plane(self) -> str:
        return PLANES[int(abs(self.normal).argmax())]

    @cached_property
    def depth(self) -> float:
        return float(self.normal @ self.origin)

    def is_parallel(self, other: "Placement") -> bool:
        pairs = zip(self.across + self.down, other.across + other.down, strict=True)
        return all(abs(mine - theirs) < _SAME_DIRECTION for mine, theirs in pairs)

    def directions(self) -> tuple[str, str]:
        """The letters of the right and bottom edges."""
        return _letters(self.across), _letters(self.down)


@dataclass(frozen=True)
class Gap:
    after: int  # the frame before it
    missing: int  # slices
    millimetres: float | None = None  # between the frames on either side

    def __str__(self) -> str:
        slices = "1 slice is" if self.missing == 1 else f"{self.missing:,} slices are"
        apart = f", which lie {self.millimetres:.3g} mm apart" if self.millimetres else ""
        return f"{slices} missing between images {self.after + 1} and {self.after + 2}{apart}."


def vector(values: Iterable[float]) -> Vector:
    x, y, z = map(float, values)
    return x, y, z


def stacks(placements: Sequence[Placement]) -> bool:
    """Whether they are the slices of one volume, in order."""
    steps = np.diff([placement.depth for placement in placements])
    ordered = len(steps) > 0 and (steps.min() > SAME_PLACE or steps.max() < -SAME_PLACE)
    return bool(ordered) and all(map(placements[0].is_parallel, placements))


def find_gaps(depths: Sequence[float]) -> tuple[Gap, ...]:
    """Steps much longer than the runs of even steps on both sides. A change of slice thickness is no gap."""
    steps = abs(np.diff(depths))
    runs = np.cumsum(abs(np.diff(steps, prepend=0)) > _EVEN * steps)
    settled = np.flatnonzero(np.bincount(runs)[runs] >= _RUN)
    gaps = []
    for index in np.flatnonzero(steps > _GAP * steps.min()):
        after = settled.searchsorted(index)
        usual = steps[settled[max(after - 1, 0) : after + 1]].max(initial=steps.min())
        if steps[index] > _GAP * usual:
            gaps.append(Gap(int(index), round(steps[index] / usual) - 1, float(steps[index])))
    return tuple(gaps)


def uneven_steps(depths: Sequence[float], gaps: Sequence[Gap]) -> tuple[str, ...]:
    """A warning, if one is due: a stretch that lacks every other slice looks just like thicker slices."""
    steps = np.delete(abs(np.diff(depths)), [gap.after for gap in gaps])
    if steps.max() <= _GAP * steps.min():
        return ()
    return (f"The slices are unevenly spaced: from {steps.min():.3g} to {steps.max():.3g} mm apart.",)


def opposite(letters: str) -> str:
    return letters.translate(str.maketrans("RLAPFH", "LRPAHF"))


def _letters(direction: Vector) -> str:
    axes = sorted(range(3), key=lambda axis: -abs(direction[axis]))
    return "".join(_LETTERS[axis][direction[axis] > 0] for axis in axes if abs(direction[axis]) >= _OBLIQUE)
