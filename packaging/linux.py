"""The archive and the Debian package."""

import os
import platform
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from edition import HERE, ROOT, VERSION, Edition, run

_CONTROL = """\
Package: medtl{suffix}
Version: {version}
Architecture: {architecture}
Maintainer: The MedTL developers <medtl@invalid>
Installed-Size: {kibibytes}
Depends: {depends}
Recommends: fonts-dejavu-core, shared-mime-info, xdg-utils
Conflicts: medtl{other}
Replaces: medtl{other}
Section: science
Priority: optional
Description: read medical images beside a model's prediction ({kind} edition)
 MedTL shows a scan original, enhanced and with a model's prediction overlaid,
 and retrains the model from a wizard. It is for research use only.
"""


def make_packages(edition: Edition) -> Iterator[Path]:
    archive = edition.package(".tar.gz")
    with tarfile.open(archive, "w:gz", compresslevel=1 if edition.draft else 6) as tar:
        tar.add(edition.program, edition.program.name, filter=_for_anyone)
    yield archive
    if shutil.which("dpkg-deb"):
        yield make_deb(edition)
    else:
        print("There is no .deb, because that is built on Debian or Ubuntu.")


def _for_anyone(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(uid=0, gid=0, uname="root", gname="root", mode=_mode(member.mode), deep=False)


def _mode(mode: int) -> int:
    return 0o755 if mode & 0o100 else 0o644


def make_deb(edition: Edition) -> Path:
    deb = edition.package(".deb")
    with tempfile.TemporaryDirectory(dir=edition.output) as scratch:
        root = Path(scratch)
        shutil.copytree(edition.program, root / "opt/medtl", symlinks=True, copy_function=os.link)
        suffix, other = ("-cuda", "") if edition.kind == "cuda" else ("", "-cuda")
        for name, source in {
            "applications/medtl.desktop": HERE / "medtl.desktop",
            "icons/hicolor/scalable/apps/medtl.svg": ROOT / "resources/icons/medtl.svg",
            "icons/hicolor/512x512/apps/medtl.png": edition.program / "medtl.png",
            f"doc/medtl{suffix}/copyright": edition.program / "Third-party licences.txt",
        }.items():
            (root / "usr/share" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, root / "usr/share" / name)
        (root / "usr/bin").mkdir()
        (root / "usr/bin/medtl").symlink_to("/opt/medtl/medtl")
        (root / "DEBIAN").mkdir()
        files = [file for file in [root, *root.rglob("*")] if not file.is_symlink()]
        for file in files:
            file.chmod(_mode(file.stat().st_mode))
        control = _CONTROL.format(
            suffix=suffix,
            other=other,
            kind=edition.kind.upper(),
            version=VERSION,
            architecture=_output("dpkg", "--print-architecture").strip(),
            kibibytes=sum(file.stat().st_size for file in files) // 1024,
            depends=", ".join(dependencies(edition.program)),
        )
        (root / "DEBIAN/control").write_text(control, encoding="utf-8")
        run("dpkg-deb", "--root-owner-group", "-Zzstd", f"-z{1 if edition.draft else 15}", "-b", root, deb)
    return deb


def dependencies(program: Path) -> list[str]:
    """The packages of every library that the build links to and does not hold."""
    libraries = [program / "medtl", *program.rglob("*.so"), *program.rglob("*.so.*")]
    linked = _output("objdump", "--private-headers", *(file for file in libraries if not file.is_symlink()))
    needed = set(re.findall(r"NEEDED +(\S+)", linked)) - {file.name for file in libraries}
    installed = dict(re.findall(r"(\S+) \(.*\) => (\S+)", _output("/sbin/ldconfig", "--print-cache"))[::-1])
    packages = {debian_package(Path(installed[name])) for name in needed if name in installed}
    if absent := sorted(needed - installed.keys()):
        print(f"The .deb does not ask for these, which this system lacks: {', '.join(absent)}.")
    glibc = re.findall(r" GLIBC_2\.(\d+)", linked) or [platform.libc_ver()[1].partition(".")[2]]
    return [f"libc6 (>= 2.{max(map(int, glibc))})", *sorted(packages - {"", "libc6"})]


def debian_package(library: Path) -> str:
    """Empty where no package owns it. The search leaves out /usr, under which dpkg may not know it."""
    if not shutil.which("dpkg-query"):
        return ""
    return _output("dpkg-query", "--search", f"*{library.resolve()}".replace("*/usr", "*")).partition(":")[0]


def _output(*command: object) -> str:
    return subprocess.run([str(part) for part in command], capture_output=True, text=True).stdout
