"""`standard` beside a tuned EfficientNet-B0 loop, on the same patients: `python -m benchmarks.accuracy OUT`.

Each contender is a process of its own, timed from its start to its last test answer. MedTL's time also holds
its audit, validation, checkpoints, calibration and results. OUT keeps the runs; a second call adds to them.
"""

import argparse
import json
import multiprocessing
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from itertools import chain, product
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from safetensors.torch import load_file
from sklearn.metrics import recall_score
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

from benchmarks.measuring import sheet
from benchmarks.training import SHARED, vary_tone
from medtl_gui.base.memory import reusing_freed_memory
from medtl_gui.base.progress import Progress
from medtl_gui.cohorts.audit import audit_cohort
from medtl_gui.cohorts.reading import read_cohort
from medtl_gui.experiments.planning import plan_experiment
from medtl_gui.experiments.recipe_files import load_recipe
from medtl_gui.learning.depthwise import quicken_depthwise
from medtl_gui.learning.download import fetch_weights

PEER = "peer"


def peer(data, train, test, seed, compute, hasten):
    """AdamW, one cycle, label smoothing, channels-last and MedTL's precision. It decodes only once."""
    torch.manual_seed(seed)
    device, colour, folder = compute.device, data.name == "capsule", datasets.ImageFolder(data)
    classes, epochs = folder.classes, 4 if colour else 5
    vary = [
        vary_tone,
        transforms.RandomHorizontalFlip(),
        transforms.RandomAffine(
            180 if colour else 20,
            (0.06, 0.06),
            (0.9, 1.25),
            interpolation=transforms.InterpolationMode.BILINEAR,
        ),
    ]
    finish = [transforms.ToTensor(), transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))]

    def loader(samples, training):
        prepare = transforms.Compose(vary * training + finish)
        pairs = [
            (Image.open(s.path).convert("RGB").resize((224, 224)), classes.index(s.label)) for s in samples
        ]
        return DataLoader(
            pairs,
            32,
            shuffle=training,
            drop_last=training,
            num_workers=0 if device == "cpu" else 3,
            multiprocessing_context=None if device == "cpu" else "fork",
            collate_fn=lambda batch: torch.utils.data.default_collate([(prepare(x), y) for x, y in batch]),
        )

    def scores(pictures):
        with compute.autocast():
            return network(pictures.to(device, memory_format=torch.channels_last)).float()

    network = timm.create_model("efficientnet_b0", num_classes=len(classes))
    weights = load_file(fetch_weights("efficientnet-b0", Progress()))
    network.load_state_dict({k: v for k, v in weights.items() if "classifier" not in k}, strict=False)
    torch.nn.init.normal_(network.classifier.weight, std=0.01)  # timm's own is far wider for few classes
    network.to(device, memory_format=torch.channels_last)
    if hasten:
        quicken_depthwise(network)
    batches, optimiser = loader(train, True), torch.optim.AdamW(network.parameters(), 1e-3, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-3, total_steps=epochs * len(batches))
    with reusing_freed_memory() if hasten else nullcontext():
        for pictures, labels in chain.from_iterable([batches] * epochs):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(
                scores(pictures), labels.to(device), label_smoothing=0.05
            ).backward()
            optimiser.step()
            schedule.step()
    network.eval()
    with torch.no_grad():
        return [classes[call] for pictures, _ in loader(test, False) for call in scores(pictures).argmax(1)]


def run_peer(data, seed, device, hasten):
    recipe = load_recipe("standard", {"seed": seed, "device": device})
    cohort = audit_cohort(read_cohort(data, recipe, Progress()), Progress())
    plan = plan_experiment(cohort, recipe, Progress())
    train, test = ([cohort.samples[row] for row in getattr(plan.jobs[0].split, p)] for p in ("train", "test"))
    start = time.perf_counter()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        called = pool.submit(peer, data, train, test, seed, plan.compute, hasten).result()
    return {"seconds": time.perf_counter() - start, "labels": [s.label for s in test], "called": called}


def run_medtl(data, out, changes):
    start = time.perf_counter()
    command = [sys.executable, "-m", "medtl_gui", "train", data, "--out", out]
    subprocess.run(
        [*command, *(f"--set={change}" for change in changes)], check=True, stdout=subprocess.DEVNULL
    )
    seconds = time.perf_counter() - start
    rows = [row for row in sheet(out / "predictions.csv") if row["part"] == "test"]
    return {
        "seconds": seconds,
        "labels": [r["label"] for r in rows],
        "called": [r["prediction"] for r in rows],
    }


def errors(result):
    """The share of wrong answers, and the same with every tested class counting equally."""
    labels, called = result["labels"], result["called"]
    balanced = recall_score(labels, called, labels=sorted(set(labels)), average="macro")
    return np.mean(np.array(labels) != called), 1 - balanced


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--data", type=Path, default=SHARED / "data")
    parser.add_argument("--sets", nargs="+", default=["brain", "capsule"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2], help="each draws its own split")
    parser.add_argument("--contenders", nargs="+", default=[PEER, "low", "normal"], help="peer, or an effort")
    parser.add_argument("--device", default="auto")
    parser.add_argument(
        "--hasten", action="store_true", help="after the first split, lend the peer MedTL's quicker gradients"
    )
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    print(
        "| data | contender | errors by split | mean | balanced, by split | mean | first split's time |\n"
        + "|---" * 7
        + "|"
    )
    for name, contender in product(options.sets, options.contenders):
        results, data = [], (options.data / name).resolve()
        for seed in options.seeds:
            run = options.out / f"{name}-{contender}-{seed}"
            if not (kept := run.with_suffix(".json")).exists():
                changes = [f"effort={contender}", f"seed={seed}", f"device={options.device}"]
                found = (
                    run_peer(data, seed, options.device, options.hasten and seed != options.seeds[0])
                    if contender == PEER
                    else run_medtl(data, run, changes)
                )
                kept.write_text(json.dumps(found))
            results.append(json.loads(kept.read_text()))
        cells = [
            f"{', '.join(f'{100 * share:.1f}' for share in shares)} | {shares.mean():.1%}"
            for shares in np.array([errors(result) for result in results]).T
        ]
        seconds = results[0]["seconds"]
        print(f"| {name} | {contender} | {' | '.join(cells)} | {seconds:.0f} s |", flush=True)


if __name__ == "__main__":
    main()
