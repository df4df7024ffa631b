"""Gives a model's answers by the quickest means that this computer has."""

import threading
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from medtl_gui.base.log import log_error
from medtl_gui.imaging.scan import Frame
from medtl_gui.learning.augmentation import as_batch
from medtl_gui.learning.backbones import network_outline
from medtl_gui.learning.compute import Compute, choose_compute
from medtl_gui.learning.inference import Readout
from medtl_gui.models.answer import Answer
from medtl_gui.models.model import Model
from medtl_gui.models.quantisation import Margins, Read, cascade

MANY = 150  # pictures, which repay compiling a graph or waking a GPU
_MOST_STREAMS = 12  # one decoder feeds no more


def streams() -> int:
    """Batches that are best answered at once. Of many cores, one is left for the window and the decoder."""
    cores = torch.get_num_threads()
    return min(cores - (cores > 2), _MOST_STREAMS)


class Engine:
    """For any thread. `many` changes how soon a picture is answered, and never its answer.

    That is why a model which passed the check runs in bfloat16 even for a single picture.
    """

    def __init__(self, model: Model, many: bool = False) -> None:
        self.model, self.many = model, many
        self._torch = threading.Lock()  # it takes every core for one batch
        self._placed, self._compute = model, Compute()
        self._margins = Margins.of(model)
        self._rough: Read | None = None
        self._exact: Read = self._read_by_torch
        if not (many or self._margins):
            return
        best = choose_compute()
        try:
            if best.on_cpu:
                self._compile(rough=best.precision == "bfloat16" and self._margins is not None)
            elif many:
                self._place(Compute(best.device))
        except Exception as error:  # torch on the CPU can always answer
            log_error(error)

    @property
    def batch(self) -> int:
        return min(self._compute.reading_batch, self.model.card.most_at_once)

    def explain(self, frame: Frame, picture: np.ndarray | None = None) -> Answer:
        picture = self.model.picture(frame) if picture is None else picture
        with self._torch:
            exact = self.model.explain(frame, picture)
        if not (self._rough and self._margins):
            return exact
        (answer,) = cascade(self.model, picture[None], self._rough, lambda _: [exact], self._margins)
        return replace(answer, heat=exact.heat)

    def answer(self, pictures: Sequence[np.ndarray]) -> list[Answer]:
        parts = (pictures[start : start + self.batch] for start in range(0, len(pictures), self.batch))
        return [each for part in parts for each in self._answered(np.stack(np.broadcast_arrays(*part)))]

    def _answered(self, batch: np.ndarray) -> list[Answer]:
        def exact(pictures: np.ndarray) -> list[Answer]:
            return self.model.judge(pictures, self._exact(pictures))

        if not (self._rough and self._margins):
            return exact(batch)
        return cascade(self.model, batch, self._rough, lambda rows: exact(batch[rows]), self._margins)

    def _compile(self, rough: bool) -> None:
        if not (self.many or rough):
            return
        from medtl_gui.models.engine_graph import Graph, graph_of

        graph = graph_of(self.model)
        if self.many:
            self._exact = Graph(graph, "float32", streams()).read
        if rough:
            self._rough = Graph(graph, "bfloat16", streams() if self.many else 1).read

    def _place(self, compute: Compute) -> None:
        """A copy, as the viewer goes on using the model's own network."""
        network = network_outline(self.model.card.backbone, len(self.model.classes))
        network.load_state_dict(self.model.network.state_dict(), assign=True)
        self._placed, self._compute = replace(self.model, network=compute.place(network).eval()), compute

    def _read_by_torch(self, pictures: np.ndarray) -> Readout:
        with self._torch, torch.inference_mode():
            try:
                parts = self._placed.readout(as_batch(self._compute.upload(pictures)))
            except torch.OutOfMemoryError:  # a training may hold the GPU
                parts = self.model.readout(as_batch(pictures))
            return Readout.of(parts)
