"""Named arrays in one .npz file, which may come from a stranger."""

import zipfile
import zlib
from collections.abc import Mapping
from math import prod
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import atomic_path

MOST_BYTES = 4 << 30
_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, TypeError, SyntaxError, TokenError)


def write_arrays(target: Path, arrays: Mapping[str, Any]) -> None:
    with atomic_path(target) as scratch:
        np.savez(scratch, **arrays)


def read_arrays(source: Path) -> dict[str, np.ndarray]:
    """They take no more memory than the file takes of the disk."""
    room = source.stat().st_size
    if room > MOST_BYTES:
        raise MedTLError(f"{source} is too large to open: the limit is {MOST_BYTES >> 30} GB.")
    arrays = {}
    with source.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            for name in archive.namelist():
                with archive.open(name) as member:
                    np.lib.format.read_magic(member)
                    shape, _, kind = np.lib.format.read_array_header_1_0(member)
                    room -= prod(max(1, length) for length in shape) * max(1, kind.itemsize)
                    if room < 0 or kind.kind not in "biufU":
                        raise ValueError("no array that MedTL writes")
                    member.seek(0)
                    arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member, allow_pickle=False)
        except (*_FAULTS, RuntimeError, OSError) as error:  # a wrong offset fails as a seek
            raise MedTLError(f"{source} is damaged.") from error
    return arrays
