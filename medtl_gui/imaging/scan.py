"""The one interface through which viewing, training and prediction see an image file."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from medtl_gui.base.errors import Cancelled, MedTLError
from medtl_gui.base.progress import Progress
from medtl_gui.imaging.geometry import Gap, Placement, Spacing
from medtl_gui.imaging.windowing import Window

if TYPE_CHECKING:
    from medtl_gui.imaging.volume import Volume

MAX_FRAME_PIXELS = 100_000_000
MAX_FRAMES = 2_000_000
MAX_VOLUME_BYTES = 4 << 30  # whatever has to be held whole


class BadFile(MedTLError):
    """Keeps the path apart from the cause, because a path can hold a patient's name."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.cause = path, cause

    def __str__(self) -> str:
        return f"{self.path} {self.cause}"


@dataclass(frozen=True)
class Frame:
    pixels: np.ndarray  # grey: (rows, columns) modality values; colour: (rows, columns, 3) uint8 RGB
    inverted: bool = False  # the lowest value shows white
    windows: tuple[Window, ...] = ()  # as stored; the first is the default
    spacing: Spacing | None = None
    placement: Placement | None = None
    unit: str = ""
    seconds: float | None = None  # into a video
    directions: tuple[str, ...] = ()  # a radiograph's letters for its right and bottom edges
    view: str = ""  # laterality and projection, such as "L MLO"


@dataclass(frozen=True)
class Details:
    """What the corners of the viewer say. `patient` and `study` identify a person."""

    patient: tuple[str, ...] = ()
    study: tuple[str, ...] = ()
    modality: str = ""
    series: str = ""
    number: int = 0  # of the series
    lossy: bool = False


class Scan(ABC):
    """Frames read on demand, from any thread."""

    path: Path
    frame_count: int
    patient_id: str = ""
    series_id: str = ""
    is_video: bool = False
    frame_rate: float | None = None
    details: Details = Details()
    plane: str = ""  # "axial", "coronal" or "sagittal" where the frames form a volume
    cut: str = ""  # tells a reformat from the frames that its files store
    gaps: tuple[Gap, ...] = ()
    warnings: tuple[str, ...] = ()

    def frame(self, index: int) -> Frame:
        if not 0 <= index < self.frame_count:
            frames = "only frame 0" if self.frame_count == 1 else f"frames 0 to {self.frame_count - 1}"
            raise BadFile(self.path, f"has no frame {index}: it has {frames}.")
        with reading(self.source(index)[0]):
            return self._read(index)

    def source(self, index: int) -> tuple[Path, int]:
        """The file that holds a frame, and the frame's number when that file is opened alone."""
        return self.path, index

    def stored_frame(self, index: int) -> int:
        """A frame's number in the order in which its file stores them."""
        return self.source(index)[1]

    def files(self) -> list[Path]:
        """Every file that the frames come from, in their order."""
        return list(dict.fromkeys(self.source(index)[0] for index in range(self.frame_count)))

    def times(self) -> np.ndarray | None:
        """Each frame's seconds into a video."""
        return np.arange(self.frame_count) / self.frame_rate if self.is_video and self.frame_rate else None

    def own_reader(self) -> "AbstractContextManager[Scan]":
        """The same frames, for a long read that must not move the viewer's place in a video."""
        return nullcontext(self)

    def volume(self, progress: Progress) -> "Volume":
        raise BadFile(self.path, "holds frames that do not form a volume.")

    def frame_through(self, point: np.ndarray) -> int:
        """The slice nearest a point in the patient, where the frames form a volume."""
        raise BadFile(self.path, "holds frames that do not form a volume.")

    @abstractmethod
    def _read(self, index: int) -> Frame: ...

    def close(self) -> None:  # noqa: B027 (most scans hold no file open)
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def modality_values(stored: np.ndarray, slope: float = 1, intercept: float = 0) -> np.ndarray:
    """Finite, in the machine's byte order, and of 16 bits where those are enough; else float32."""
    if stored.dtype.kind in "ui" and stored.itemsize <= 2 and slope == 1:
        if intercept == 0 and stored.dtype != np.int8:
            return stored.astype(stored.dtype.newbyteorder("="), copy=False)
        low, high = int(stored.min()) + intercept, int(stored.max()) + intercept
        if intercept % 1 == 0 and min(low, intercept) >= -(2**15) and max(high, intercept) < 2**15:
            return stored.astype(np.int16) + np.int16(intercept)
    with np.errstate(over="ignore", invalid="ignore"):
        values = stored.astype(np.float32) * np.float32(slope) + np.float32(intercept)
    finite = np.isfinite(values)
    if not finite.all():  # masked maps hold NaN outside the mask
        values[~finite] = values[finite].min(initial=0)
    return values


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Decoders raise all manner of exceptions on bad files; each becomes a sentence naming the file."""
    try:
        yield
    except (MedTLError, Cancelled, MemoryError):
        raise
    except FileNotFoundError as error:
        raise BadFile(path, "is missing: it was moved or removed, or never existed.") from error
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise BadFile(path, f"could not be read: {error.strerror}.") from error
        cause = " ".join(str(error).replace(str(path), "").split()).rstrip(".")[:200] or type(error).__name__
        raise BadFile(path, f"is damaged or truncated ({cause}).") from error


def check_size(path: Path, rows: int, columns: int, frames: int = 1) -> None:
    """Refuse from the header's figures, before anything is allocated."""
    if min(rows, columns, frames) < 1:
        raise BadFile(path, "holds no image: its size is zero.")
    if rows * columns > MAX_FRAME_PIXELS:
        raise BadFile(
            path,
            f"is too large: {columns:,} × {rows:,} pixels is past the limit of "
            f"{MAX_FRAME_PIXELS:,} in a frame.",
        )
    if frames > MAX_FRAMES:
        raise BadFile(path, f"is too long: {frames:,} frames is past the limit of {MAX_FRAMES:,}.")


def check_volume_size(path: Path, size: int) -> None:
    if size > MAX_VOLUME_BYTES:
        raise BadFile(
            path,
            f"is too large: it needs {size / 2**30:,.1f} GB at once, past the limit of "
            f"{MAX_VOLUME_BYTES >> 30} GB.",
        )
