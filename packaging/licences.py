"""Traces every bundled file to its package, gathers the licences, and refuses any that is GPL only."""

import json
import os
import re
import sys
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from edition import HERE, ROOT

_LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice|third.?party", re.IGNORECASE)


@dataclass(frozen=True, order=True)
class Package:
    name: str
    version: str
    licence: str
    texts: tuple[Path, ...]


def is_gpl_only(licence: str) -> bool:
    """Of an SPDX expression or PyPI's classifiers. The LGPL and GCC's runtime exception are not."""
    gpl = r"(?<!L)GPL(?![\w.+-]* WITH)"
    return all(re.search(gpl, choice) for choice in licence.split(" OR "))


def write_licences(sources: Iterable[str], target: Path) -> Path:
    files = {Path(source) for source in sources if Path(source).is_absolute()}
    owners = _conda_owners() | _pip_owners()
    packages = sorted({package for file in files if (package := _owner(file, owners))})
    refused = [f"{each.name} ({each.licence})" for each in packages if is_gpl_only(each.licence)]
    refused += [file.name for file in files if _is_gpl_ffmpeg(file)]
    if refused:
        sys.exit(f"The build would hold GPL code, so it stopped: {', '.join(refused)}.")
    parts = [(HERE / "notice.txt").read_text(encoding="utf-8")]
    parts += [f"{each.name} {each.version}: {each.licence}" for each in packages]
    for each in packages:
        texts = {file.read_text(encoding="utf-8", errors="replace"): file.name for file in each.texts}
        for text, name in texts.items():
            parts += [f"\n{'=' * 100}\n{each.name} {each.version}: {name}\n{'=' * 100}\n", text]
    target.write_text("\n".join(parts), encoding="utf-8")
    return target


def _is_gpl_ffmpeg(file: Path) -> bool:
    return bool(re.search("avcodec|ffmpeg", file.name)) and b"libavcodec license: GPL" in file.read_bytes()


def _owner(file: Path, owners: dict[Path, Package]) -> Package | None:
    if package := owners.get(file.resolve()) or owners.get(Path(os.path.normpath(file))):
        return package
    if file.is_relative_to(ROOT) or not file.exists():
        return None
    standard = Path(sysconfig.get_path("stdlib"))
    if file.is_relative_to(standard) or file.name.startswith(("libpython", "python")):
        texts = [*standard.glob("LICENSE.txt"), *standard.parent.glob("LICENSE.txt")]
        return Package("Python", sys.version.split()[0], "Python-2.0", tuple(texts))
    return _system_owner(file) if sys.platform == "linux" and ".so" in file.suffixes else None


def _system_owner(file: Path) -> Package:
    from linux import debian_package

    name = debian_package(file) or file.name
    return Package(name, "", "the system's library", tuple(Path("/usr/share/doc", name).glob("copyright")))


def _pip_owners() -> dict[Path, Package]:
    owners = {}
    for each in metadata.distributions():
        if (each.read_text("INSTALLER") or "").strip() == "conda":
            continue
        files = [Path(os.path.normpath(str(file.locate()))) for file in each.files or ()]
        named = [file for file in files if _LICENCE_FILE.search(file.name) or file.parent.name == "licenses"]
        texts = tuple(file for file in named if file.suffix not in (".py", ".pyc") and file.is_file())
        classified = [
            classifier.rpartition(" :: ")[2]
            for classifier in each.metadata.get_all("Classifier", [])
            if classifier.startswith("License")
        ]
        stated = each.metadata.get("License-Expression") or " OR ".join(classified)
        licence = stated or each.metadata.get("License", "").strip().partition("\n")[0] or "see its text"
        if each.name.lower() == "pyinstaller":
            licence = "GPL-2.0-or-later WITH Bootloader-exception"
        elif each.name.lower() == "pyinstaller-hooks-contrib":
            licence = "Apache-2.0"  # of its run-time hooks, which are all that a build holds
        owners |= dict.fromkeys(files, Package(each.name, each.version, licence, texts))
    return owners


def _conda_owners() -> dict[Path, Package]:
    owners = {}
    for path in Path(sys.prefix, "conda-meta").glob("*.json"):
        record = json.loads(path.read_bytes())
        found = [*Path(record["extracted_package_dir"], "info", "licenses").rglob("*")]
        found += [Path(sys.prefix, file) for file in record["files"] if file.startswith("share/licenses/")]
        texts = tuple(sorted(filter(Path.is_file, found)))
        package = Package(record["name"], record["version"], record.get("license", ""), texts)
        owners |= {Path(sys.prefix, file): package for file in record["files"]}
    return owners
