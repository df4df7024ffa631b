"""What is being built, and where."""

import platform
import runpy
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
VERSION: str = runpy.run_path(str(ROOT / "medtl_gui" / "__init__.py"))["__version__"]


@dataclass(frozen=True)
class Edition:
    kind: str  # cpu or cuda
    output: Path
    draft: bool

    @property
    def program(self) -> Path:
        return self.output / "MedTL"

    @property
    def work(self) -> Path:
        return self.output / "work" / self.kind

    def package(self, ending: str) -> Path:
        system = platform.system().replace("Darwin", "macOS")
        return self.output / f"MedTL-{VERSION}-{self.kind}-{system}-{platform.machine()}{ending}"


def run(*command: object, **options: Any) -> None:
    subprocess.run([str(part) for part in command], check=True, **options)
