"""A model's network, traced from torch and run by OpenVINO. A model's file never holds a graph."""

import tempfile
import threading
import warnings
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from medtl_gui import __version__
from medtl_gui.base.errors import MedTLError
from medtl_gui.base.eviction import keep_within
from medtl_gui.base.files import atomic_path, remove_scratch_files
from medtl_gui.base.paths import user_path
from medtl_gui.learning.augmentation import as_batch
from medtl_gui.learning.inference import Readout
from medtl_gui.models.engine_rounding import imitating_bfloat16, with_rounded_weights
from medtl_gui.models.engine_runtime import ov
from medtl_gui.models.model import Model

MOST_BYTES = 1 << 30  # of all the graphs kept
_FILES = ("graph.xml", "graph.bin")
_TOLERANCE = 1e-3  # of a readout's largest value
_tracing = threading.Lock()


class Graph:
    """Any thread may read; `streams` pictures are worked on at once, each by one core."""

    def __init__(self, graph: ov.Model, precision: str, streams: int) -> None:
        settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if precision == "bfloat16" else "f32",
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
            "NUM_STREAMS": streams,
            "INFERENCE_NUM_THREADS": streams,
            "ENABLE_CPU_PINNING": False,  # the window and the decoder need turns too
        }
        if precision != "float32":
            graph = {"bfloat16": with_rounded_weights, "imitation": imitating_bfloat16}[precision](graph)
        self._compiled = ov.Core().compile_model(graph, "CPU", settings)
        self._own = threading.local()

    def read(self, pictures: np.ndarray) -> Readout:
        if not hasattr(self._own, "request"):
            self._own.request = self._compiled.create_infer_request()
        request = self._own.request
        given, found = request.get_input_tensor().data, [each.data for each in request.output_tensors]
        parts = [np.empty((len(pictures), *each.shape[1:]), np.float32) for each in found]
        for row, picture in enumerate(pictures):  # a batch is no quicker, as it outgrows the cache
            given[0] = picture
            request.start_async()
            request.wait()
            for part, values in zip(parts, found, strict=True):
                part[row] = values[0]
        return Readout(*parts)


def graph_of(model: Model) -> ov.Model:
    """Tracing takes a second or so, so the result is kept in the user's folder."""
    if not model.identity:
        return _traced(model)
    path = user_path("graphs", f"{model.identity}-{__version__}-{ov.__version__.partition('-')[0]}.zip")
    with _tracing:
        with suppress(OSError, EOFError, KeyError, zipfile.BadZipFile, zlib.error):
            with zipfile.ZipFile(path) as kept:  # whose checksums catch any damage
                graph = ov.Core().read_model(*map(kept.read, _FILES))
            path.touch()
            return graph
        graph = _traced(model)
        with suppress(MedTLError, OSError, RuntimeError):  # a full disk only costs the next start a second
            _keep(graph, path)
        return graph


def _keep(graph: ov.Model, path: Path) -> None:
    with atomic_path(path) as scratch, tempfile.TemporaryDirectory() as folder:
        ov.save_model(graph, Path(folder, _FILES[0]), compress_to_fp16=False)
        with zipfile.ZipFile(scratch, "w") as kept:
            for name in _FILES:
                kept.write(Path(folder, name), name)
    keep_within(path.parent.glob("*.zip"), MOST_BYTES)
    remove_scratch_files(path.parent, older_than=3600)


class _Reader(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.network, self._readout = model.network, model.readout

    def forward(self, pictures: Tensor) -> tuple[Tensor, ...]:
        return self._readout(as_batch(pictures))


def _traced(model: Model) -> ov.Model:
    from openvino.frontend import FrontEndManager
    from openvino.frontend.pytorch.ts_decoder import TorchScriptPythonDecoder

    side, reader = model.card.image_size, _Reader(model)
    example, probe = np.random.default_rng(0).integers(256, size=(2, 1, side, side, 3), dtype=np.uint8)
    inputs = (torch.from_numpy(example),)
    with (
        torch.no_grad(),
        warnings.catch_warnings(action="ignore"),
    ):  # of sizes becoming constants, as they may
        traced = torch.jit.trace(reader, inputs, check_trace=False).eval()
        frontend = FrontEndManager().load_by_framework("pytorch")
        decoder = TorchScriptPythonDecoder(
            traced, example_input=inputs
        )  # the frontend does not keep it alive
        graph = frontend.convert(frontend.load(decoder))
        expected = reader(torch.from_numpy(probe))
    graph.reshape(list(example.shape))
    folding = ov.passes.Manager()
    folding.register_pass(ov.passes.ConstantFolding())
    folding.run_passes(graph)
    for found, wanted in zip(vars(Graph(graph, "float32", 1).read(probe)).values(), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=_TOLERANCE * abs(wanted.numpy()).max(initial=1))
    return graph
