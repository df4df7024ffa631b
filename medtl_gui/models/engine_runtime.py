"""OpenVINO without its telemetry. Import it from here and nowhere else."""

import sys

# Merely importing its converter reports to Google Analytics and stores an id. No other part of it does.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]

import openvino as ov  # noqa: E402
import openvino.passes  # noqa: E402, F401

__all__ = ["ov"]
