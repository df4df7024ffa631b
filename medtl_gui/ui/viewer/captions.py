"""The words and measurements on and around the picture."""

import math

import numpy as np

from medtl_gui.base.errors import describe
from medtl_gui.imaging.geometry import Spacing
from medtl_gui.imaging.scan import BadFile, Frame
from medtl_gui.studies.wording import clock
from medtl_gui.ui.viewer.camera import Pair
from medtl_gui.ui.viewer.rendering import Shown

_SQUARE = Spacing(1, 1, millimetres=False)


def problem(error: Exception, hide_patient: bool) -> str:
    if not isinstance(error, BadFile):
        return describe(error)
    return f"{'A file' if hide_patient else error.path.name or error.path} {error.cause}"


def corners(shown: Shown, hide_patient: bool) -> tuple[list[str], list[str], list[str], list[str]]:
    """Lines for the top left, top right, bottom left and bottom right."""
    scan, index, frame = shown.request.frames.scan, shown.request.index, shown.frame
    details = scan.details
    who = list(details.patient or [scan.source(index)[0].name])
    where = [] if hide_patient else list(details.study)
    position = [" ".join(filter(None, (details.modality, details.series))), frame.view if frame else ""]
    if scan.frame_count > 1:
        position.append(f"Image {index + 1:,} / {scan.frame_count:,}")
    if frame and frame.seconds is not None:
        position.append(clock(frame.seconds))
    if frame and frame.placement and scan.plane:
        position.append(f"{scan.plane.capitalize()} {frame.placement.depth:.1f} mm")
    display = ["Lossy compression" if details.lossy else "", "Inverted" if shown.request.invert else ""]
    if shown.window:
        display.append(f"W {figure(shown.window.width)}  L {figure(shown.window.centre)}")
    lines = (["Patient details hidden"] if hide_patient else who, where, position, display)
    first, second, third, fourth = ([line for line in corner if line] for corner in lines)
    return first, second, third, fourth


def gap_beside(shown: Shown) -> str:
    for gap in shown.request.frames.scan.gaps:
        if shown.request.index in (gap.after, gap.after + 1):
            side = "after" if shown.request.index == gap.after else "before"
            return f"{gap.missing:,} {'slice' if gap.missing == 1 else 'slices'} missing {side} this one"
    return ""


def readout(frame: Frame, point: Pair) -> str:
    rows, columns = frame.pixels.shape[:2]
    column, row = math.floor(point[0] * columns), math.floor(point[1] * rows)
    if not (0 <= row < rows and 0 <= column < columns):
        return ""
    value = frame.pixels[row, column]
    reading = (
        "R {} G {} B {}".format(*value) if value.ndim else f"{figure(float(value))} {frame.unit}".strip()
    )
    return f"({column}, {row})  {reading}"


def extent(frame: Frame) -> Pair:
    """Width and height: in millimetres where known, else in pixel widths."""
    size = frame.spacing or _SQUARE
    unit = 1 if size.millimetres else size.width
    return frame.pixels.shape[1] * size.width / unit, frame.pixels.shape[0] * size.height / unit


def length(frame: Frame, start: Pair, end: Pair) -> str:
    width, height = extent(frame)
    across, down = (end[0] - start[0]) * width, (end[1] - start[1]) * height
    # A NIfTI volume from a tilted gantry has rows and columns that are not at a right angle.
    cosine = np.dot(frame.placement.across, frame.placement.down) if frame.placement else 0
    distance = math.sqrt(across**2 + down**2 + 2 * across * down * cosine)
    if frame.spacing and frame.spacing.millimetres:
        return f"{distance:.1f} mm{' at detector' if frame.spacing.at_detector else ''}"
    return f"{distance:.0f} px"


def scale_bar(frame: Frame, picture_width: float, room: float) -> tuple[float, str] | None:
    """The longest round length that fits, on screen and in words. None without a true size."""
    if not (frame.spacing and frame.spacing.millimetres):
        return None
    per_millimetre = picture_width / extent(frame)[0]
    power = 10.0 ** math.floor(math.log10(room / per_millimetre))
    millimetres = max(
        power * step for step in (1, 2, 5) if step == 1 or power * step * per_millimetre <= room
    )
    words = f"{millimetres / 10:g} cm" if millimetres >= 10 else f"{millimetres:g} mm"
    return millimetres * per_millimetre, words + (" at detector" if frame.spacing.at_detector else "")


def figure(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
