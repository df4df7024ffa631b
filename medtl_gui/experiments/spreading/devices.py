"""A process for each of this computer's devices. They keep their checkpoints in the run's folder."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.queues import Queue
from multiprocessing.synchronize import Event
from pathlib import Path

import numpy as np

from medtl_gui.base.files import atomic_path
from medtl_gui.base.memory import share_one_heap
from medtl_gui.base.progress import Progress
from medtl_gui.experiments.pictures import mapped_pictures
from medtl_gui.experiments.planning import Job
from medtl_gui.experiments.run_folder import RunFolder
from medtl_gui.experiments.spreading.errand import Delivery, Line, Report, run_errand

_place: tuple[str, Line]  # in a worker: its device and its line home


class DeviceWorkers:
    failures = (BrokenProcessPool,)
    failure = "A training process ended abruptly, perhaps for lack of memory. Resume the run to go on."

    def __init__(self, devices: tuple[str, ...], folder: RunFolder) -> None:
        context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
        free: Queue[str] = context.Queue()
        for device in devices:
            free.put(device)
        self.reports: Queue[Report] = context.Queue()
        self._stop, self._folder = context.Event(), folder
        self._file = folder.checkpoints / ".pictures"
        self._pool = ProcessPoolExecutor(len(devices), context, _settle, (free, self.reports, self._stop))

    def prepare(self, briefed: bytes, pictures: np.ndarray, progress: Progress) -> None:
        progress.step("Starting a process for each device")
        self._briefed, self._shape = briefed, pictures.shape
        with atomic_path(self._file) as scratch, scratch.open("wb") as file:
            file.writelines(picture.data for picture in pictures)

    def submit(self, job: Job, setting: str) -> Future[Delivery]:
        checkpoint = self._folder.checkpoint(job)
        return self._pool.submit(_work, self._briefed, self._file, self._shape, job.key, setting, checkpoint)

    def close(self) -> None:
        self._stop.set()
        self._pool.shutdown(cancel_futures=True)  # none may still be writing once the folder is unlocked
        self._file.unlink(missing_ok=True)


def _settle(free: "Queue[str]", reports: "Queue[Report]", stop: Event) -> None:
    global _place
    share_one_heap()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C comes by way of `stop`
    threading.Thread(target=_end_with_parent, daemon=True).start()
    reports.cancel_join_thread()
    _place = free.get(), Line(reports.put, stop.is_set)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _work(
    briefed: bytes, source: Path, shape: tuple[int, ...], key: str, setting: str, checkpoint: Path
) -> Delivery:
    device, line = _place
    with source.open("rb+") as file:
        pictures = mapped_pictures(file, shape)
    return run_errand(briefed, pictures, key, setting, line, device, checkpoint)
