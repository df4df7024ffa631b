"""Video with frame-exact seeking. Frame n is the nth that playing from the start would show.

OpenCV's seek by frame number assumes a constant rate and often misses. So each frame's timestamp is indexed,
a seek aims short, the timestamp tells where it landed, and the rest of the way is decoded.
"""

import io
import threading
from collections.abc import Callable
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from medtl_gui.base.progress import Progress
from medtl_gui.imaging.geometry import Spacing
from medtl_gui.imaging.scan import Frame, Scan, check_size

if TYPE_CHECKING:
    from collections.abc import Iterator

Stream = Callable[[], io.BufferedIOBase]  # a video embedded in another file
_NEAR = 48  # frames ahead that are cheaper to decode through than to seek to
_PROBE = 16  # frames decoded to check that the packets' timestamps are the frames'
_TOLERANCE = 0.3  # of the time to the next frame


class _Decoder:
    def __init__(self, path: Path, stream: Stream | None, packets_only: bool = False) -> None:
        options = [cv2.CAP_PROP_FORMAT, -1] if packets_only else []
        # Held here too: OpenCV crashes if its own reference to a stream is the last.
        self._stream = stream() if stream else None
        source = self._stream or str(path.absolute())
        self.capture = cv2.VideoCapture(source, cv2.CAP_FFMPEG, options)  # type: ignore[arg-type]
        if not self.capture.isOpened():
            self.close()
            path.stat()  # a file that has gone says so
            raise ValueError("its index is missing, or its kind of compression is unknown")

    @property
    def time(self) -> float:
        """Of the frame grabbed last, in milliseconds."""
        return self.capture.get(cv2.CAP_PROP_POS_MSEC)

    def times(self, path: Path, progress: Progress) -> "Iterator[float]":
        count, stated = 0, max(0, int(self.capture.get(cv2.CAP_PROP_FRAME_COUNT)))
        while self.capture.grab():
            count += 1
            if count % 256 == 0:
                check_size(path, 1, 1, count)
                progress.step("Indexing the video", min(count, stated), stated)
            yield self.time

    def close(self) -> None:
        self.capture.release()
        if self._stream:
            self._stream.close()


class VideoScan(Scan):
    is_video = True

    def __init__(self, path: Path, progress: Progress, stream: Stream | None = None) -> None:
        self.path, self._stream = path, stream
        self._lock = threading.Lock()
        self._decoder: _Decoder | None = None
        self._position = -1  # of the frame grabbed last
        with closing(_Decoder(path, stream, packets_only=True)) as packets:
            fact = packets.capture.get
            check_size(path, int(fact(cv2.CAP_PROP_FRAME_HEIGHT)), int(fact(cv2.CAP_PROP_FRAME_WIDTH)))
            stated, rate = int(fact(cv2.CAP_PROP_FRAME_COUNT)), fact(cv2.CAP_PROP_FPS)
            wide, high = fact(cv2.CAP_PROP_SAR_NUM), fact(cv2.CAP_PROP_SAR_DEN)
            if fact(cv2.CAP_PROP_ORIENTATION_META) % 180:
                wide, high = high, wide
            packet_times = np.sort(np.fromiter(packets.times(path, progress), float))
        self.frame_rate = rate if 0 < rate < 1000 else 25
        self.spacing = Spacing(high, wide, millimetres=False) if min(wide, high) > 0 else None
        self._times = self._frame_times(packet_times, progress)
        self.frame_count = len(self._times)
        if not self.frame_count:
            raise ValueError("no frame of it can be decoded")
        # Where the clock stalls or restarts, only counting from the start is sure.
        self._seekable = bool((np.diff(self._times[:-2]) > 0).all())
        stated_length, length = stated / self.frame_rate, np.ptp(packet_times) / 1000
        if stated > len(packet_times) and stated_length > 1.02 * length + 0.5:
            self.warnings = (
                f"{path.name} seems truncated: it holds {self.frame_count:,} of the {stated:,} frames it states.",
            )

    def _frame_times(self, packet_times: np.ndarray, progress: Progress) -> np.ndarray:
        """From the packets, which is quick, if the first frames bear that out; else by decoding every frame."""
        assert self.frame_rate is not None
        with closing(_Decoder(self.path, self._stream)) as decoder:
            decoded = decoder.times(self.path, progress)
            probe = np.fromiter(islice(decoded, _PROBE), float)
            if len(probe) == _PROBE:
                period = 1000 / self.frame_rate
                guesses = [packet_times[packet_times > probe[0] - 1e-3]] if packet_times[0] < 0 else []
                guesses.append(packet_times - packet_times[0] + probe[0])
                # Some containers stamp only some packets, but then the rate is constant.
                if abs(np.ptp(packet_times) / period - (len(packet_times) - 1)) < 2.5:
                    guesses.append(probe[0] + period * np.arange(len(guesses[0])))
                for times in guesses:
                    fits = len(times) >= _PROBE and abs(times[:_PROBE] - probe).max() < period * _TOLERANCE
                    if fits and np.diff(times).min() > 0:
                        return times
            return np.concatenate([probe, np.fromiter(decoded, float)])

    def _read(self, index: int) -> Frame:
        with self._lock:
            if not self._decoder or index < self._position:
                self._rewind(index)
            elif index > self._position + _NEAR and self._seekable:
                self._rewind(index)
            assert self._decoder is not None
            while self._position < index and self._decoder.capture.grab():
                # The timestamp shows when a damaged frame was skipped.
                self._position = max(self._position + 1, self._located())
            found, picture = self._decoder.capture.retrieve()
            if not found or self._position != index:
                self._release()
                raise ValueError(f"frame {index} cannot be decoded")
        seconds = max(0.0, float(self._times[index] - self._times[0]) / 1000)
        return Frame(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB), spacing=self.spacing, seconds=seconds)

    def _rewind(self, index: int) -> None:
        """Leaves the decoder at a known frame, no later than `index`."""
        margin = 0
        while self._seekable and index - margin > _PROBE:
            self._decoder = self._decoder or _Decoder(self.path, self._stream)
            self._decoder.capture.set(cv2.CAP_PROP_POS_MSEC, self._times[index - margin])
            self._position = self._located()
            # Two in a row, so that one wrong timestamp cannot mislead.
            if 0 < self._position < index and self._decoder.capture.grab():
                self._position += 1
                if self._located() == self._position:
                    return
            margin = margin * 4 + 4
        self._release()
        self._decoder = _Decoder(self.path, self._stream)

    def _located(self) -> int:
        """The number of the frame grabbed last, going by its timestamp; -1 if that fits none."""
        assert self._decoder is not None
        if not self._seekable or self.frame_count < 2:
            return -1
        time = self._decoder.time
        after = min(max(int(self._times.searchsorted(time)), 1), self.frame_count - 1)
        slack = (self._times[after] - self._times[after - 1]) * _TOLERANCE
        return next((at for at in (after - 1, after) if abs(self._times[at] - time) <= slack), -1)

    def _release(self) -> None:
        if self._decoder:
            self._decoder.close()
        self._decoder, self._position = None, -1

    def close(self) -> None:
        with self._lock:
            self._release()
