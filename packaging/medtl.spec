"""The one-folder executable: the window and the command line. Build it with `python3 start.py package`."""

from pathlib import Path

from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.utils.hooks import collect_dynamic_libs, collect_submodules

ROOT = Path(SPECPATH).parent  # noqa: F821 (PyInstaller defines it)

# What the libraries would pull in if it is installed, but MedTL never uses. Triton serves torch.compile.
UNUSED = [
    "IPython",
    "SimpleITK",
    "hypothesis",
    "mypy",
    "onnxruntime",
    "pandas",
    "pytest",
    "skimage",
    "tkinter",
    "triton",
]

analysis = Analysis(
    [str(ROOT / "medtl_gui" / "__main__.py")],
    pathex=[str(ROOT)],
    # torchvision loads its operators by path, under a name that PyInstaller's own hook does not know.
    binaries=collect_dynamic_libs("torchvision", search_patterns=["_C*.so", "_C*.pyd"]),
    datas=[(str(ROOT / "resources"), "medtl_gui/_resources")],
    # Commands, codecs and pydicom's decoders are all imported by name.
    hiddenimports=[
        module
        for package in ("medtl_gui", "imagecodecs", "pydicom.pixels")
        for module in collect_submodules(package)
    ],
    hooksconfig={"matplotlib": {"backends": ["Agg", "QtAgg", "pdf", "svg"]}},
    excludes=UNUSED,
)
program = EXE(PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, name="medtl")
COLLECT(program, analysis.binaries, analysis.datas, name="MedTL")
