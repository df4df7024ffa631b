"""Builds one edition of the executable and this system's packages of it. Needs only Python."""

import argparse
import json
import os
import platform
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import linux
import macos
import windows
from edition import HERE, ROOT, Edition, run

# PyPI's PyTorch for Linux always needs CUDA, and its OpenCV for macOS holds FFmpeg's GPL encoders.
# On Linux, OpenBLAS trains as fast as MKL does, at a tenth of the size.
FROM_CONDA = {
    ("linux", "cpu"): ["pytorch=*=cpu_generic*", "torchvision", "libopenblas=*=*openmp*"],
    ("darwin", "cpu"): ["pytorch=*=cpu_generic*", "torchvision", "py-opencv=*=headless*", "ffmpeg=*=lgpl*"],
}
CONDA = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)


def prepare_environment(folder: Path, kind: str) -> Path:
    """Returns its Python. It is kept between builds, and marked only once it is whole."""
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    from_conda = FROM_CONDA.get((sys.platform, kind))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    from_pip = project["dependencies"] + project["optional-dependencies"]["package"]
    marker, base = folder / "medtl-build.json", [str(folder), from_conda]
    made = json.loads(marker.read_bytes()) if marker.exists() else {}
    if made.get("base") != base:
        shutil.rmtree(folder, ignore_errors=True)
        if not from_conda:
            run(sys.executable, "-m", "venv", folder)
        elif not CONDA:
            sys.exit(f"The {kind} edition needs micromamba, mamba or conda here. Install one of them.")
        else:
            channel = ("--override-channels", "--channel", "conda-forge")
            run(CONDA, "create", "--yes", "--prefix", folder, *channel, "python=3.11", "pip", *from_conda)
        if from_conda and sys.platform == "linux":
            # PyPI's builds keep their libraries private, so the desktop's own never load them by mistake.
            run(python, "-m", "pip", "install", "--force-reinstall", "--no-deps", "numpy", "pillow")
    if made != (wanted := {"base": base, "pip": from_pip}):
        run(python, "-m", "pip", "install", *from_pip)
        run(python, "-m", "pip", "uninstall", "--yes", "openvino-telemetry")  # importing OpenVINO runs it
        marker.write_text(json.dumps(wanted))
    return python


def main() -> None:
    parser = argparse.ArgumentParser(prog="start.py package", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "dist", metavar="FOLDER")
    parser.add_argument("--edition", choices=("cpu", "cuda"), help="default: cpu, wherever that can be built")
    parser.add_argument("--draft", action="store_true", help="compress lightly, and do not fetch AlexNet")
    parser.add_argument("--folder-only", action="store_true", help="make no archive or installer")
    options = parser.parse_args()
    if not options.edition and sys.platform == "linux" and not CONDA:
        print("The CPU edition needs micromamba, mamba or conda, so this builds the CUDA edition.")
        options.edition = "cuda"
    edition = Edition(options.edition or "cpu", options.folder.resolve(), options.draft)

    work = edition.output / "work"
    python = prepare_environment(work / f"{edition.kind}-environment", edition.kind)
    run(
        *(python, "-m", "PyInstaller", "--noconfirm", "--log-level", "WARN", HERE / "medtl.spec"),
        *("--distpath", edition.output, "--workpath", edition.work),
        *("--", edition.kind, *["draft"] * edition.draft),
        env=os.environ | {"MEDTL_HOME": str(work / "downloads"), "PYTHONNOUSERSITE": "1"},
    )
    system = {"Linux": linux, "Windows": windows, "Darwin": macos}[platform.system()]
    for made in [edition.program, *([] if options.folder_only else system.make_packages(edition))]:
        files = [made, *made.rglob("*")]
        print(f"{sum(file.lstat().st_size for file in files) / 1e6:6.0f} MB  {made}")
    print((edition.work / "left-out.txt").read_text(encoding="utf-8"), end="")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"The build stopped: {Path(error.cmd[0]).name} failed for the reason given above.")
