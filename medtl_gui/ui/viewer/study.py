"""What was opened, and the jobs that open it. Imported off the GUI thread, with the libraries behind it."""

from dataclasses import dataclass, replace
from pathlib import Path

from medtl_gui.base.progress import Progress
from medtl_gui.imaging.catalogue import Catalogue, Series, read_catalogue
from medtl_gui.imaging.scan import BadFile, Scan
from medtl_gui.imaging.volume import Reformat, Volume
from medtl_gui.ui.viewer.rendering import Frames


@dataclass(frozen=True)
class Study:
    catalogue: Catalogue
    series: Series
    scan: Scan  # the series as stored
    frames: Frames  # the series in the plane on show
    first: int  # the frame to start on
    volume: Volume | None = None


def open_study(paths: list[Path], frame: int | None, progress: Progress) -> Study:
    """Opens on the largest series that can be read."""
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


def open_series(catalogue: Catalogue, series: Series, progress: Progress) -> Study:
    scan = series.open(progress)
    frames = Frames(scan)
    if scan.frame_count == 1:
        frames[0]  # with nothing else to show, a damaged picture is a failure to open
    return Study(catalogue, series, scan, frames, scan.frame_count // 2)


def turn_to(study: Study, plane: str, progress: Progress) -> Study:
    scan, volume = study.scan, study.volume
    if plane != scan.plane:
        volume = volume or scan.volume(progress)
        scan = Reformat(scan, volume, plane)
    return replace(study, frames=Frames(scan), first=scan.frame_count // 2, volume=volume)
