import importlib
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from medtl_gui.base.errors import MedTLError


@pytest.fixture
def script(monkeypatch):
    """Imports a module of packaging/, which is a folder of scripts."""
    monkeypatch.syspath_prepend(Path(__file__).resolve().parents[1] / "packaging")
    return importlib.import_module


@pytest.fixture
def edition(script, tmp_path):
    """A built folder whose program is a small one of the system's."""
    if sys.platform != "linux":
        pytest.skip("the stand-in program is Linux's")
    edition = script("edition").Edition("cpu", tmp_path, draft=True)
    (edition.program / "_internal").mkdir(parents=True, mode=0o700)
    shutil.copy(shutil.which("bash"), edition.program / "medtl")
    for name in ("medtl.png", "Third-party licences.txt", "_internal/private"):
        (edition.program / name).touch(0o600)
    return edition


def needs(*tools):
    return pytest.mark.skipif(not all(map(shutil.which, tools)), reason=f"needs {', '.join(tools)}")


@pytest.mark.parametrize(
    ("licence", "refused"),
    [
        ("GPL-3.0-only", True),
        ("AGPL-3.0-or-later", True),
        ("MIT AND GPL-2.0-or-later", True),
        ("GNU General Public License v3 (GPLv3)", True),
        ("GPL-3.0-only WITH GCC-exception-3.1", False),
        ("LGPL-3.0-only OR GPL-2.0-only OR GPL-3.0-only", False),
        ("GPL-2.0-only OR FTL", False),
        ("BSD-3-Clause", False),
    ],
)
def test_only_the_gpl_is_refused(script, licence, refused):
    assert script("licences").is_gpl_only(licence) == refused


def test_bundled_files_bring_their_licences(script, tmp_path):
    import pydicom

    text = script("licences").write_licences([pydicom.__file__], tmp_path / "out.txt").read_text("utf-8")
    assert f"pydicom {pydicom.__version__}: MIT" in text
    assert "Darcy Mason" in text
    assert "nibabel" not in text


def test_a_gpl_ffmpeg_stops_the_build(script, tmp_path):
    (library := tmp_path / "libavcodec.dylib").write_bytes(b"\0libavcodec license: GPL version 2 or later\0")
    with pytest.raises(SystemExit, match=r"GPL code.*libavcodec"):
        script("licences").write_licences([str(library)], tmp_path / "out.txt")


@pytest.mark.parametrize(
    ("name", "used"),
    [
        ("PySide6/Qt/lib/libQt6Widgets.so.6", True),
        ("PySide6/Qt6Svg.dll", True),
        ("PySide6/QtCore.abi3.so", True),
        ("PySide6/Qt/plugins/platforms/libqxcb.so", True),
        ("PySide6/plugins/platforms/qwindows.dll", True),
        ("PySide6/Qt/lib/libQt6Lottie.so.6", False),
        ("PySide6/Qt/lib/QtVirtualKeyboard.framework/Versions/A/QtVirtualKeyboard", False),
        ("PySide6/Qt/plugins/platforminputcontexts/libqtvirtualkeyboardplugin.so", False),
        ("torch/bin/torch_shm_manager", True),
    ],
)
def test_qts_gpl_modules_stay_out(script, name, used):
    assert script("contents").is_used((name, "", "BINARY")) == used


@pytest.mark.parametrize("draft", [False, True])
def test_only_alexnet_may_be_left_out(script, monkeypatch, draft):
    contents, asked, unreachable = script("contents"), [], {"alexnet"}

    def fetch(key, _progress):
        asked.append(key)
        if key in unreachable:
            raise MedTLError("No network.")
        return Path(key)

    monkeypatch.setattr(contents, "fetch_weights", fetch)
    files, (left_out,) = contents.recipe_weights(draft)
    assert "AlexNet's weights are not in this build" in left_out
    assert ("alexnet" in asked) != draft
    assert files and Path("alexnet") not in files
    unreachable.add(files[0].name)
    with pytest.raises(SystemExit, match="No network"):
        contents.recipe_weights(draft)


@needs("dpkg-deb", "objdump", "desktop-file-validate")
def test_the_linux_packages_work_for_every_user(script, edition, tmp_path):
    archive, deb = script("linux").make_packages(edition)
    with tarfile.open(archive) as tar:
        modes = {member.name: member.mode for member in tar}
    assert (modes["MedTL/medtl"], modes["MedTL/_internal/private"]) == (0o755, 0o644)
    depends = subprocess.check_output(["dpkg-deb", "--field", deb, "Depends"], text=True)
    assert depends.startswith("libc6 (>= 2.") and "libtinfo" in depends  # what bash links to
    subprocess.run(["dpkg-deb", "--extract", deb, tmp_path / "root"], check=True)
    assert (tmp_path / "root/usr/bin/medtl").readlink() == Path("/opt/medtl/medtl")
    assert (tmp_path / "root/opt/medtl/_internal").stat().st_mode & 0o777 == 0o755
    entry = tmp_path / "root/usr/share/applications/medtl.desktop"
    assert subprocess.check_output(["desktop-file-validate", entry]) == b""
    assert "MimeType=application/dicom;" in entry.read_text()


@needs("makensis")
def test_the_windows_installer_compiles_and_asks_for_no_administrator(script, edition):
    assert (
        b'requestedExecutionLevel level="asInvoker"' in script("windows").make_installer(edition).read_bytes()
    )
