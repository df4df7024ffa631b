"""What goes into the executable besides MedTL's code, and what stays out."""

import os
import re
import sys
from pathlib import Path

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.paths import resource
from medtl_gui.base.progress import Progress
from medtl_gui.experiments.recipe_files import BUILT_IN, load_recipe
from medtl_gui.learning.catalogue import BACKBONES
from medtl_gui.learning.download import fetch_weights, stored_weights

Entry = tuple[str, str, str]  # PyInstaller's: the name in the build, the source, the kind

# What libraries would pull in, but MedTL never uses. Readline is also GPL; Triton serves torch.compile.
UNUSED_MODULES = [
    *("IPython", "dask", "distributed", "gmpy2", "hf_xet", "huggingface_hub", "jpeg_ls", "pandas", "pytest"),
    *("readline", "tkinter", "triton", "setuptools", "pkg_resources"),
    *("openvino.tools", "openvino_telemetry", "PySide6.QtNetwork"),
]
# Libraries that nothing links to, so that PyInstaller cannot find them.
LOADED_BY_PATH = {
    "torchvision": ["_C*.so", "_C*.pyd"],
    "openvino": [
        "*_cpu_plugin.*",
        "*openvino_ir_frontend.*",
        "*openvino_pytorch_frontend.*",
        "*tbb*.so.*",
        "tbb*.dll",
    ],
}
# Qt is named part by part, because its wheel also holds modules that are GPL only.
_QT_LIBRARIES = {"Core", "DBus", "Gui", "OpenGL", "Svg", "WaylandClient", "Widgets", "XcbQpa"}
_QT_PLUGINS = re.compile(
    r"platforms/(lib)?q(xcb|wayland|offscreen|windows|cocoa)|styles/|(iconengines|imageformats)/.*(svg|jpeg)"
    r"|platforminputcontexts/.*(compose|ibus)|platformthemes/.*portal|wayland-decoration|.*xdg-shell"
)
_UNUSED_FILES = re.compile(
    r"PySide6/(Qt/)?translations/|torch/(include|share|test)/|torch/bin/(?!torch_shm_manager)"
    r"|matplotlib/mpl-data/sample_data/"
)
# The window needs these, and many desktops lack them. Qt's other libraries must be the desktop's own.
_SELDOM_INSTALLED = re.compile(r"libxcb-(cursor|icccm|image|keysyms|render-util|util)\.so")


def recipe_weights(draft: bool) -> tuple[list[Path], list[str]]:
    """The files, checked against their published checksums, and a sentence for each that is left out."""
    keys = {load_recipe(name, has_gpu=gpu).backbone for name in BUILT_IN for gpu in (False, True)}
    files, left_out = [], []
    for key in sorted(keys):
        try:
            if key == "alexnet" and draft and not stored_weights(key).is_file():
                raise MedTLError("a draft does not fetch them")
            files.append(fetch_weights(key, Progress()))
        except MedTLError as error:
            if key != "alexnet":
                sys.exit(str(error))
            left_out.append(
                f"{BACKBONES[key].title}'s weights are not in this build ({error.__cause__ or error}). "
                "The papers' recipes will try to download them, and otherwise ask for the file."
            )
    return files, left_out


def draw_icon(target: Path) -> Path:
    from PySide6.QtGui import QImage, QPainter
    from PySide6.QtSvg import QSvgRenderer

    image = QImage(512, 512, QImage.Format.Format_ARGB32)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(str(resource("icons", "medtl.svg"))).render(painter)
    image.save(str(target))
    return target


def is_used(entry: Entry) -> bool:
    name = Path(entry[0]).as_posix()
    if plugin := re.match(r"PySide6/(?:Qt/)?plugins/(.*)", name):
        return bool(_QT_PLUGINS.match(plugin[1]))
    if library := re.search(r"(?:^|/)(?:lib)?Qt6?([A-Z]\w+)(?:\.so|\.dll|\.framework|$)", name):
        return library[1] in _QT_LIBRARIES
    return not _UNUSED_FILES.match(name)


def with_own_libraries(binaries: list[Entry]) -> list[Entry]:
    """Where the environment and the system both have a library, Python was built for the environment's."""
    own = Path(sys.prefix, "lib")
    return [
        (name, str(own / name) if _is_systems(source) and (own / name).is_file() else source, kind)
        for name, source, kind in binaries
    ]


def _is_systems(source: str) -> bool:
    return bool(re.match(r"(/usr)?/lib(64|/[\w-]+-gnu)?/lib[^/]*$", source))


def without_desktop_libraries(binaries: list[Entry]) -> list[Entry]:
    """Leave out the Linux system's libraries that only Qt asks for: fonts, X11, D-Bus and the like."""
    from PyInstaller.depend.bindepend import get_imports

    qt = [source for name, source, _ in binaries if name.startswith("PySide6")]
    desktops = {name for source in qt for name, _ in get_imports(source)}
    return [
        (name, source, kind)
        for name, source, kind in binaries
        if not (_is_systems(source) and name in desktops) or _SELDOM_INSTALLED.match(name)
    ]


def each_library_once(binaries: list[Entry]) -> list[Entry]:
    """Conda gives a library several names. Copies would double PyTorch, and start a second OpenMP."""
    aliases = [(path.name, path.resolve()) for path in Path(sys.prefix, "lib").glob("*.so*")]
    kept: dict[Path, str] = {}
    entries = {name: (name, source, kind) for name, source, kind in binaries}
    libraries = [(name, Path(source).resolve()) for name, source, kind in binaries if kind == "BINARY"]
    for name, file in sorted(libraries, key=lambda library: "/" in library[0]):
        kept.setdefault(file, name)
    for name, file in libraries + aliases:
        if kept.get(file, name) != name:
            entries[name] = (name, os.path.relpath(kept[file], Path(name).parent), "SYMLINK")
    return list(entries.values())
