"""Records a step's work as a CUDA graph, and replays it. Launching its many small kernels one by one from
Python takes longer than running them.
"""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

_REHEARSALS = 2  # plain runs, in which the libraries choose kernels and the optimiser makes its state
_MOST_QUEUED = 4  # steps: enough that the GPU never waits, few enough for a prompt cancel
_ONE_RECORDING = threading.Lock()


@dataclass(frozen=True)
class _Recording:
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    output: Tensor


class Replayer:
    """The work must be the same whenever its inputs have the same shapes, and must never read a value."""

    def __init__(self, device: str) -> None:
        self._stream = _side_stream(device)
        self._queued: deque[torch.cuda.Event] = deque()
        self._runs: dict[tuple, int] = {}
        self._recordings: dict[tuple, _Recording] = {}
        self._pool = torch.cuda.graph_pool_handle()

    def run(self, work: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        key = tuple(each.shape for each in inputs)
        self._runs[key] = self._runs.get(key, 0) + 1
        with torch.cuda.device(self._stream.device):
            if self._runs[key] <= _REHEARSALS:
                return self._rehearse(work, inputs)
            if key not in self._recordings:
                self._recordings[key] = self._record(work, inputs)
            recording = self._recordings[key]
            for target, source in zip(recording.inputs, inputs, strict=True):
                target.copy_(source)
            recording.graph.replay()
            self._queued.append(torch.cuda.current_stream().record_event())
            if len(self._queued) > _MOST_QUEUED:
                self._queued.popleft().synchronize()
            return recording.output.clone()

    def _rehearse(self, work: Callable[..., Tensor], inputs: tuple[Tensor, ...]) -> Tensor:
        torch.cuda.synchronize()
        try:
            with torch.cuda.stream(self._stream):
                return work(*inputs)
        finally:
            torch.cuda.synchronize()

    def _record(self, work: Callable[..., Tensor], inputs: tuple[Tensor, ...]) -> _Recording:
        graph, kept = torch.cuda.CUDAGraph(), [each.clone() for each in inputs]
        # thread_local: a checkpoint or a study scan may be using the GPU meanwhile.
        recorder = torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local")
        with _ONE_RECORDING, recorder:
            return _Recording(graph, kept, work(*kept))


@cache
def _side_stream(device: str) -> torch.cuda.Stream:
    """One for all runs, since cuBLAS keeps a workspace for every stream that it meets."""
    return torch.cuda.Stream(device)
