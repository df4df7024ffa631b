"""The zip archive, and an installer that needs no administrator. Neither has been tried on Windows."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from edition import HERE, VERSION, Edition, run

WINDOW = "medtl-window"


def make_packages(edition: Edition) -> Iterator[Path]:
    yield Path(shutil.make_archive(str(edition.package("")), "zip", edition.output, edition.program.name))
    if edition.kind == "cuda":
        print("There is no installer, because the CUDA edition is over NSIS's limit of 2 GB.")
    elif not shutil.which("makensis"):
        print("There is no installer, because NSIS's makensis is not on the PATH.")
    else:
        yield make_installer(edition)


def make_installer(edition: Edition) -> Path:
    installer = edition.package("-setup.exe")
    defined = {
        "VERSION": VERSION,
        "WINDOW": f"{WINDOW}.exe",
        "PROGRAM": edition.program,
        "INSTALLER": installer,
        "COMPRESSOR": "zlib" if edition.draft else "lzma",
    }
    run("makensis", "-V2", "-WX", *(f"-D{key}={value}" for key, value in defined.items()), HERE / "medtl.nsi")
    return installer


def version_resource() -> object:
    """What Explorer shows under Properties."""
    from PyInstaller.utils.win32 import versioninfo as info

    numbers = (*map(int, VERSION.split(".")[:3]), 0)
    texts = {"ProductName": "MedTL", "FileDescription": "MedTL"}
    texts |= {"ProductVersion": VERSION, "FileVersion": VERSION}
    table = info.StringTable("040904B0", [info.StringStruct(*pair) for pair in texts.items()])
    language = info.VarFileInfo([info.VarStruct("Translation", [0x409, 1200])])
    return info.VSVersionInfo(info.FixedFileInfo(numbers, numbers), [info.StringFileInfo([table]), language])
