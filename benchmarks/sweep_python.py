"""The sweep's inputs, and the parts that it times in Python beside their plain versions."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.measuring import Measured, Peer, timed
from benchmarks.stages_features import FRAMES, cached_views, capsule_frames, read_rgb, split_features
from medtl_gui.base.progress import Progress
from medtl_gui.learning.rows import Rows

_PEER_FRAMES = 2000


def write_frames(folder: Path, pixels: int) -> None:
    folder.mkdir()
    for number, path in enumerate(capsule_frames()[0][:: FRAMES // 10]):
        cv2.imwrite(str(folder / f"{number}.png"), read_rgb(path, round(pixels**0.5))[..., ::-1])


def write_run(folder: Path, images: int) -> None:
    from tests.outcomes import made_up_outcome, made_up_samples, saved

    saved(folder, made_up_outcome(made_up_samples(patients=max(30, images // 15), images=15), papers=True))


def extract_features(images: int) -> None:
    cached_views(_whole_views(images))


def enhancement(frames: Path) -> Measured:
    """At one size only, as the plain version takes minutes on a large frame."""
    from benchmarks.stages_plain import plain_enhancement
    from medtl_gui.imaging.enhancement import enhance

    picture = read_rgb(frames / "0.png", 256)
    ours = np.median([timed(partial(enhance, picture, "ycbcr"))[1] for _ in range(9)])
    peer = Peer("scikit-image", timed(partial(plain_enhancement, picture))[1], 10)
    return Measured("enhance, reduced to 256x256", "Python", ours, peer=peer)


def stages(images: int) -> Iterator[Measured]:
    """The stall is that of another thread, such as the window's."""
    from benchmarks.stages import SETTINGS, Watch, fit_all, plain_classifiers, sampled_search
    from benchmarks.stages_plain import PlainCost
    from medtl_gui.learning.selection import select_columns

    *parts, _, folds = split_features(whole := _whole_views(images))
    kept = [len(part.labels) * images // whole for part in parts]
    parts = [Rows(part.features[:n], part.labels[:n]) for part, n in zip(parts, kept, strict=True)]
    folds = folds[: kept[0]]
    with Watch() as watch:
        selection, seconds = timed(partial(select_columns, *parts, SETTINGS, 0, Progress()))
    offered = selection.stages["Mean threshold"]
    plain = sampled_search(PlainCost(*(part.columns(offered) for part in parts)), len(offered))[1]
    peer = Peer("scikit-learn", plain, 20)
    yield Measured("genetic search", "Python", seconds, watch.peak_bytes, watch.longest_wait, peer=peer)

    chosen = [part.columns(selection.columns) for part in parts]
    with Watch() as watch:
        fitted, seconds = timed(partial(fit_all, *chosen, folds))
    peer = Peer("scikit-learn", plain_classifiers(chosen[0], folds, fitted, whole=False)[1], 6)
    yield Measured("ten classifiers", "Python", seconds, watch.peak_bytes, watch.longest_wait, peer=peer)


def intervals(run: Path) -> Measured:
    from benchmarks.results import time_intervals
    from medtl_gui.experiments.results import load_results

    ours, plain = time_intervals(load_results(run).test.answers, 20)
    return Measured("intervals", "Python", ours, peer=Peer("scikit-learn", plain, 2))


def scan_by_openvino(model: Path, video: Path) -> float:
    from benchmarks.study import make_video, openvino_default
    from medtl_gui.models.model_file import load_model

    frames = int(cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FRAME_COUNT))
    sample = min(frames, _PEER_FRAMES)
    return (
        openvino_default(load_model(model), make_video(video.with_stem("sample"), sample)) * frames / sample
    )


def _whole_views(images: int) -> int:
    return -(-images // FRAMES) * FRAMES
