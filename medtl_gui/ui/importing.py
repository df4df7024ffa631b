"""Keeps the window moving while a job imports a large library."""

import builtins
import ctypes
import gc
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

_MANY_MODULES = 20
_TORCH_LIBRARIES = (("libtorch_global_deps.so", ctypes.RTLD_GLOBAL), ("libtorch.so", ctypes.RTLD_LOCAL))
_RTLD_LAZY = 1
_DLOPEN = (
    ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p, ctypes.c_int)(("dlopen", ctypes.CDLL(None)))
    if sys.platform == "linux"
    else None
)


@cache
def ease_imports() -> None:
    # PySide's hook reads the source of every module imported, in search of a feature that MedTL does not use.
    builtins.__import__ = getattr(builtins, "__orig_import__", builtins.__import__)
    known = 0

    def pass_over_imports(phase: str, collection: dict[str, int]) -> None:
        """A full collection stops every thread, for 0.2 s if it must look through all of torch."""
        nonlocal known
        if phase == "stop" and collection["generation"] and len(sys.modules) > known + _MANY_MODULES:
            known = len(sys.modules)
            gc.freeze()

    gc.callbacks.append(pass_over_imports)


def preload_torch() -> None:
    """Call in a job, before it imports torch. An import would hold Python's lock while these are linked."""
    if _DLOPEN and "torch" not in sys.modules and (spec := find_spec("torch")) and spec.origin:
        for name, scope in _TORCH_LIBRARIES:
            if not _DLOPEN(bytes(Path(spec.origin).with_name("lib") / name), _RTLD_LAZY | scope):
                return  # the import finds them in its own way
