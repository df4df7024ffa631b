"""Where MedTL finds its own files and keeps the user's."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
_PACKAGED = _PACKAGE / "_resources"


def resource(*parts: str) -> Path:
    """A shipped file: inside the package in a wheel or executable, beside it in a checkout."""
    return (_PACKAGED if _PACKAGED.is_dir() else _PACKAGE.parent / "resources").joinpath(*parts)


def manual(*parts: str) -> Path:
    """A page or picture of the manual, which a checkout keeps apart from the resources."""
    return (_PACKAGED if _PACKAGED.is_dir() else _PACKAGE.parent).joinpath("docs", *parts)


def user_path(*parts: str) -> Path:
    """A place in the user's MedTL folder, which MEDTL_HOME moves. Nothing is created."""
    import platformdirs  # start.py imports this module before anything is installed

    return Path(os.environ.get("MEDTL_HOME") or platformdirs.user_data_dir("MedTL", False)).joinpath(*parts)
