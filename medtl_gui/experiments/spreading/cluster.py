"""The workers of a Dask cluster. Its scheduler imports this module too, so torch is imported late."""

import asyncio
import queue
import time
import uuid
import warnings
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING

import numpy as np
from distributed import Client, Future, KilledWorker, Security, comm, get_worker

from medtl_gui import __version__
from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress

if TYPE_CHECKING:
    from medtl_gui.experiments.planning import Job
    from medtl_gui.experiments.spreading.errand import Delivery, Report

CONNECTING_SECONDS = 10
_PARCEL_BYTES = 32 << 20
_POLL_SECONDS = 0.05


class ClusterWorkers:
    failures = (KilledWorker, CancelledError, OSError)
    failure = (
        "The cluster was lost, or its workers kept dying, perhaps for lack of memory. "
        "The finished networks are kept: start the run again to go on."
    )

    def __init__(self, address: str) -> None:
        try:
            asyncio.run(asyncio.wait_for(_greet(address), CONNECTING_SECONDS))
            self._client = Client(address, timeout=CONNECTING_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise MedTLError(
                f"No Dask scheduler answers at {address}. Check that it is running, and that its address "
                "has the form tcp://HOST:8786."
            ) from error
        self.reports: queue.SimpleQueue[Report] = queue.SimpleQueue()
        self._submitted = 0
        self._topic = f"medtl-{uuid.uuid4().hex}"
        self._client.subscribe_topic(self._topic, lambda event: self.reports.put(event[1]))

    def count(self) -> int:
        return len(self._client.nthreads())

    def prepare(self, briefed: bytes, pictures: np.ndarray, progress: Progress) -> None:
        while not self.count():
            progress.step("Waiting for the cluster’s workers")
            time.sleep(10 * _POLL_SECONDS)
        self._shape, flat = pictures.shape, pictures.reshape(-1)
        self._briefed, self._parcels = self._sent(briefed, progress), []
        for start in range(0, len(flat), _PARCEL_BYTES):
            progress.step(f"Sending the images to the cluster: {start / len(flat):.0%}")
            self._parcels.append(self._sent(flat[start : start + _PARCEL_BYTES].tobytes(), progress))

    def submit(self, job: "Job", setting: str) -> Future:
        task = (__version__, self._topic, self._briefed, self._parcels, self._shape, job.key, setting)
        # Only a preference. Without it, Dask leaves jobs queued on the one worker that has the images.
        workers = sorted(self._client.nthreads())
        self._submitted += 1
        preferred = [workers[self._submitted % len(workers)]] if workers else None
        return self._client.submit(
            _work, *task, pure=False, workers=preferred, allow_other_workers=bool(workers)
        )

    def close(self) -> None:
        """The scheduler then drops the images, and cancels the jobs."""
        self._client.close()

    def _sent(self, content: bytes, progress: Progress) -> Future:
        """As a task and not scattered, so that the scheduler can hand it out again if a worker dies."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            future = self._client.submit(bytes, content, pure=False)
        while not future.done():
            progress.check()
            time.sleep(_POLL_SECONDS)
        return future


async def _greet(address: str) -> None:
    """A Client waits for ever on a port that accepts it and says nothing."""
    line = await comm.connect(address, CONNECTING_SECONDS, **Security().get_connection_args("client"))
    await line.close()


def _work(
    version: str,
    topic: str,
    briefed: bytes,
    parcels: list[bytes],
    shape: tuple[int, ...],
    key: str,
    setting: str,
) -> "Delivery":
    if version != __version__:
        raise MedTLError(
            f"The cluster has MedTL {__version__}. Install {version} there, as on this computer."
        )
    from medtl_gui.experiments.pictures import blank_pictures
    from medtl_gui.experiments.spreading.errand import Line, run_errand

    worker, pictures, start = get_worker(), blank_pictures(tuple(shape)), 0
    for parcel in parcels:
        pictures.reshape(-1)[start : start + len(parcel)] = np.frombuffer(parcel, np.uint8)
        start += len(parcel)
    # Dask cannot interrupt a task. It marks one as cancelled when its client leaves, even by a kill.
    task = worker.state.tasks[worker.get_current_task()]
    line = Line(lambda report: worker.log_event(topic, report), lambda: task.state == "cancelled")
    return run_errand(briefed, pictures, key, setting, line)
