"""Training, features and the genetic search on a GPU: `python -m benchmarks.gpu`.

It needs neither Qt, the DICOM libraries, data nor weights: speed does not depend on what the pictures show,
so they are drawn. Each row has a process of its own, and so pays for starting CUDA's libraries.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.utils.data import DataLoader, RandomSampler
from torchvision import datasets, models, transforms

from medtl_gui.base.progress import Progress
from medtl_gui.experiments.recipe_files import load_recipe
from medtl_gui.learning.backbones import untrained_network
from medtl_gui.learning.compute import available_devices, choose_compute
from medtl_gui.learning.fine_tuning import Examples, fine_tune
from medtl_gui.learning.inference import read_out
from medtl_gui.learning.optimiser import TuningSettings
from medtl_gui.learning.rows import Rows
from medtl_gui.learning.selection.cost import NeighbourError
from medtl_gui.learning.selection.genetic import search
from medtl_gui.learning.selection.settings import SelectionSettings
from medtl_gui.learning.variants import epoch_length

TRAIN, VALIDATION = 160, 60  # the first paper's
SMALL_CARD = 3.3e9  # what a 4 GB card has left beside its display and CUDA itself


def drawn(count, channels):
    coarse = np.random.default_rng(0).integers(0, 256, (count, 14, 14, channels), np.uint8)
    return np.stack([cv2.resize(each, (224, 224)).reshape(224, 224, -1) for each in coarse])


def ours(device, recipe, changes, counts=(TRAIN, VALIDATION), channels=1, precision="auto", memory=None):
    """Images a second, and a remark. The time holds validation and a checkpoint after every epoch."""
    compute, recipe = choose_compute(device, precision), load_recipe(recipe, changes, has_gpu=True)
    if memory and compute.on_cuda:
        torch.cuda.set_per_process_memory_fraction(memory / torch.cuda.mem_get_info()[1])
    rows = np.arange(sum(counts))
    examples = Examples(drawn(len(rows), channels), rows % 2, *np.split(rows, counts[:1]))
    settings = replace(recipe.part(TuningSettings), setting="E", patience=0)
    network = compute.place(untrained_network(recipe.backbone, 2))
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        fine_tune(network, examples, settings, compute, 0, Progress(), Path(folder, "state"))
        seconds = time.perf_counter() - start
    shown = settings.epochs * epoch_length(settings.augmentation, counts[0], settings.augmentation_share)
    peak = f", {torch.cuda.max_memory_reserved() / 1e9:.1f} GB" if compute.on_cuda else ""
    return shown / seconds, f"{shown:,} images in {seconds:.1f} s, {compute.precision}{peak}"


def add_noise(picture):
    return (picture + 0.1 * torch.randn_like(picture)).clamp(0, 1) if torch.rand(1) < 0.2 else picture


def vary_gamma(picture):
    return transforms.functional.adjust_gamma(picture, torch.empty(1).uniform_(0.4, 1.6).item())


def plain(device, steps, loading):
    """PyTorch's tutorial loop, with a loader on every core, or with one batch that stays on the device."""
    device, workers = choose_compute(device).device, len(os.sched_getaffinity(0))
    torch.backends.cudnn.deterministic, torch.backends.cudnn.allow_tf32 = False, True  # PyTorch's defaults
    network = models.alexnet(num_classes=2).to(device)
    optimiser = torch.optim.SGD(network.parameters(), 1e-4, momentum=0.9, weight_decay=1e-4)
    kinds = [
        transforms.RandomAffine(30),
        transforms.RandomAffine(0, translate=(0.18, 0.18)),
        transforms.RandomAffine(0, scale=(0.7, 1.3)),
        vary_gamma,
    ]
    vary = [
        transforms.RandomHorizontalFlip(),
        transforms.RandomChoice(kinds),
        transforms.ToTensor(),
        add_noise,
    ]
    with tempfile.TemporaryDirectory() as folder:
        for number, picture in enumerate(drawn(TRAIN, 1)):
            Path(folder, str(number % 2)).mkdir(exist_ok=True)
            cv2.imwrite(f"{folder}/{number % 2}/{number}.jpg", picture)
        images = datasets.ImageFolder(folder, transforms.Compose([*vary, transforms.Normalize(0.45, 0.22)]))
        sampler = RandomSampler(images, num_samples=128 * (steps + 2 * workers))
        loader = DataLoader(
            images, 128, sampler=sampler, num_workers=workers, pin_memory=True, multiprocessing_context="fork"
        )
        batches = loader if loading else [[each.to(device) for each in next(iter(loader))]] * len(loader)
        batches = iter(batches)
        for count in (2 * workers, steps):  # the first stretch warms up
            start = time.perf_counter()
            for pictures, labels in islice(batches, count):
                optimiser.zero_grad()
                loss = torch.nn.functional.cross_entropy(network(pictures.to(device)), labels.to(device))
                loss.backward()
                optimiser.step()
                loss.item()
        return 128 * steps / (time.perf_counter() - start), f"{workers} loaders" if loading else ""


def features(device, count):
    compute = choose_compute(device, "float32")
    network, pictures = compute.place(untrained_network("alexnet", 2)), drawn(4000, 3)
    start = time.perf_counter()
    read_out(network, pictures, np.arange(count) % len(pictures), compute, Progress(), fuse=True)
    return count / (time.perf_counter() - start), f"{count:,} colour images, float32"


def genetic(device, count):
    random, labels = np.random.default_rng(0), np.arange(count) % 4
    mixture = random.normal(size=(count, 64)) + 0.3 * random.normal(size=(4, 64))[labels]
    values = (mixture @ random.normal(size=(64, 2640)) + 4 * random.normal(size=(count, 2640))).astype(
        np.float32
    )
    train, validation = (
        Rows(values[part], labels[part]) for part in np.split(np.arange(count), [count * 4 // 5])
    )
    start = time.perf_counter()
    cost = NeighbourError(train, validation, True, Progress(), choose_compute(device).device)
    best = search(cost, 2640, SelectionSettings(), 0, Progress())[1][-1]
    return None, f"{count:,} rows in {time.perf_counter() - start:.1f} s, final cost {best:.4f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--share", type=float, default=1, help="of the full size of each job")
    parser.add_argument("--only", default="", help="the rows whose names hold this text")
    options = parser.parse_args()
    device, share = options.device, options.share
    paper, small = {"augmentation_share": share}, max(40, round(4000 * share))
    one_epoch = (device, "wang-2019", paper | {"epochs": 1}, (TRAIN, VALIDATION), 1)
    rows = {
        "plain AlexNet loop": (plain, device, max(2, round(200 * share)), True),
        "plain AlexNet loop, no loading at all": (plain, device, max(2, round(200 * share)), False),
        "MedTL, one full AlexNet run (targets: 4x, 20 s on an H100)": (ours, device, "wang-2019", paper),
        "MedTL, AlexNet in a 4 GB card's memory": (ours, *one_epoch, "float32", SMALL_CARD),
        "MedTL, `standard`": (ours, device, "standard", {"epochs": 10}, (small, small // 8), 3),
        "MedTL, AlexNet's features": (features, device, 6 * small),
        "MedTL, genetic search": (genetic, device, 4 * small),
        "MedTL, genetic search on the CPU": (genetic, "cpu", 4 * small),
    }
    print(f"{available_devices()[choose_compute(device).device]}, torch {torch.__version__}\n")
    print("| job | images/s | |\n|---|---|---|")
    for name, call in rows.items():
        if options.only in name:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                rate, remark = pool.submit(*call).result()
            print(f"| {name} | {f'{rate:,.0f}' if rate else ''} | {remark} |", flush=True)


if __name__ == "__main__":
    main()
