"""Installs MedTL into .venv beside this file, once, and runs it. Needs only Python 3.11 or newer.

python3 start.py [PATH...]           open the window
python3 start.py train ...           or any other medtl command
python3 start.py test [OPTION...]    run the tests; options go to pytest
python3 start.py lint                check style, types and imports
python3 start.py package [FOLDER]    build the executable and its packages (default: dist; see --help)
"""

from __future__ import annotations

import ctypes
import hashlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")

# What Qt's wheels expect of a Linux system, and the Debian or Ubuntu package that has it.
QT_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}
ARCH_PACKAGES = [
    "dbus",
    "fontconfig",
    "glib2",
    "libglvnd",
    "libxkbcommon-x11",
    "xcb-util-cursor",
    "xcb-util-keysyms",
    "xcb-util-wm",
]


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def succeeds(*command: object) -> bool:
    """Run a step of the set-up. Its output goes to stderr, which leaves stdout to MedTL's own."""
    return subprocess.call([str(part) for part in command], stdout=sys.stderr) == 0


def missing_qt_libraries() -> list[str]:
    missing = []
    for library in QT_LIBRARIES if sys.platform == "linux" else ():
        try:
            ctypes.CDLL(library)
        except OSError:
            missing.append(library)
    return missing


def system_commands(libraries: list[str]) -> list[list[str]]:
    """What installs the libraries here, as root; nothing for an unknown package manager."""
    if shutil.which("apt-get"):
        packages = [QT_LIBRARIES[library] for library in libraries]
        return [["apt-get", "update"], ["apt-get", "install", "-y", "--no-install-recommends", *packages]]
    for manager in ("dnf", "zypper"):
        if shutil.which(manager):
            return [[manager, "install", "-y", *(f"{library}()(64bit)" for library in libraries)]]
    if shutil.which("pacman"):
        return [["pacman", "-S", "--needed", "--noconfirm", *ARCH_PACKAGES]]
    return []


def install_qt_libraries() -> str:
    """Install them if that needs no password. Returns what is left for the user to do."""
    missing = missing_qt_libraries()
    if not missing:
        return ""
    commands = system_commands(missing)
    sudo = [] if os.geteuid() == 0 else ["sudo", "-n"]
    if commands and (not sudo or (shutil.which("sudo") and succeeds("sudo", "-n", "true"))):
        say("Installing the system libraries that the window needs.")
        for command in commands:
            succeeds(*sudo, "env", "DEBIAN_FRONTEND=noninteractive", *command)
        missing = missing_qt_libraries()
        if not missing:
            return ""
    if not commands:
        return f"The window needs these system libraries. Install them, then try again: {', '.join(missing)}."
    line = " && ".join(shlex.join([*sudo[:1], *command]) for command in commands)
    return f"The window needs some system libraries. Run this, then try again:\n\n    {line}\n"


def create_environment() -> None:
    """Marks the environment only once it is whole, so that an interrupted or moved one is made again."""
    marker = ENVIRONMENT / "medtl-folder"
    if PYTHON.exists() and marker.exists() and marker.read_bytes() == bytes(ROOT):
        return
    if not succeeds(sys.executable, "-m", "venv", *(["--clear"] if marker.exists() else []), ENVIRONMENT):
        version = f"{sys.version_info.major}.{sys.version_info.minor}"
        sys.exit(
            f"{ENVIRONMENT} could not be made. The folder must be writable, and Debian and Ubuntu need:\n\n"
            f"    sudo apt-get install python{version}-venv\n"
        )
    marker.write_bytes(bytes(ROOT))


def install_project(extra: str) -> None:
    """Runs pip again only when pyproject.toml has changed, so a later start needs no network."""
    create_environment()
    fingerprint = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamps = [ENVIRONMENT / f"medtl-installed-{name}" for name in ("app", extra) if name]
    if stamps[-1].exists() and stamps[-1].read_text() == fingerprint:
        return
    say("Installing MedTL and its libraries. The first time, this downloads up to 3 GB.")
    if not succeeds(PYTHON, "-m", "pip", "install", "--editable", f"{ROOT}[{extra}]" if extra else ROOT):
        sys.exit("The installation failed for the reason that pip gives above. Mend that, then try again.")
    for stamp in stamps:
        stamp.write_text(fingerprint)


def run(commands: list[list[object]], folder: Path | None) -> int:
    """Run every command, and give the first failure's status. Ctrl+C is theirs to handle."""
    signal.signal(signal.SIGINT, lambda *_: None)
    statuses = [subprocess.call([str(part) for part in command], cwd=folder) for command in commands]
    return next(filter(None, statuses), 0)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"MedTL needs Python 3.11 or newer, and this is {sys.version.split()[0]}.")
    first, rest = (arguments[0] if arguments else ""), arguments[1:]
    chores: dict[str, list[list[object]]] = {
        "test": [[PYTHON, "-m", "pytest", *rest]],
        "lint": [
            [PYTHON, "-m", "ruff", "check"],
            [PYTHON, "-m", "ruff", "format", "--check"],
            [PYTHON, "-m", "mypy"],
            [PROGRAMS / "lint-imports"],
        ],
    }
    from medtl_gui.cli.main import is_command  # it needs only the standard library

    # The command line must work on servers that have none of Qt's libraries.
    advice = "" if first == "lint" or is_command(arguments) else install_qt_libraries()
    if first in chores:
        install_project(first)
        status = run(chores[first], ROOT)  # the tests draw off screen, so may pass without some of them
        if advice:
            say(advice)
        return status
    if advice:
        sys.exit(advice)
    if first == "package":  # each edition has an environment of its own
        return run([[sys.executable, ROOT / "packaging" / "build.py", *rest]], None)
    install_project("")
    if os.name == "posix":
        os.execv(PROGRAMS / "medtl", ["medtl", *arguments])
    return run([[PROGRAMS / "medtl", *arguments]], None)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit("Stopped. The same command carries on with the installation.")
