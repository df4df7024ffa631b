"""What was opened, and the jobs that open it. Imported off the GUI thread, with the libraries behind it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from medtl_gui.base.progress import Progress
from medtl_gui.imaging.catalogue import Catalogue, Series, is_dicomdir, read_catalogue
from medtl_gui.imaging.kinds import is_dicom
from medtl_gui.imaging.scan import BadFile, Frame, Scan, reading
from medtl_gui.imaging.volume import Reformat, Volume
from medtl_gui.ui.viewer.camera import Camera
from medtl_gui.ui.viewer.rendering import Frames


@dataclass(frozen=True)
class Study:
    catalogue: Catalogue
    series: Series
    scan: Scan  # the series as stored
    frames: Frames  # the series in the plane on show
    first: int  # the frame to start on
    volume: Volume | None = None
    point: np.ndarray | None = None  # in the patient: where the last change of plane was made


def open_study(paths: list[Path], frame: int | None, progress: Progress) -> Study:
    """Opens on the largest series that can be read, or on the one slice that was asked for."""
    if len(paths) == 1 and (study := _open_within_series(paths[0], progress)):
        return study
    catalogue = read_catalogue(paths, progress)
    while True:
        series = catalogue.largest
        try:
            study = open_series(catalogue, series, progress)
        except BadFile as error:
            catalogue.series.remove(series)
            catalogue.problems.append(error)
            if not catalogue.series:
                raise
        else:
            return (
                study
                if frame is None
                else replace(study, first=min(max(frame, 0), study.scan.frame_count - 1))
            )


def _open_within_series(path: Path, progress: Progress) -> Study | None:
    """None unless the path is one DICOM image with more of its series beside it."""
    if is_dicomdir(path) or not is_dicom(path):
        return None

    from medtl_gui.imaging.dicom.series import series_around

    with reading(path):
        files = series_around(path, progress)
    if len(files) == 1:
        return None
    catalogue = read_catalogue(files, progress)
    for series in catalogue.series:
        if series.path in (path, path.parent):
            study = open_series(catalogue, series, progress)
            for index in range(study.scan.frame_count):
                if study.scan.source(index)[0] == path:
                    return replace(study, first=index)
    return None


def open_series(catalogue: Catalogue, series: Series, progress: Progress) -> Study:
    scan = series.open(progress)
    frames = Frames(scan)
    if scan.frame_count == 1:
        frames[0]  # with nothing else to show, a damaged picture is a failure to open
    return Study(catalogue, series, scan, frames, scan.frame_count // 2)


def turn_to(study: Study, plane: str, point: np.ndarray | None, progress: Progress) -> Study:
    """On the slice through `point`, or else the middle one."""
    scan, volume = study.scan, study.volume
    if plane != scan.plane:
        volume = volume or scan.volume(progress)
        scan = Reformat(scan, volume, plane)
    first = scan.frame_count // 2 if point is None else scan.frame_through(point)
    return replace(study, frames=Frames(scan), first=first, volume=volume, point=point)


def point_of_interest(study: Study, frame: Frame | None, camera: Camera) -> np.ndarray | None:
    """On the slice on show: in the middle of the view if that was moved, else where the planes last met."""
    if not (frame and frame.placement and frame.spacing):
        return study.point
    place = frame.placement
    if study.point is not None and camera == Camera():
        return study.point + place.normal * (place.depth - place.normal @ study.point)
    rows, columns = frame.pixels.shape[:2]
    across = (camera.centre[0] * columns - 0.5) * frame.spacing.width
    down = (camera.centre[1] * rows - 0.5) * frame.spacing.height
    return np.array([1, across, down]) @ (place.origin, place.across, place.down)
