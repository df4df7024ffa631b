"""Reads one frame's stored values, or an embedded video, without loading the rest of the file."""

import io
from bisect import bisect_right
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import parse_fragments
from pydicom.pixels import as_pixel_options, get_decoder

from medtl_gui.imaging.dicom.header import PixelElement
from medtl_gui.imaging.scan import BadFile

Span = tuple[int, int]  # offset in the file, and length
_ITEM_HEADER = 8


class PixelData:
    def __init__(self, path: Path, dataset: Dataset, element: PixelElement, frames: int) -> None:
        self._path, self._element, self._inflated = path, element, getattr(dataset, "buffer", None)
        self._options: dict[str, Any] = {"planar_configuration": 0, "pixel_representation": 0}
        self._options |= {key: value for key, value in as_pixel_options(dataset).items() if value is not None}
        self._options |= {
            "number_of_frames": frames,
            "pixel_keyword": element.keyword,
            "pixel_vr": element.vr,
        }
        self._options.pop("extended_offsets", None)
        self._spans: list[Span] = []
        syntax = dataset.file_meta.TransferSyntaxUID
        if syntax in uid.UncompressedTransferSyntaxes:
            self._decoder = get_decoder(syntax)
            return

        from medtl_gui.imaging.dicom import codecs

        if syntax not in codecs.COMPRESSIONS:
            raise BadFile(path, f"uses a compression that MedTL cannot read ({syntax.name}).")
        self._decoder = codecs.decoder_for(syntax)
        self._options["decoding_plugin"] = codecs.PLUGIN
        self._spans = fragments(path, element)

    def stored(self, index: int) -> np.ndarray:
        if not self.holds(index):
            raise BadFile(self._path, "is truncated: the file ends before its pixels do.")
        options = self._options
        with io.BytesIO(self._inflated.getvalue()) if self._inflated else self._path.open("rb") as file:
            if len(self._spans) == options["number_of_frames"]:
                # Spares pydicom a walk through every earlier frame.
                start, length = self._spans[index]
                options = options | {"extended_offsets": ([start - self._spans[0][0]], [length])}
                index = 0
            file.seek(self._element.offset)
            try:
                return self._decoder.as_array(file, index=index, **options)[0]
            except RuntimeError as error:
                raise ValueError(str(error).rpartition("imagecodecs: ")[2]) from error

    def holds(self, index: int) -> bool:
        """Whether the file reaches to the end of a frame."""
        options = self._options
        size = len(self._inflated.getvalue()) if self._inflated else self._path.stat().st_size
        if self._decoder.is_encapsulated:
            if len(self._spans) <= options["number_of_frames"]:
                return index < len(self._spans) and sum(self._spans[index]) <= size
            # Several fragments to a frame: short of the last frame, only decoding tells.
            return index < options["number_of_frames"] - 1 or sum(self._spans[-1]) <= size
        samples = (
            2 if options["photometric_interpretation"] == "YBR_FULL_422" else options["samples_per_pixel"]
        )
        bits = options["rows"] * options["columns"] * samples * options["bits_allocated"] * (index + 1)
        return bits <= 8 * min(self._element.length, size - self._element.offset)


def fragments(path: Path, element: PixelElement) -> list[Span]:
    """The pieces of compressed pixel data, as their headers state them."""
    with path.open("rb") as file:
        file.seek(element.offset)
        items = parse_fragments(file)[1][1:]  # the first is the table of offsets
        return [(item + _ITEM_HEADER, _length(file, item)) for item in items]


def _length(file: BinaryIO, item: int) -> int:
    file.seek(item + 4)
    return int.from_bytes(file.read(4), "little")


class JoinedFragments(io.RawIOBase):
    """The fragments as one seekable stream."""

    def __init__(self, path: Path, spans: list[Span]) -> None:
        self._spans = spans
        self._starts = [0, *accumulate(length for _, length in spans)]
        self._position = 0
        self._file = path.open("rb", buffering=0)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._starts[-1])[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        at = bisect_right(self._starts, self._position) - 1
        if at >= len(self._spans):
            return 0
        self._file.seek(self._spans[at][0] + self._position - self._starts[at])
        count = self._file.readinto(memoryview(buffer)[: self._starts[at + 1] - self._position]) or 0
        self._position += count
        return count

    def close(self) -> None:
        if hasattr(self, "_file"):
            self._file.close()
        super().close()
