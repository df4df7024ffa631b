"""Runs the program as a stranger would: an ordinary user with no Python, no network and no right to write."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from edition import ROOT

PATIENCE_SECONDS = 900
_NOBODY = 65534
_KEPT = ("DISPLAY", "XAUTHORITY", "SYSTEMROOT", "OMP_NUM_THREADS")


class SmokeError(Exception):
    pass


def expect(condition: object, otherwise: str) -> None:
    if not condition:
        raise SmokeError(otherwise)


class Sandbox:
    def __init__(self, program: Path, folder: Path) -> None:
        self.folder, self.home = folder, folder / "home"
        self.medtl_home = self.home / "MedTL"
        self.frozen = not (program.parent.parent / "pyvenv.cfg").exists()
        self.installed = program.parent if self.frozen else program.parent.parent
        self.program, self._launcher = program, [str(program)]
        for name in ("home", "empty", "temporary"):
            (folder / name).mkdir()
        # Where there are no namespaces, downloads still fail: their proxy is a port that never listens.
        self._dead_end = socket.socket()
        self._dead_end.bind(("127.0.0.1", 0))
        self.environment = {name: os.environ[name] for name in _KEPT if name in os.environ} | {
            **dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), str(self.home)),
            **dict.fromkeys(("TMPDIR", "TEMP"), str(folder / "temporary")),
            "https_proxy": f"http://127.0.0.1:{self._dead_end.getsockname()[1]}",
            "MEDTL_HOME": str(self.medtl_home),
            "PATH": str(folder / "empty"),
            "LANG": "C.UTF-8",
        }
        self._as_root = os.name == "posix" and os.geteuid() == 0
        self.confined = sys.platform == "linux" and self._confine()

    def _confine(self) -> bool:
        tools = {name: shutil.which(name) or name for name in ("mount", "setpriv", "sh", "unshare")}
        place = self.folder / "Program files é" if self.frozen else self.installed
        place.mkdir(exist_ok=True)
        program = place / self.program.relative_to(self.installed)
        mounts = [["--bind", "-o", "ro", self.installed, place]]
        for hidden in (self.installed.parent / "work", ROOT):  # the build's environment, and the source
            if hidden.is_dir() and not any(path.is_relative_to(hidden) for path in (place, self.folder)):
                mounts.append(["--bind", self.folder / "empty", hidden])
        if self._as_root:
            enter, leave = (
                [],
                [tools["setpriv"], f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups"],
            )
        else:
            enter, leave = ["--map-root-user"], [tools["unshare"], f"--map-user={os.getuid()}"]
        lines = [shlex.join(map(str, [tools["mount"], *mount])) for mount in mounts]
        script = " && ".join([*lines, f'exec {shlex.join(leave)} "$@"'])
        prefix = [tools["unshare"], *enter, "--net", "--mount", tools["sh"], "-c", script, "sh"]
        if not shutil.which("unshare") or subprocess.call([*prefix, "true"], stderr=subprocess.DEVNULL):
            return False
        self._launcher = [*prefix, str(program)]
        return True

    def hand_over(self) -> None:
        """Make what was prepared in the folder the user's own."""
        if self.confined and self._as_root:
            for path in [self.folder, *self.folder.rglob("*")]:
                os.chown(path, _NOBODY, _NOBODY)

    def command(self, *arguments: object) -> list[str]:
        return [*self._launcher, *map(str, arguments)]

    def outside_environment(self) -> dict[str, str]:
        """For what runs beside the sandbox, and must leave its user's folder alone."""
        return self.environment | dict.fromkeys(("HOME", "MEDTL_HOME"), str(self.folder / "outside"))

    def attempt(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            self.command(*arguments),
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=PATIENCE_SECONDS,
        )

    def run(self, *arguments: object) -> str:
        done = self.attempt(*arguments)
        quiet = not re.search(r"Traceback|\wWarning: ", done.stderr)  # Python's warnings, not MedTL's own
        expect(done.returncode == 0 and quiet, f"medtl {arguments[0]} gave {done.returncode}:\n{done.stderr}")
        return done.stdout

    def installed_files(self) -> dict[Path, int]:
        files = (path for path in self.installed.rglob("*") if "__pycache__" not in path.parts)
        return {path: path.lstat().st_mtime_ns for path in files if not path.is_dir()}
