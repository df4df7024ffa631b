"""Video with frame-exact seeking. Frame n is the nth that playing from the start would show.

OpenCV's seek by frame number assumes a constant rate and often misses. So each frame's timestamp is indexed,
a seek aims short, the timestamp tells where it landed, and the rest of the way is decoded.
"""

import copy
import io
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from medtl_gui.base.progress import Progress
from medtl_gui.imaging.geometry import Spacing
from medtl_gui.imaging.scan import Frame, Scan, check_size

# Faults are reported in our own words, once. The variable is read when the first video is opened.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)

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

    def times(self, path: Path, progress: Progress) -> Iterator[float]:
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
        self.frame_rate = rate = rate if 0 < rate < 1000 else 25
        self.spacing = Spacing(high, wide, millimetres=False) if min(wide, high) > 0 else None
        self._times = self._frame_times(packet_times, progress)
        if not len(self._times):
            raise ValueError("no frame of it can be decoded")
        # Where the clock stalls or restarts, only counting from the start is sure.
        self._seekable = bool((np.diff(self._times[:-2]) > 0).all())
        self.frame_count = self._count_to_the_end() if self._seekable else len(self._times)
        cut_short = stated > len(packet_times) and stated / rate > 1.02 * np.ptp(packet_times) / 1000 + 0.5
        if cut_short and self._states_its_count():
            self.warnings = (
                f"This video is truncated: it holds {self.frame_count:,} of its {stated:,} frames.",
            )

    def _states_its_count(self) -> bool:
        """AVI and MP4 do. For the rest OpenCV estimates from a duration that may be the sound's."""
        with self._stream() if self._stream else self.path.open("rb") as file:
            head = file.read(8)
        return head.startswith(b"RIFF") or head.endswith(b"ftyp")

    def _count_to_the_end(self) -> int:
        """A trimmed or cut file has packets that are never shown, so the last frames are decoded."""
        short = _PROBE
        while not self._seek(len(self._times) - short) and short < len(self._times):
            short *= 4
        if self._position < 0:
            self._restart()
        while self._advance():
            pass
        count = self._position + 1
        self._times = np.pad(
            self._times, (0, max(0, count - len(self._times))), "reflect", reflect_type="odd"
        )
        self._release()
        return count

    def _frame_times(self, packet_times: np.ndarray, progress: Progress) -> np.ndarray:
        """From the packets, which is quick, if the first frames bear that out; else by decoding all."""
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

    def times(self) -> np.ndarray:
        return ((self._times[: self.frame_count] - self._times[0]) / 1000).clip(0)

    def own_reader(self) -> Scan:
        twin = copy.copy(self)
        twin._lock, twin._decoder, twin._position = threading.Lock(), None, -1
        return twin

    def _read(self, index: int) -> Frame:
        with self._lock:
            far = self._seekable and index > self._position + _NEAR
            if not self._decoder or index < self._position or far:
                self._rewind(index)
            while self._position < index and self._advance():
                pass
            assert self._decoder is not None
            found, picture = self._decoder.capture.retrieve()
            if not found or self._position != index:
                self._release()
                raise ValueError(f"frame {index} cannot be decoded")
        seconds = max(0.0, float(self._times[index] - self._times[0]) / 1000)
        return Frame(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB), spacing=self.spacing, seconds=seconds)

    def _advance(self) -> bool:
        assert self._decoder is not None
        if not self._decoder.capture.grab():
            return False
        self._position = max(self._position + 1, self._located())  # more, if a damaged frame was skipped
        return True

    def _rewind(self, index: int) -> None:
        """Leaves the decoder at a known frame, no later than `index`."""
        margin = 0
        while self._seekable and index - margin > _PROBE:
            if self._seek(index - margin) and self._position <= index:
                return
            margin = margin * 4 + 4
        self._restart()

    def _seek(self, index: int) -> bool:
        """Goes somewhere near a frame, and says whether it is known where."""
        self._position = -1
        if index <= _PROBE:
            return False
        self._decoder = self._decoder or _Decoder(self.path, self._stream)
        self._decoder.capture.set(cv2.CAP_PROP_POS_MSEC, self._times[index])
        landed = self._located()
        # Two in a row, so that one wrong timestamp cannot mislead.
        if landed > 0 and self._decoder.capture.grab() and self._located() == landed + 1:
            self._position = landed + 1
        return self._position > 0

    def _restart(self) -> None:
        self._release()
        self._decoder = _Decoder(self.path, self._stream)

    def _located(self) -> int:
        """The number of the frame grabbed last, going by its timestamp; -1 if that fits none."""
        assert self._decoder is not None
        if not self._seekable or len(self._times) < 2:
            return -1
        time = self._decoder.time
        after = min(max(int(self._times.searchsorted(time)), 1), len(self._times) - 1)
        slack = (self._times[after] - self._times[after - 1]) * _TOLERANCE
        return next((at for at in (after - 1, after) if abs(self._times[at] - time) <= slack), -1)

    def _release(self) -> None:
        if self._decoder:
            self._decoder.close()
        self._decoder, self._position = None, -1

    def close(self) -> None:
        with self._lock:
            self._release()
