"""The runs that this user has made or opened. Each has a file of its own, so writers never collide."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import read_json, write_json
from medtl_gui.base.paths import user_path
from medtl_gui.experiments.result_format import read_results_json

_FORMAT = 1
_LIST = "known-runs"


@dataclass(frozen=True)
class KnownRun:
    folder: Path
    finished: datetime
    kind: str
    recipe_name: str
    synthetic: bool


def remember_run(folder: Path) -> None:
    """The list is a convenience: where the user's folder cannot be written, the run still succeeds."""
    with suppress(MedTLError, OSError, UnicodeError):
        write_json(entry_of(folder), {"format": _FORMAT, "folder": str(folder.resolve())})


def forget_run(folder: Path) -> None:
    """Takes it off the list. The run itself is untouched."""
    entry_of(folder).unlink(missing_ok=True)


def known_runs() -> list[KnownRun]:
    """Newest first. A run that cannot be read now, as on an unplugged drive, is listed again once it can."""
    runs = []
    for entry in user_path(_LIST).glob("[!.]*.json"):
        try:
            folder = Path(read_json(entry)["folder"])
            content = read_results_json(folder)
            finished = datetime.fromisoformat(content["finished"]).astimezone()
            kind, name = str(content["kind"]), str(content["recipe"]["name"])
            runs.append(KnownRun(folder, finished, kind, name, bool(content["synthetic"])))
        except (MedTLError, OSError, KeyError, TypeError, ValueError, OverflowError):
            continue
    return sorted(runs, key=lambda run: (run.finished, run.folder), reverse=True)


def entry_of(folder: Path, listing: str = _LIST) -> Path:
    return user_path(listing, f"{hashlib.sha256(bytes(folder.resolve())).hexdigest()[:24]}.json")
