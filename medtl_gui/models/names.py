"""A model's name is its file's. Any name that people type becomes one that every system allows."""

import re
import unicodedata
from pathlib import Path

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.paths import user_path
from medtl_gui.cohorts.names import tidy

SUFFIX = ".medtl"
LONGEST_NAME = 60  # characters: at four bytes each, still a file name

# What a file's name may not hold is written as its full-width twin, so "T1/T2" stays legible on disk.
_TO_FULL_WIDTH = 0xFEE0
_FROM_FULL_WIDTH = {code + _TO_FULL_WIDTH: code for code in range(0x21, 0x7F)}
_FORBIDDEN = re.compile(r'[<>:"/\\|?*]|^\.|^(?=(con|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|$)).', re.I)


def model_name(path: Path) -> str:
    """A run's model goes by the run's name."""
    folder = path.absolute().parent
    of_a_run = path.stem == "model" and folder != user_path("models").absolute()
    return (folder.name if of_a_run else path.stem).translate(_FROM_FULL_WIDTH)


def tidy_name(typed: str) -> str:
    name = "".join(letter for letter in tidy(typed) if unicodedata.category(letter) != "Cc")
    return (name[: -len(SUFFIX)] if name.lower().endswith(SUFFIX) else name).strip()


def checked_name(typed: str) -> str:
    name = tidy_name(typed)
    if not name:
        raise MedTLError("A model needs a name.")
    if len(name) > LONGEST_NAME:
        raise MedTLError(f"A model’s name can have {LONGEST_NAME} characters, and this one has {len(name)}.")
    return name


def file_name(name: str) -> str:
    return _FORBIDDEN.sub(lambda letter: chr(ord(letter[0]) + _TO_FULL_WIDTH), name) + SUFFIX


def name_key(name: str) -> str:
    """Names with one key are one name: some file systems ignore case, and accents have two spellings."""
    return unicodedata.normalize("NFKC", tidy_name(name)).casefold()
