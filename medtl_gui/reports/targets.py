"""Checks on where an export goes, made before the work and not after it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from medtl_gui.base.errors import MedTLError


def kind_named(target: Path, kinds: Sequence[str]) -> str:
    kind = target.suffix.lower().removeprefix(".")
    if kind not in kinds:
        raise MedTLError(f"{target.name} must end in {' or '.join(f'.{each}' for each in kinds)}.")
    return kind


def check_target(target: Path, suffixes: Sequence[str], replace: bool = False) -> None:
    kind_named(target, [suffix.removeprefix(".") for suffix in suffixes])
    if target.is_dir():
        raise MedTLError(f"{target} is a folder: give the name of a file.")
    if target.exists() and not replace:
        raise MedTLError(f"{target} exists already. Choose another name, or add --replace.")


def spare_sources(target: Path, sources: Iterable[Path]) -> None:
    if target.exists() and any(source.exists() and target.samefile(source) for source in sources):
        raise MedTLError(f"{target} is the scan itself, and would be lost: choose another name.")
