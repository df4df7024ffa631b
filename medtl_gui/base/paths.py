"""Where MedTL finds its own files and keeps the user's."""

import os
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).resolve().parent.parent


def resource(*parts: str) -> Path:
    """A shipped file: inside the package in a wheel or executable, beside it in a checkout."""
    packaged = _PACKAGE / "_resources"
    return (packaged if packaged.is_dir() else _PACKAGE.parent / "resources").joinpath(*parts)


def user_path(*parts: str) -> Path:
    """A place in the user's MedTL folder, which MEDTL_HOME moves. Nothing is created."""
    return Path(os.environ.get("MEDTL_HOME") or platformdirs.user_data_dir("MedTL", False)).joinpath(*parts)
