"""AlexNet fine-tuning beside the PyTorch tutorial's loop: `python -m benchmarks.training`.

Both train setting C with the first paper's SGD on the same patients, with the same batch and augmentation,
and validate after each epoch. MedTL's time also holds its decoding and its checkpoint after every epoch.
Each contender has a process of its own, so that MedTL's memory settings do not help the other.
"""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch.utils.data import DataLoader, Subset
from torchvision import datasets, models, transforms

from medtl_gui.base.memory import share_one_heap
from medtl_gui.base.progress import Progress
from medtl_gui.cohorts.audit import audit_cohort
from medtl_gui.cohorts.reading import read_cohort
from medtl_gui.experiments.pictures import load_pictures
from medtl_gui.experiments.planning import plan_experiment
from medtl_gui.experiments.recipe_files import load_recipe
from medtl_gui.imaging.preprocessing import Preparation
from medtl_gui.learning.backbones import transferred_network
from medtl_gui.learning.compute import Compute, choose_compute
from medtl_gui.learning.fine_tuning import Examples, fine_tune
from medtl_gui.learning.inference import read_out
from medtl_gui.learning.optimiser import TuningSettings
from medtl_gui.learning.weights import read_weights

SHARED = Path(__file__).resolve().parents[2] / "shared"
TARGETS = {"bfloat16": "3x", "float32": "1.5x"}


def vary_tone(picture):
    gamma, gain = torch.empty(1).uniform_(-0.3, 0.3).exp().item(), torch.empty(1).uniform_(0.85, 1.15).item()
    return transforms.functional.adjust_gamma(picture, gamma, gain)


def plain(data, recipe, parts, seed):
    torch.manual_seed(seed)
    start, device = time.perf_counter(), recipe.device
    resize = [transforms.Resize((224, 224))]
    vary = [
        vary_tone,
        transforms.RandomHorizontalFlip(),
        transforms.RandomApply(
            [
                transforms.RandomAffine(
                    20, (0.06, 0.06), (0.9, 1.25), interpolation=transforms.InterpolationMode.BILINEAR
                )
            ],
            0.75,
        ),
    ]
    finish = [transforms.ToTensor(), transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))]

    def loader(part):
        training = part == "train"
        folder = datasets.ImageFolder(data, transforms.Compose(resize + vary * training + finish))
        wanted = {str(sample.path) for sample in parts[part]}
        rows = [row for row, (path, _) in enumerate(folder.samples) if path in wanted]
        return DataLoader(
            Subset(folder, rows),
            recipe.batch_size,
            shuffle=training,
            num_workers=2,
            multiprocessing_context="fork",
        )

    def accuracy(part):
        network.eval()
        with torch.no_grad():
            right = sum((network(x.to(device)).argmax(1).cpu() == y).sum().item() for x, y in loader(part))
        return right / len(parts[part])

    network = models.alexnet(num_classes=len({sample.label for sample in parts["train"]}))
    network.load_state_dict(load_file(recipe.weights), strict=False)
    network.to(device)
    groups = [
        {"params": network.features.parameters()},
        {"params": network.classifier.parameters(), "lr": 1e-3},
    ]
    optimiser = torch.optim.SGD(groups, 1e-4, momentum=0.9, weight_decay=1e-4)
    for _ in range(recipe.epochs):
        network.train()
        for pictures, labels in loader("train"):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(network(pictures.to(device)), labels.to(device)).backward()
            optimiser.step()
        accuracy("validation")
    return time.perf_counter() - start, accuracy("test")


def medtl(recipe, parts, seed, precision):
    share_one_heap()
    torch.manual_seed(seed)
    start, progress, compute = time.perf_counter(), Progress(), Compute(recipe.device, precision)
    samples, count = parts["train"] + parts["validation"], len(parts["train"])
    classes, labels = np.unique([sample.label for sample in samples], return_inverse=True)
    pictures = load_pictures(samples, Preparation(224), progress)
    examples = Examples(pictures, labels, np.arange(count), np.arange(count, len(samples)))
    network = transferred_network("alexnet", len(classes), "C", read_weights(Path(recipe.weights)))
    with tempfile.TemporaryDirectory() as folder:
        fine_tune(
            network, examples, recipe.part(TuningSettings), compute, seed, progress, Path(folder, "state")
        )
    seconds, unseen = time.perf_counter() - start, load_pictures(parts["test"], Preparation(224), progress)
    exact = replace(compute, precision="float32")
    scores = read_out(network, unseen, np.arange(len(unseen)), exact, progress).scores
    return seconds, float(np.mean(classes[scores.argmax(1)] == [sample.label for sample in parts["test"]]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, default=SHARED / "data" / "brain", help="grey images in class folders"
    )
    parser.add_argument("--weights", default=str(SHARED / "weights" / "alexnet-conv.safetensors"))
    parser.add_argument("--batch", type=int, default=128)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--every", type=int, default=1, help="train and validate on every nth image")
    parser.add_argument("--precision", nargs="+", default=sorted({choose_compute().precision, "float32"}))
    options = parser.parse_args()
    changes = {
        "weights": options.weights,
        "setting": "C",
        "batch_size": options.batch,
        "epochs": options.epochs,
    }
    changes |= {"augmentation": "standard", "patience": 0, "class_weighting": False, "runs": 1}
    recipe = load_recipe("wang-2019", changes | {"test_share": 0.2, "validation_share": 0.15})
    data = options.data.resolve()
    plan = plan_experiment(
        audit_cohort(read_cohort(data, recipe, Progress()), Progress()), recipe, Progress()
    )
    parts = {
        part: [plan.cohort.samples[row] for row in rows[:: 1 if part == "test" else options.every]]
        for part, rows in vars(plan.jobs[0].split).items()
    }

    results = {name: [] for name in ("tutorial loop", *options.precision)}
    for seed in range(options.seeds):
        for name, found in results.items():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                call = (
                    (medtl, plan.recipe, parts, seed, name)
                    if name in TARGETS
                    else (plain, data, plan.recipe, parts, seed)
                )
                found.append(pool.submit(*call).result())
    shown = len(parts["train"]) * options.epochs
    rates = {
        name: shown / statistics.median(seconds for seconds, _ in found) for name, found in results.items()
    }
    print(f"{shown} images in {options.epochs} epochs, batch {options.batch}, {plan.recipe.device}\n")
    print("| loop | images/s | ratio | target | test accuracy by seed |\n|---|---|---|---|---|")
    for name, found in results.items():
        accuracies = ", ".join(f"{accuracy:.3f}" for _, accuracy in found)
        ratio = rates[name] / rates["tutorial loop"]
        print(f"| {name} | {rates[name]:.0f} | {ratio:.2f}x | {TARGETS.get(name, '')} | {accuracies} |")


if __name__ == "__main__":
    main()
