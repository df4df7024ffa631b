"""Brings batches of a cohort's pictures to the device."""

import numpy as np
import torch
from torch import Tensor

from medtl_gui.learning.compute import Compute
from medtl_gui.learning.rows import blocks

_RESIDENT_SHARE = 0.25  # of the GPU's free memory


class Feed:
    """The pictures in `rows` stay on a GPU as bytes where they fit, and are streamed to it otherwise."""

    def __init__(self, pictures: np.ndarray, rows: np.ndarray, compute: Compute) -> None:
        self._pictures, self._compute, self._rows = pictures, compute, np.unique(rows)
        self._resident: Tensor | None = None
        each = pictures[0].size
        if (
            compute.on_cuda
            and len(rows) * each < _RESIDENT_SHARE * torch.cuda.mem_get_info(compute.device)[0]
        ):
            shape = (len(self._rows), *pictures.shape[1:])
            self._resident = torch.empty(shape, dtype=torch.uint8, device=compute.device)
            for block in blocks(len(self._rows), each, values=1 << 26):
                self._resident[block] = torch.from_numpy(pictures[self._rows[block]])

    def batch(self, rows: np.ndarray) -> Tensor:
        """uint8 (n, size, size, channels)."""
        if self._resident is None:
            return self._compute.upload(self._pictures[rows])
        return self._resident.index_select(0, self._compute.upload(np.searchsorted(self._rows, rows)))
