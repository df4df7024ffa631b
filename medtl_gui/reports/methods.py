"""A methods section, made from what the run recorded."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from medtl_gui.base.wording import counted, listed
from medtl_gui.evaluation.answers import RESAMPLES
from medtl_gui.experiments.result_data import Results
from medtl_gui.learning.catalogue import BACKBONES
from medtl_gui.learning.variants import BLENDED_SHARE
from medtl_gui.reports.caveats import patients_on_both_sides
from medtl_gui.reports.privacy import publishable
from medtl_gui.reports.summary import basis, operating_point
from medtl_gui.reports.tables import averaging_note

Keys = defaultdict[str, Any]

_ENHANCEMENTS = {
    "bottom-hat": "bottom-hat filtering",
    "dehazed": "bottom-hat filtering and dark-channel dehazing",
    "ycbcr": "bottom-hat filtering, dark-channel dehazing and conversion to YCbCr",
}
_AUGMENTATIONS = {
    "none": "were not augmented",
    "flips": "were augmented with flips and rotations",
    "standard": "were augmented with flips, rotation, scale, shift, gamma and gain",
    "strong": "were augmented with flips, any rotation, scale, shift, gamma, gain and, if in colour, tint",
    "302-fold": "were augmented 302-fold with a horizontal flip, noise, scale, shift, rotation and gamma",
}
_SETTINGS = {"E": "last layer", "D": "last two layers or blocks", "C": "last three layers or blocks"}
_SETTINGS |= {"B": "last four layers or blocks", "A": "last five layers or blocks"}


def method_name(results: Results) -> str:
    return publishable(f"{results.recipe.get('name', 'unnamed')}, {_backbone(results)}", results)


def methods_text(results: Results) -> str:
    # Another release may not have had one of today's keys.
    recipe: Keys = defaultdict(lambda: 0, results.recipe)
    origin = [] if results.kind == "training" else ["The model had been trained on other data, as follows."]
    paragraphs = [
        [_data(results), *_slices(results), *_split(results, recipe)],
        [*origin, _preprocessing(recipe), *_network(results, recipe), *_classifier(results, recipe)],
        _statistics(results),
        [_software(results, recipe)],
    ]
    return "\n\n".join(" ".join(sentences) for sentences in paragraphs)


def _backbone(results: Results) -> str:
    key = results.recipe.get("backbone", "network")
    return BACKBONES[key].title if key in BACKBONES else key


def _size(results: Results, samples: np.ndarray) -> str:
    patients = results.images.patients_among(samples)
    return counted(len(samples), "image") + (f" of {counted(patients, 'patient')}" if patients else "")


def _data(results: Results) -> str:
    labels = results.images.labels
    counts = np.bincount(labels, minlength=len(results.classes))
    classes = listed([f"{name} ({n:,})" for name, n in zip(results.classes, counts, strict=True) if n], 100)
    return (
        f"After an audit for unreadable files, duplicates and conflicting labels, the "
        f"{'synthetic ' if results.synthetic else ''}data comprised "
        f"{_size(results, np.arange(len(labels)))}, labelled {classes}."
    )


def _slices(results: Results) -> Iterator[str]:
    """From the audit, as an evaluation's recipe is the model's and not the data's."""
    for finding in results.findings:
        if choice := re.match(r"(?:The middle (\d+)|Slices (\S+)) of each", finding.action):
            which = f"the middle {choice[1]} slices" if choice[1] else f"slices {choice[2]}"
            yield f"Of each volume, {which} were used."


def _split(results: Results, recipe: Keys) -> list[str]:
    if results.kind == "evaluation":
        return [
            "All served as the test part. Images that the model had seen, matched by content, and all others "
            "of their patients had been left out first."
        ]
    if results.split_by_image:
        unit = "by image, not by patient, keeping duplicates together"
    elif results.unit != "patient":
        unit = "keeping duplicates and look-alike images together, as patients were unknown"
    elif shared := patients_on_both_sides(results):
        unit = f"with {counted(shared, 'patient')} in both the test part and another"
    else:
        unit = "by patient, keeping duplicates together"
    run = results.chosen
    train, validation, test = (
        _size(results, run.samples[run.parts == p]) for p in ("train", "validation", "test")
    )
    if results.pooled:
        return [
            f"They were split into {len(results.runs)} folds {unit}. Each fold was tested once, by a model "
            "trained and validated on the others, and the folds’ predictions were pooled.",
            "The model that was best on validation was saved.",
        ]
    sentences = [
        f"They were split {unit}, into training ({train}), validation ({validation}) and test ({test})."
    ]
    if results.ready_made_split and recipe["ready_made_split"]:
        sentences.append("The data came with a ready-made split.")
    if unused := len(results.images.labels) - len(run.samples):
        sentences.append(f"To keep its parts apart, {counted(unused, 'image')} had to be left out.")
    if len(results.runs) > 1:
        sentences.append(
            f"Training was run {len(results.runs)} times, with new seeds{_fresh(results)}, against the same "
            "test part; the sizes given are those of the run that was best on validation, whose model was "
            "saved."
        )
    return sentences


def _fresh(results: Results) -> str:
    parts = {np.sort(run.samples[run.parts == "validation"]).tobytes() for run in results.runs}
    return " and validation parts" if len(parts) > 1 else ""


def _preprocessing(recipe: Keys) -> str:
    enhancement = _ENHANCEMENTS.get(recipe["enhancement"])
    return (
        "Grey images were scaled between their own 0.5th and 99.5th intensity percentiles. "
        f"Images were {'cropped to the anatomy, ' if recipe['crop'] else ''}"
        f"{f'enhanced by {enhancement}, and ' if enhancement else ''}"
        f"resized to {recipe['image_size']} × {recipe['image_size']} pixels."
    )


def _network(results: Results, recipe: Keys) -> list[str]:
    weights = "weights from a local file" if recipe["weights"] else "its published pretrained weights"
    if results.kind == "evaluation":
        weights = "pretrained weights"  # a model does not record which file they came from
    network = f"{_backbone(results)}, with {weights},"
    if not recipe["epochs"]:
        return [f"{network} was kept frozen and used to extract features."]
    compared = [arm for arm in results.arms if arm.comparison == "setting"]
    setting = next((arm.name[-1] for arm in compared if arm.chosen), recipe["setting"])
    replaced = f" with its {_SETTINGS[setting]} replaced (setting {setting})" if setting in _SETTINGS else ""
    sentences = [f"{network} was fine-tuned{replaced}."]
    if recipe["frozen_layers"]:
        sentences.append(
            f"Its first {counted(recipe['frozen_layers'], 'layer')} (stem and blocks) stayed frozen."
        )
    by_patient = recipe["sampling"] == "patients"
    if by_patient:
        sentences.append(
            "Within a class, each patient was drawn in proportion to the square root of their images."
        )
    balance = "classes drawn equally often" if by_patient else "a class-weighted loss"
    if compared:
        settings = listed(arm.name[-1] for arm in compared)
        sentences.append(
            f"That setting was chosen from {settings} by its mean {_criterion(recipe)} on validation, over "
            f"{counted(len(compared[0].predictions), 'separate run')} of each."
        )

    optimiser = {"sgd": f"SGD (momentum {recipe['momentum']:g})", "adamw": "AdamW"}.get(recipe["optimiser"])
    details = [
        f"a {recipe['schedule']} learning rate {'peaking at' if recipe['schedule'] == 'one-cycle' else 'of'} "
        f"{recipe['learning_rate']:g}"
        + (
            f" ({recipe['new_layer_factor']:g} times that in new layers)"
            if recipe["new_layer_factor"] != 1
            else ""
        ),
        *(
            f"a rate factor of {factor:g} in {layer}"
            for layer, factor in dict(recipe["rate_factors"] or {}).items()
        ),
        f"weight decay {recipe['weight_decay']:g}",
        f"batches of {recipe['batch_size']}",
        *([f"label smoothing {recipe['label_smoothing']:g}"] if recipe["label_smoothing"] else []),
        balance if recipe["class_weighting"] else "no class weighting",
    ]
    length = counted(recipe["epochs"], "epoch")
    if recipe["patience"]:
        length = (
            f"at most {length}, stopping after {recipe['patience']} without improvement on validation "
            "and keeping the best epoch’s weights"
        )
    sentences.append(
        f"Training used {optimiser or recipe['optimiser']} with {listed(details, 100)}, for {length}."
    )

    augmented = _AUGMENTATIONS.get(recipe["augmentation"], f"were augmented ({recipe['augmentation']})")
    if recipe["augmentation"] == "302-fold" and recipe["augmentation_share"] < 1:
        augmented += f", of which each epoch drew {100 * recipe['augmentation_share']:.3g}%"
    sentences.append(f"Training images {augmented}.")
    if recipe["mixup"]:
        sentences.append(
            f"For the first {BLENDED_SHARE:.0%} of training, pairs of images and their labels were blended "
            f"(mixup, alpha {recipe['mixup']:g}; Zhang et al. 2018)."
        )
    if any(arm.comparison == "augmentation" for arm in results.arms):
        sentences.append("Training was repeated without augmentation, for comparison on validation.")
    return sentences


def _criterion(recipe: Keys) -> str:
    return "balanced accuracy" if recipe["class_weighting"] else "accuracy"


def _classifier(results: Results, recipe: Keys) -> list[str]:
    sentences = []
    if recipe["selection"] == "genetic":
        steps = [
            *(["a mean threshold"] if recipe["mean_threshold"] else []),
            f"a genetic algorithm (population {recipe['population']}, {recipe['generations']} generations, "
            f"selection pressure {recipe['selection_pressure']:g}, "
            f"mutation rate {recipe['mutation_rate']:g})",
            *(["a kurtosis gate"] if recipe["kurtosis_gate"] else []),
        ]
        kept = [arm.columns for arm in results.arms if arm.comparison == "stage" and arm.columns]
        outcome = f", from {kept[0]:,} columns to {kept[-1]:,}" if kept else ""
        sentences.append(
            f"The network’s last two stages were fused, and reduced by {listed(steps)}{outcome}."
        )
    compared = [arm for arm in results.arms if arm.comparison == "classifier"]
    if chosen := next((arm.name for arm in compared if arm.chosen), None):
        barred = " (the KNNs could not, as the search had used one there)" * (
            recipe["selection"] == "genetic"
        )
        sentences.append(
            f"{len(compared)} classifiers were fitted, and the {_classifier_name(recipe)} was kept unless "
            f"another did clearly better on validation{barred}. The saved model uses {chosen}."
        )
    elif recipe["classifier"] != "softmax":
        sentences.append(f"The features went to a {_classifier_name(recipe)} classifier.")
    sentences.append("Probabilities were calibrated on validation.")
    if results.kind == "training" and not results.versions.get("MedTL", "").startswith(("0.1.", "0.2.")):
        sentences.append(
            "They were drawn up to halfway towards even odds for images further from the training images "
            "than 95% of validation images."
        )
    if results.threshold is not None and results.positive_class is not None:
        sentences.append(f"An image was called {results.positive_class} {operating_point(results)}.")
        sentences.append("The threshold maximised sensitivity plus specificity on validation.")
    if recipe["scale"] == "reduced":
        sentences.append("The recipe was run at reduced scale.")
    return sentences


def _classifier_name(recipe: Keys) -> str:
    name = str(recipe["classifier"]).replace("-", " ").replace("gaussian", "Gaussian")
    return name.replace("svm", "SVM").replace("knn", "KNN")


def _statistics(results: Results) -> list[str]:
    unit = results.unit
    sentences = [
        f"Results are from the test part ({basis(results)}), which no fit or choice had seen.",
        averaging_note(results),
        f"95% intervals are expanded percentile intervals from {RESAMPLES:,} bootstrap resamples of {unit}s, "
        f"widened where needed by the rule of three for kinds of {unit} that the test part missed.",
    ]
    if len(results.test.answers.predicted) > 1:
        sentences.append(f"Each resample drew its {unit}s once for all runs. SDs over runs divide by n.")
    return sentences


def _software(results: Results, recipe: Keys) -> str:
    versions = listed((f"{name} {version}" for name, version in results.versions.items()), 100)
    precision = f", {recipe['precision']} precision" if recipe["precision"] in ("float32", "bfloat16") else ""
    if results.kind == "evaluation":
        precision = ""  # it is that of the training
    return (
        f"The recipe was {publishable(str(recipe['name']), results)} (seed {recipe['seed']}{precision}). "
        f"The {results.kind} ran on {results.device}. Software: {versions}."
    )
