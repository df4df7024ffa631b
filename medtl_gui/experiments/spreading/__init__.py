"""Trains a protocol's networks side by side, on several GPUs or a Dask cluster. See docs/cluster.md."""
