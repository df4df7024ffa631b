"""Real feature vectors for the stage benchmarks: AlexNet's convolutions, then seeded random FC6 and FC7."""

import tempfile
from pathlib import Path

import cv2
import numpy as np

from benchmarks.measuring import SHARED, sheet
from medtl_gui.base.files import atomic_path
from medtl_gui.learning.rows import Rows

CAPSULE = SHARED / "data" / "capsule"
FRAMES = 4000
_CACHE = Path(tempfile.gettempdir()) / "medtl-benchmark-features"


def capsule_frames() -> tuple[list[Path], np.ndarray]:
    rows = sheet(CAPSULE / "labels.csv")
    labels = np.unique([row["label"] for row in rows], return_inverse=True)[1]
    return [CAPSULE / row["file"] for row in rows], labels


def read_rgb(path: Path, size: int) -> np.ndarray:
    return cv2.resize(cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB), (size, size))


def cached_views(images: int) -> list[Path]:
    """One file of features per view of the frames: the frames themselves, then turned and mirrored copies."""
    views = [_CACHE / f"view-{view}.npy" for view in range(images // FRAMES)]
    for view, path in enumerate(views):
        if not path.exists():
            with atomic_path(path) as scratch:
                np.save(scratch, _extract(view))
    return views


def split_features(images: int) -> tuple[Rows, Rows, Rows, np.ndarray]:
    """Training, validation and test rows (56, 14 and 30%), and ten folds. A frame's copies stay together."""
    views = [np.load(path, mmap_mode="r") for path in cached_views(images)]
    labels = capsule_frames()[1]
    order = np.random.default_rng(0).permutation(FRAMES)
    parts = np.split(order, [FRAMES * 56 // 100, FRAMES * 70 // 100])
    train, validation, test = (
        Rows(
            np.concatenate([view[part] for view in views], dtype=np.float32),
            np.tile(labels[part], len(views)),
        )
        for part in parts
    )
    return train, validation, test, np.tile(np.arange(len(parts[0])) % 10, len(views))


def _extract(view: int) -> np.ndarray:
    import torch
    from safetensors.torch import load_file
    from torchvision.models import alexnet

    torch.manual_seed(0)
    network = alexnet().eval()
    network.load_state_dict(load_file(SHARED / "weights" / "alexnet-conv.safetensors"), strict=False)
    network.to(memory_format=torch.channels_last)
    fc6, fc7 = network.classifier[1], network.classifier[4]
    for layer in (fc6, fc7):
        torch.nn.init.kaiming_normal_(layer.weight)
    paths = capsule_frames()[0]
    batches = []
    with torch.inference_mode():
        for start in range(0, FRAMES, 50):
            pictures = np.stack([read_rgb(path, 224) for path in paths[start : start + 50]])
            pictures = np.rot90(pictures[:, ::-1] if view >= 4 else pictures, view, axes=(1, 2))
            batch = (torch.from_numpy(pictures.copy()).permute(0, 3, 1, 2) / 255 - 0.45) / 0.226
            first = fc6(network.features(batch).flatten(1)).relu()
            batches.append(torch.cat([first, fc7(first).relu()], 1).half().numpy())
    return np.concatenate(batches)
