"""Where a study's scores are kept: in the user's folder, under names that tell nothing of the patient."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from medtl_gui import __version__
from medtl_gui.base.arrays import read_arrays, write_arrays
from medtl_gui.base.errors import MedTLError
from medtl_gui.base.eviction import keep_within
from medtl_gui.base.files import remove_scratch_files
from medtl_gui.base.paths import user_path
from medtl_gui.base.progress import Progress
from medtl_gui.imaging.scan import Scan
from medtl_gui.studies.scores import Scores

FORMAT = 1
MOST_BYTES = 1 << 30  # of all scores: about 600 capsule studies
_PIECE = 1 << 22


def study_key(scan: Scan, progress: Progress) -> str:
    """A hash of every byte of the scan's files, so a study may be moved or renamed, but not changed."""
    whole = hashlib.sha256(f"{scan.frame_count} {scan.cut}".encode())
    files = scan.files()
    for done, path in enumerate(files):
        own = hashlib.sha256()
        with suppress(OSError), path.open("rb", buffering=0) as file:  # its frame will say what is wrong
            while piece := file.read(_PIECE):
                progress.step("Recognising the study", done, len(files))
                own.update(piece)
        whole.update(own.digest())
    return whole.hexdigest()[:32]


def study_folder(study: str) -> Path:
    """Only its `scores-*` files are ever removed."""
    return user_path("studies", study)


def save_scores(scores: Scores) -> None:
    if not scores.model:  # it was never a file, so nothing tells it from another
        return
    description = {
        "format": FORMAT,
        "made_with": __version__,
        "classes": scores.classes,
        "causes": list(scores.causes.items()),
    }
    write_arrays(
        _path(scores.study, scores.model), {"description": json.dumps(description), **scores.arrays()}
    )


def load_scores(study: str, model: str, model_name: str = "") -> Scores | None:
    """None also for a damaged file or another release's, as scores can always be made again."""
    path = _path(study, model)
    with suppress(OSError, MedTLError, ValueError, KeyError, TypeError):
        arrays: dict[str, Any] = {"seconds": None, **read_arrays(path)}
        description = json.loads(str(arrays.pop("description")))
        if (description["format"], description["made_with"]) == (FORMAT, __version__):
            with suppress(OSError):
                path.touch()  # what is read is evicted last
            classes, causes = tuple(description["classes"]), dict(description["causes"])
            return Scores(study, model, model_name, classes, causes=causes, **arrays)
    return None


def tidy_scores(study: str) -> None:
    """Removes what a killed scan of this study left, and the oldest scores of any study that do not fit."""
    remove_scratch_files(study_folder(study), older_than=3600)
    keep_within(user_path("studies").glob("*/scores-*.npz"), MOST_BYTES)


def _path(study: str, model: str) -> Path:
    return study_folder(study) / f"scores-{model}.npz"
