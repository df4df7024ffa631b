"""Works on several items at once, yields the results in order, and stops promptly."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

from medtl_gui.base.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    stage: str,
    progress: Progress,
    most_threads: int = 8,
) -> Iterator[Result]:
    """On a cancel this returns at once, and leaves the few calls under way to run out by themselves."""
    from joblib import cpu_count  # unlike os.cpu_count, it knows a container's limit

    threads = max(1, min(cpu_count(), most_threads))
    pool = ThreadPoolExecutor(threads)
    waiting: deque[Future[Result]] = deque()
    try:
        for done in range(len(items)):
            ahead = items[done + len(waiting) : done + 2 * threads]
            waiting.extend(pool.submit(work, item) for item in ahead)
            progress.step(stage, done, len(items))
            while not wait([waiting[0]], timeout=0.1).done:
                progress.check()
            yield waiting.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def cancelling(progress: Progress) -> Progress:
    """For work inside a thread: it stops when `progress` is cancelled, and reports nothing."""
    return Progress(lambda _: progress.check())
