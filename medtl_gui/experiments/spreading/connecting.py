"""Reaches a cluster, if the optional Dask is installed."""

from typing import TYPE_CHECKING

from medtl_gui.base.errors import MedTLError

if TYPE_CHECKING:
    from medtl_gui.experiments.spreading.cluster import ClusterWorkers


def connect(address: str) -> "ClusterWorkers":
    try:
        from medtl_gui.experiments.spreading.cluster import ClusterWorkers
    except ImportError as error:
        raise MedTLError(
            "A cluster needs Dask, which the executable leaves out. Install MedTL with Python, by running "
            'pip install ".[cluster]" in its folder.'
        ) from error
    return ClusterWorkers(address)
