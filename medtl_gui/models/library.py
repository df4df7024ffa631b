"""The models installed on this computer. Needs no torch."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import atomic_path, unused_path
from medtl_gui.base.paths import user_path

SUFFIX = ".medtl"


@dataclass(frozen=True)
class InstalledModel:
    name: str
    path: Path


def model_name(path: Path) -> str:
    """A run's model goes by the run's name."""
    return path.absolute().parent.name if path.stem == "model" else path.stem


def installed_models() -> list[InstalledModel]:
    """Newest first."""
    paths = sorted(user_path("models").glob(f"[!.]*{SUFFIX}"), key=lambda path: -path.stat().st_mtime)
    return [InstalledModel(path.stem, path) for path in paths]


def install_model(source: Path) -> Path:
    target = unused_path(user_path("models"), model_name(source), SUFFIX)
    with atomic_path(target) as scratch:
        shutil.copyfile(source, scratch)
    return target


def find_model(name_or_path: str) -> Path:
    """A model file, a run folder's model, or an installed model."""
    for path in (Path(name_or_path), Path(name_or_path, f"model{SUFFIX}")):
        if path.is_file():
            return path
    installed = {model.name: model.path for model in installed_models()}
    if name_or_path not in installed:
        known = f" Installed: {', '.join(installed)}." if installed else ""
        raise MedTLError(f"{name_or_path} is neither a model file nor an installed model's name.{known}")
    return installed[name_or_path]
