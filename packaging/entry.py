"""Where the executable starts: it undoes what freezing changes, then runs MedTL."""

import os
import sys

from medtl_gui.__main__ import main

for stream in ("stdout", "stderr"):  # Windows gives a program without a console neither
    if getattr(sys, stream) is None:
        setattr(sys, stream, open(os.devnull, "w", encoding="utf-8"))  # noqa: PTH123, SIM115

if sys.platform == "linux":
    # This process has read the path already. A PDF viewer or file manager that it opens must not
    # load MedTL's libraries, and another MedTL must set the path for itself.
    del os.environ["LD_LIBRARY_PATH"]
    if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", ""):
        os.environ["LD_LIBRARY_PATH"] = original
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"

# LLVM's OpenMP, which the CPU edition has, would spin for 200 ms on the cores that decoding needs.
os.environ.setdefault("KMP_BLOCKTIME", "1")

sys.exit(main())
