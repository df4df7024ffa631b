"""Writes that leave the old file or the new one, and the version stamp of every stored format."""

import itertools
import json
import os
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from medtl_gui.base.errors import MedTLError

MOST_JSON_BYTES = 256 << 20
_SCRATCH = ".partial-"


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """Yield a scratch path, with the target's suffix, that becomes the target on success."""
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f"{_SCRATCH}{uuid.uuid4().hex[:12]}{target.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        if error.filename is not None and error.filename != str(scratch):
            raise
        raise MedTLError(f"{target} could not be written: {error.strerror or error}.") from error
    finally:
        scratch.unlink(missing_ok=True)


def remove_scratch_files(folder: Path, older_than: float = 0) -> None:
    """Those that a killed process left. Give seconds where another process may be writing."""
    for path in folder.glob(f"{_SCRATCH}*"):
        with suppress(OSError):
            if not older_than or time.time() - path.stat().st_mtime > older_than:
                path.unlink()


def write_text(target: Path, text: str) -> None:
    with atomic_path(target) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(target: Path, content: Mapping[str, Any]) -> None:
    write_text(target, json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False))


def read_json(source: Path) -> dict[str, Any]:
    if source.stat().st_size > MOST_JSON_BYTES:
        raise MedTLError(f"{source} is too large to open: the limit is {MOST_JSON_BYTES >> 20} MB.")
    try:
        content = json.loads(source.read_bytes())
    except (ValueError, RecursionError) as error:
        raise MedTLError(f"{source} is damaged: it is not valid JSON.") from error
    if not isinstance(content, dict):
        raise MedTLError(f"{source} is damaged: it holds no JSON object.")
    return content


def check_format_version(source: Path, found: object, supported: int) -> None:
    if not isinstance(found, int) or found < 1:
        raise MedTLError(f"{source} has no valid format version, so it is damaged or not from MedTL.")
    if found > supported:
        raise MedTLError(f"{source} was written by a newer MedTL (format {found}). Update MedTL to open it.")


def unused_path(folder: Path, stem: str, suffix: str = "") -> Path:
    """`stem`, or else `stem-2`, `stem-3` and so on."""
    names = (f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in itertools.count(1))
    return next(folder / name for name in names if not (folder / name).exists())
