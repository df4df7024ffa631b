"""Runs scikit-learn's compiled solvers side by side. They release the GIL but cannot be interrupted."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from medtl_gui.base.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")
_POLL_SECONDS = 0.1


def map_in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], progress: Progress, most_threads: int = 32
) -> list[Result]:
    """On a cancel this returns at once, and leaves the few calls under way to run out by themselves."""
    import sklearn
    from joblib import cpu_count  # unlike os.cpu_count, it knows a container's limit

    def run(item: Item) -> Result:
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            return work(item)

    pool = ThreadPoolExecutor(max(1, min(cpu_count(), most_threads)), "classifier")
    try:
        futures = [pool.submit(run, item) for item in items]
        while wait(futures, _POLL_SECONDS).not_done:
            progress.check()
        return [future.result() for future in futures]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
