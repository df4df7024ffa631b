"""Proves a build or a pip installation by using it. Run it with a Python that has MedTL's libraries."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

sys.path.insert(1, str(Path(__file__).resolve().parent.parent))

import smoke_commands as commands
import smoke_window as window
from edition import ROOT
from medtl_gui.base.progress import Progress
from medtl_gui.experiments.recipe_files import BUILT_IN, load_recipe
from medtl_gui.learning.download import fetch_weights
from smoke_sandbox import Sandbox, SmokeError, expect

Check = Callable[[Sandbox], str] | str  # or why it cannot be made here


def prepare(box: Sandbox, shared: Path) -> None:
    commands.make_inputs(box.folder)
    if shared.is_dir():
        shutil.copytree(shared / "formats", box.folder / "formats")
        shutil.copy(shared / "weights" / "alexnet-conv.safetensors", box.folder)
    if not box.frozen:  # a pip installation downloads these at first use, which the sandbox forbids
        os.environ["MEDTL_HOME"] = str(box.medtl_home)
        for backbone in {load_recipe(name).backbone for name in BUILT_IN} - {"alexnet"}:
            fetch_weights(backbone, Progress())


def checks(box: Sandbox) -> dict[str, Check]:
    has_alexnet = any(box.folder.glob("alexnet*")) or any(box.installed.rglob("weights/alexnet.*"))
    listed: dict[str, Check] = {"version": commands.version}
    listed["formats"] = commands.formats if (box.folder / "formats").is_dir() else "no sample formats"
    for name in BUILT_IN:
        can = has_alexnet or load_recipe(name).backbone != "alexnet"
        listed[f"train {name}"] = partial(commands.training, recipe=name) if can else "no AlexNet weights"
    listed["AlexNet's file"] = commands.official_alexnet
    for name, scan in zip(commands.STARTERS, ("video.avi", "series"), strict=True):
        listed[f"predict {name}"] = partial(commands.same_as_source, model=name, scans=[scan])
    return listed | {
        "scan a video": commands.video_scan,
        "run PDF": commands.run_report,
        "DICOM export": commands.dicom_export,
        "worklist": commands.worklist,
        "window start": window.start_up,
        "window reads": window.reading if window.can_be_driven() else "needs Xvfb and xdotool",
        "window trains": window.practice if window.can_be_driven() else "needs Xvfb and xdotool",
    }


def passes(name: str, check: Check, box: Sandbox) -> bool:
    start = time.perf_counter()
    try:
        verdict, found = ("skipped", check) if isinstance(check, str) else ("ok", check(box))
    except (SmokeError, OSError, subprocess.TimeoutExpired) as error:
        verdict, found = "FAILED", str(error)
    print(f"{verdict:8}{name:27}{time.perf_counter() - start:4.0f} s  {found}", flush=True)
    return verdict != "FAILED"


def left_clean(box: Sandbox, before: dict[Path, int]) -> str:
    expect(box.installed_files() == before, "The program changed its own folder.")
    log = box.medtl_home / "logs" / "errors.log"
    expect(not log.exists(), log.exists() and log.read_text(encoding="utf-8"))
    return "the program's folder is unchanged, and no error was logged"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="a built folder such as dist/MedTL, or a medtl program")
    parser.add_argument("model", nargs="?", type=Path, help="a .medtl file to compare with the source too…")
    parser.add_argument("scans", nargs="*", type=Path, help="…on these scans")
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared", help="holds formats, weights")
    parser.add_argument("--only", nargs="+", metavar="WORD", help="only checks with such a word in the name")
    parser.add_argument("--keep", action="store_true", help="keep the outputs and screenshots of a pass too")
    options = parser.parse_args()
    given = options.program.resolve()
    if not (program := shutil.which("medtl", path=given) if given.is_dir() else shutil.which(given)):
        parser.error(f"{options.program} is neither the medtl program nor its folder")
    box = Sandbox(Path(program), Path(tempfile.mkdtemp(prefix="medtl-smoke-")))
    prepare(box, options.shared)
    listed = checks(box)
    if options.model:
        own = [
            _copied(path, box.folder / f"own-{n}") for n, path in enumerate([options.model, *options.scans])
        ]
        listed["predict your scans"] = partial(commands.same_as_source, model=own[0], scans=own[1:])
    if options.only:
        listed = {name: check for name, check in listed.items() if any(word in name for word in options.only)}
    listed["left clean"] = partial(left_clean, before=box.installed_files())
    box.hand_over()
    print(
        "As an ordinary user with no network, no Python on the PATH, and the program's folder read-only."
        if box.confined
        else "With no Python on the PATH and downloads blocked. This system allows no namespaces to do more."
    )
    with ExitStack() as stack:
        if window.can_be_driven():
            box.environment["DISPLAY"] = stack.enter_context(window.virtual_screen())
        passed = all([passes(name, check, box) for name, check in listed.items()])  # noqa: C419
    if passed and not options.keep:
        for path in box.folder.rglob("*"):
            path.chmod(0o700)  # the samples were copied read-only
        shutil.rmtree(box.folder)
    else:
        print(f"The outputs and screenshots are in {box.folder}.")
    return int(not passed)


def _copied(path: Path, folder: Path) -> Path:
    folder.mkdir()
    return (shutil.copytree if path.is_dir() else shutil.copyfile)(path, folder / path.resolve().name)


if __name__ == "__main__":
    sys.exit(main())
