"""The one-folder executable: the window and the command line. build.py runs this in the edition's environment."""

import shutil
import sys
from pathlib import Path

from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules

sys.path[:0] = [SPECPATH, str(Path(SPECPATH).parent)]

import contents
import licences
import macos
import windows
from edition import HERE, ROOT, Edition
from torch.version import cuda

edition = Edition(sys.argv[1], Path(DISTPATH), draft="draft" in sys.argv)
if bool(cuda) != (edition.kind == "cuda"):
    sys.exit(f"The PyTorch in {sys.prefix} is not a {edition.kind} build. See docs/install.md.")
weights, left_out = contents.recipe_weights(edition.draft)
if not any(ROOT.glob("resources/models/*.medtl")):
    left_out.append("There are no starter models in resources/models.")
(edition.work / "left-out.txt").write_text("".join(f"{line}\n" for line in left_out), encoding="utf-8")

analysis = Analysis(
    [str(HERE / "entry.py")],
    pathex=[str(ROOT)],
    binaries=[
        binary
        for package, patterns in contents.LOADED_BY_PATH.items()
        for binary in collect_dynamic_libs(package, search_patterns=patterns)
    ],
    datas=[
        (str(ROOT / "resources"), "medtl_gui/_resources"),
        (str(ROOT / "docs"), "medtl_gui/_resources/docs"),
        *((str(file), "medtl_gui/_resources/weights") for file in weights),
        *collect_data_files("highdicom"),
    ],
    # Commands, codecs and pydicom's decoders are all imported by name.
    hiddenimports=[
        module
        for package in ("medtl_gui", "imagecodecs", "pydicom.pixels")
        for module in collect_submodules(package)
    ],
    hooksconfig={"matplotlib": {"backends": ["Agg", "QtAgg", "pdf", "svg"]}},
    excludes=contents.UNUSED_MODULES,
)
# One start-up hook makes matplotlib list the fonts anew at every start. The other loads Qt for every
# command, although on Linux Qt finds its plugins unaided and a server may lack its libraries.
needless = {"pyi_rth_mplconfig", *["pyi_rth_pyside6"] * (sys.platform == "linux")}
scripts = [script for script in analysis.scripts if script[0] not in needless]
binaries = analysis.binaries
if sys.platform == "linux":
    binaries = contents.without_desktop_libraries(contents.with_own_libraries(binaries))
    binaries = contents.each_library_once(binaries)
files = list(filter(contents.is_used, [*binaries, *analysis.datas]))

icon = contents.draw_icon(edition.work / "medtl.png")
notices = licences.write_licences(
    [source for _, source, _ in [*scripts, *analysis.pure, *files]], edition.work / "Third-party licences.txt"
)
options = {"exclude_binaries": True, "upx": False, "icon": None if sys.platform == "linux" else str(icon)}
modules = PYZ(analysis.pure)
if sys.platform == "win32":  # where a program either has a console or cannot write to one
    options["version"] = windows.version_resource()
    programs = [
        EXE(modules, scripts, name="medtl", **options),
        EXE(modules, scripts, name=windows.WINDOW, console=False, **options),
    ]
else:
    programs = [EXE(modules, scripts, name="medtl", console=sys.platform == "linux", **options)]
folder = COLLECT(*programs, files, name=edition.program.name, upx=False)
for file in (icon, notices):
    shutil.copy(file, edition.program)
if sys.platform == "darwin":
    BUNDLE(folder, [(notices.name, str(notices), "DATA")], icon=str(icon), **macos.APPLICATION)
