"""Runs scikit-learn's compiled solvers side by side. They release the GIL but cannot be interrupted."""

from collections.abc import Callable, Iterable

from medtl_gui.base.progress import Progress
from medtl_gui.base.threads import Item, Result, cancelling, in_threads


def map_in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], progress: Progress, most_threads: int = 32
) -> list[Result]:
    import sklearn

    def run(item: Item) -> Result:
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            return work(item)

    return list(in_threads(run, list(items), "", cancelling(progress), most_threads))
