"""What the benchmarks share. No heavy imports, as a process's peak memory starts from its parent's."""

import csv
import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from resource import struct_rusage

SHARED = Path(__file__).resolve().parents[2] / "shared"
SERIES = SHARED / "data" / "mr-series"
Result = TypeVar("Result")


@dataclass(frozen=True)
class Peer:
    name: str
    seconds: float
    target: float | None = None  # how many times as fast MedTL should be


@dataclass(frozen=True)
class Measured:
    what: str
    way: str  # "window", "command" or "Python"
    seconds: float
    peak_bytes: int | None = None
    stall: float | None = None
    limit: float | None = None  # of `seconds`
    peer: Peer | None = None
    estimate: float | None = None  # what the user was told that it would take


def sheet(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def in_new_process(function: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_bytes(usage: "struct_rusage") -> int:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def command(what: str, *arguments: object) -> Measured:
    """`medtl` from its start to its exit. The system keeps the exact peak, on Linux and macOS."""
    start = time.perf_counter()
    line = [sys.executable, "-m", "medtl_gui", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as child:
        said = child.stderr.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"medtl {arguments[0]} failed: {said.strip()}")
    return Measured(what, "command", time.perf_counter() - start, peak_bytes(usage))
