"""Seeded, made-up outcomes, for testing whatever reads a run."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from medtl_gui.base.progress import Progress
from medtl_gui.cohorts.cohort import AuditedCohort, Sample
from medtl_gui.experiments.outcome import Arm, Curve, Outcome, Predictions
from medtl_gui.experiments.recipe import Recipe
from medtl_gui.experiments.results import load_results, save_results

FOLDER = Path("/hospital/secret-export")


def made_up_samples(classes=("glioma", "meningioma", "pituitary"), patients=60, images=5):
    samples = []
    for patient in range(patients):
        label, site = classes[patient % len(classes)], ("North", "South")[patient // 7 % 2]
        for image in range(images):
            file = f"scans/img_{patient}_{image}.png"
            columns = {"site": site, "left": str(image / 7), "Patient name": f"Smith{patient % 3}"}
            samples.append(Sample(FOLDER / file, file, label, image % 2, f"PT{patient:03}", "", columns))
    return samples


def made_up_outcome(samples=None, *, skill=2.0, seed=0, hospital=0, papers=False, **recipe):
    """`hospital` decides the fingerprints; `papers` adds both papers' comparisons."""
    samples, recipe = samples or made_up_samples(), Recipe(seed=seed, **recipe)
    random = np.random.default_rng(seed)
    classes, labels = np.unique([sample.label for sample in samples], return_inverse=True)
    groups = np.unique([sample.patient or sample.file for sample in samples], return_inverse=True)[1]
    fingerprints = np.random.default_rng(hospital).integers(256, size=(len(samples), 64), dtype=np.uint8)
    everything = np.arange(len(samples))
    cohort = AuditedCohort(
        FOLDER, tuple(samples), groups=groups, duplicate_groups=everything, fingerprints=fingerprints
    )
    folds = recipe.folds if recipe.protocol == "k-fold" else 5
    fold_of_group = np.zeros(groups.max() + 1, int)
    for label in range(len(classes)):
        having = np.unique(groups[labels == label])
        fold_of_group[having] = np.arange(len(having)) % folds
    fold = fold_of_group[groups]
    quirks = random.normal(size=(groups.max() + 1, len(classes)))[groups]

    def predict(run, skill=skill, train="train", only=None):
        tested = run - 1 if recipe.protocol == "k-fold" else 0
        validated = (tested + 1 + (run - 1) % (folds - 1)) % folds
        parts = np.where(fold == tested, "test", np.where(fold == validated, "validation", train))
        logits = 0.7 * (quirks + random.normal(size=quirks.shape)) + skill * np.eye(len(classes))[labels]
        probabilities = (np.exp(2 * logits) / np.exp(2 * logits).sum(axis=1, keepdims=True)).astype("f4")
        predicted = probabilities.argmax(axis=1) if len(classes) > 2 else 1 * (probabilities[:, 1] >= 0.4)
        rows = np.isin(parts, only) if only else slice(None)
        return Predictions(run, everything[rows], parts[rows], probabilities[rows], predicted[rows])

    numbers = range(1, (folds if recipe.protocol == "k-fold" else recipe.runs) + 1)
    epochs = np.arange(1.0, 7)
    curves = [
        Curve(run, chart, series, list(epochs), list(np.abs(end - lag / epochs + random.normal(0, 0.02, 6))))
        for run in numbers
        for chart, end in (("Loss", 0), ("Accuracy", 0.95))
        for series, lag in (("Training", 0.4), ("Validation", 0.6))
    ]
    runs = [predict(run) for run in numbers]
    outcome = Outcome(
        "training", recipe, cohort, classes.tolist(), groups, runs, 1, "CPU", 75.0, curves=curves
    )
    if len(classes) == 2:
        outcome = replace(outcome, positive_class=str(classes[1]), threshold=0.4)
    if not papers:
        return outcome

    def validated(skill):
        return [predict(run, skill, only=["validation"]) for run in numbers]

    classifiers = ["Linear SVM", "Quadratic SVM", "Cubic SVM", "Medium Gaussian SVM", "Coarse Gaussian SVM"]
    classifiers += ["Fine KNN", "Medium KNN", "Weighted KNN", "Cosine KNN", "Bagged Trees"]
    stages = {"Fused features": 8192, "Mean threshold": 2640, "Genetic selection": 1283, "Kurtosis gate": 792}
    arms = [
        *(Arm("setting", name, validated(1 + i / 4), name == "E") for i, name in enumerate("ABCDE")),
        Arm("augmentation", "With augmentation", validated(2), True),
        Arm("augmentation", "Without augmentation", validated(1.5)),
        *(
            Arm("classifier", name, [predict(1, train="cross-validation")], name == "Cubic SVM", 792, 0.31)
            for name in classifiers
        ),
        *(Arm("stage", n, [predict(1, only=["validation", "test"])], columns=c) for n, c in stages.items()),
    ]
    generations = np.arange(1.0, 101)
    search = [
        Curve(1, "Genetic search", series, list(generations), list(0.1 + lag / (generations + 9)))
        for series, lag in (("Best", 0.5), ("Mean", 0.8))
    ]
    angles = 2 * np.pi * labels / len(classes)
    scatter = 2 * np.c_[np.cos(angles), np.sin(angles)] + random.normal(size=(len(samples), 2))
    return replace(outcome, arms=arms, curves=curves + search, scatter=scatter)


def saved(folder, outcome):
    save_results(folder, outcome, Progress())
    return load_results(folder)
