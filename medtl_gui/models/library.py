"""The models on this computer: the user's own, and the starters that come with MedTL. Needs no torch."""

import filecmp
import itertools
import logging
import shutil
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import atomic_path
from medtl_gui.base.paths import resource, user_path
from medtl_gui.models.names import (
    LONGEST_NAME,
    SUFFIX,
    checked_name,
    file_name,
    model_name,
    name_key,
    tidy_name,
)

DAYS_KEPT = 30  # of a removed model
_STARTER = " (starter)"


@dataclass(frozen=True)
class InstalledModel:
    name: str
    path: Path
    starter: bool = False  # read-only


def installed_models() -> list[InstalledModel]:
    """The user's own, newest first, then the starters. A starter whose name is taken says what it is."""
    newest_first = sorted(_files(user_path("models")), key=lambda path: -path.stat().st_mtime)
    own = [InstalledModel(model_name(path), path) for path in newest_first]
    taken = {name_key(model.name) for model in own}
    return own + [
        InstalledModel(path.stem + (_STARTER if name_key(path.stem) in taken else ""), path, starter=True)
        for path in _files(resource("models"))
    ]


def find_model(name_or_path: str) -> Path:
    """A model file, a run folder's model, the user's model of that name, or the starter."""
    files = [path for path in (Path(name_or_path), Path(name_or_path, f"model{SUFFIX}")) if path.is_file()]
    installed, key = installed_models(), name_key(name_or_path)
    own = [model for model in installed if not model.starter and name_key(model.name) == key]
    own = [model for model in own if name_or_path in (model.name, model.path.stem)] or own
    starters = [model.path for model in installed if model.starter and key in _starter_keys(model.path)]
    if len(own) > 1 and not files:
        raise MedTLError(f"{name_or_path} could be {' or '.join(model.name for model in own)}: type one.")
    found = [*files, *(model.path for model in own), *starters]
    if not found:
        known = f" Installed: {', '.join(model.name for model in installed)}." if installed else ""
        raise MedTLError(f"{name_or_path} is neither a model file nor an installed model's name.{known}")
    if starters and found[0] != starters[0]:
        logging.getLogger(__name__).warning(
            'Using your own model, %s. For the one that comes with MedTL, type "%s".',
            found[0],
            starters[0].stem + _STARTER,
        )
    return found[0]


def install_model(source: Path) -> Path:
    """Add a copy of a model that is known to be sound, under its own name or the nearest free one."""
    target = _free_place(model_name(source))
    _copy(source, target)
    return target


def same_model(source: Path) -> InstalledModel | None:
    """The installed model with the same contents, whatever its name."""
    size = source.stat().st_size
    alike = (model for model in installed_models() if model.path.stat().st_size == size)
    return next((model for model in alike if filecmp.cmp(model.path, source, shallow=False)), None)


def export_model(source: Path, target: Path) -> None:
    if target.resolve().parent in (user_path("models").resolve(), resource("models").resolve()):
        raise MedTLError(f"{target.parent} is the library itself. Choose another folder.")
    _copy(source, target)


def rename_model(path: Path, typed: str) -> Path:
    _require_own(path, "renamed")
    name = checked_name(typed)
    if name_key(name) in _taken(but=path):
        raise MedTLError(f"There is already a model called {name}. Choose another name.")
    return path.rename(path.with_name(file_name(name)))


def remove_model(path: Path) -> Path:
    """Set the file aside, and say where. Those set aside long ago are deleted."""
    _require_own(path, "removed")
    for old in removed_folder().glob(f"*/*{SUFFIX}"):
        with suppress(OSError):
            if time.time() - old.parent.stat().st_mtime > DAYS_KEPT * 86400:
                old.unlink()
                old.parent.rmdir()
    folder = removed_folder() / f"{time.strftime('%Y-%m-%d')}-{uuid.uuid4().hex[:8]}"
    folder.mkdir(parents=True)
    return path.rename(folder / path.name)


def restore_model(removed: Path, former: Path) -> Path:
    own = {name_key(model.name) for model in installed_models() if not model.starter}
    restored = removed.rename(_free_place(model_name(former)) if name_key(former.stem) in own else former)
    with suppress(OSError):
        removed.parent.rmdir()
    return restored


def removed_folder() -> Path:
    return user_path("models", "removed")


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob(f"[!.]*{SUFFIX}") if path.is_file())


def _starter_keys(path: Path) -> set[str]:
    return {name_key(path.stem), name_key(path.stem + _STARTER)}


def _taken(but: Path | None = None) -> set[str]:
    own = {name_key(model_name(path)) for path in _files(user_path("models")) if path != but}
    return own.union(*map(_starter_keys, _files(resource("models"))))


def _free_place(wanted: str) -> Path:
    name, taken = tidy_name(wanted) or "model", _taken()
    endings = (f"-{number}" if number > 1 else "" for number in itertools.count(1))
    names = (name[: LONGEST_NAME - len(ending)].strip() + ending for ending in endings)
    return user_path("models", file_name(next(name for name in names if name_key(name) not in taken)))


def _require_own(path: Path, treated: str) -> None:
    if path.parent != user_path("models"):
        raise MedTLError(f"{model_name(path)} is not one of your own models, so it cannot be {treated}.")


def _copy(source: Path, target: Path) -> None:
    with atomic_path(target) as scratch:
        shutil.copyfile(source, scratch)
