"""The runs that this user began and has not finished. Needs no torch, so the window can ask at its start."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import read_json, write_json
from medtl_gui.base.paths import user_path
from medtl_gui.experiments.result_format import CHECKPOINTS, CLAIM
from medtl_gui.experiments.result_list import entry_of
from medtl_gui.experiments.run_lock import locked

_FORMAT = 1
_LIST = "unfinished-runs"


@dataclass(frozen=True)
class UnfinishedRun:
    folder: Path
    data: Path
    final_fit: bool
    device: str = ""  # as it was asked for; the run's recipe holds the one that it became


def note_unfinished(run: UnfinishedRun) -> None:
    places = {"folder": str(run.folder.resolve()), "data": str(run.data.absolute())}
    with suppress(MedTLError, OSError, UnicodeError):  # the same command still resumes it
        write_json(entry_of(run.folder, _LIST), {"format": _FORMAT, **vars(run), **places})


def note_finished(folder: Path) -> None:
    with suppress(OSError):
        entry_of(folder, _LIST).unlink()


def unfinished_runs() -> list[UnfinishedRun]:
    """Newest first, without those that are training now or whose drive is away."""
    runs = {}
    for entry in user_path(_LIST).glob("[!.]*.json"):
        with suppress(MedTLError, OSError, KeyError, TypeError, ValueError):
            kept = read_json(entry)
            places = Path(kept["folder"]), Path(kept["data"])
            run = UnfinishedRun(*places, kept["final_fit"] is True, str(kept["device"]))
            if (run.folder / CLAIM).is_file():
                with locked(run.folder):
                    runs[run] = entry.stat().st_mtime
    return sorted(runs, key=runs.__getitem__, reverse=True)


def discard_run(folder: Path) -> None:
    """Deletes the work in progress. Results that are already there stay."""
    with locked(folder):
        shutil.rmtree(folder / CHECKPOINTS, ignore_errors=True)
        note_finished(folder)
