"""Progress, errors, safe writes and paths."""
