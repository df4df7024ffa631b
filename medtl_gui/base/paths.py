"""Where MedTL finds its own files and keeps the user's."""

import os
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).resolve().parent.parent


def resource(*parts: str) -> Path:
    """An icon, a recipe, a starter model or, in the executable only, a backbone's weights."""
    return _shipped("resources").joinpath(*parts)


def manual(*parts: str) -> Path:
    """A page or picture of the manual."""
    return _shipped("docs").joinpath(*parts)


def _shipped(folder: str) -> Path:
    """Inside the package in a wheel or executable, beside it in a checkout."""
    packaged = _PACKAGE / f"_{folder}"
    return packaged if packaged.is_dir() else _PACKAGE.parent / folder


def user_path(*parts: str) -> Path:
    """A place in the user's MedTL folder, which MEDTL_HOME moves. Nothing is created."""
    return Path(os.environ.get("MEDTL_HOME") or platformdirs.user_data_dir("MedTL", False)).joinpath(*parts)
