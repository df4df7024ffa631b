"""Writes an experiment's outcome to its run folder, and reads it back."""

import hashlib
import json
import platform
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from medtl_gui import __version__
from medtl_gui.base.arrays import read_arrays, write_arrays
from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import read_json, write_json, write_text
from medtl_gui.base.progress import Progress
from medtl_gui.base.tables import write_csv
from medtl_gui.cohorts.cohort import Finding
from medtl_gui.evaluation.intervals import Estimate
from medtl_gui.evaluation.measures import CLASS_MEASURES, MEASURES, Scores, score
from medtl_gui.evaluation.reliability import calibration_error
from medtl_gui.experiments import result_format as stored
from medtl_gui.experiments.outcome import Arm, Curve, Outcome, Predictions
from medtl_gui.experiments.result_checks import check_arrays, check_description, check_texts
from medtl_gui.experiments.result_columns import categorical_columns
from medtl_gui.experiments.result_data import Images, Results

_LIBRARIES = ("torch", "torchvision", "timm", "scikit-learn", "numpy", "scipy", "opencv-python-headless")
_IMAGE_TEXTS = ("paths", "files", "patients")
_IMAGE_ARRAYS = ("frames", "labels", "groups", "fingerprints")
_FINDING_KEYS = ("kind", "message", "action", "files")
_STAGE = "Working out the results"


def save_results(
    folder: Path, outcome: Outcome, progress: Progress, finish: Callable[[Results], None] | None = None
) -> None:
    """`finish` writes what else must be there before results.json marks the run as finished."""
    progress.step(_STAGE, 0, 3)
    images = _images_of(outcome)
    arrays = {name: getattr(images, name) for name in _IMAGE_ARRAYS} | _packed(outcome.runs)
    stamp = hashlib.sha256(arrays["probabilities"].tobytes()).hexdigest()[:16]
    mark = {"format": stored.FORMAT, "stamp": stamp}  # in every file, so that a stray one is noticed
    content = mark | _describe(outcome, images)
    progress.step(_STAGE, 1, 3)

    (folder / stored.RESULTS).unlink(missing_ok=True)  # never leave it beside another outcome's files
    header = ["run", "file", "patient", "part", "label", "prediction", *(f"p_{c}" for c in outcome.classes)]
    write_csv(folder / stored.PREDICTIONS, [*header, "frame"], _prediction_rows(outcome, progress))
    progress.step(_STAGE, 2, 3)
    texts = {name: getattr(images, name) for name in (*_IMAGE_TEXTS, "columns")}
    findings = [{key: getattr(found, key) for key in _FINDING_KEYS} for found in outcome.cohort.findings]
    # Escaped to ASCII, which also keeps a file name that is not valid Unicode.
    write_text(
        folder / stored.IMAGES,
        json.dumps({**mark, "folder": str(images.folder), **texts, "findings": findings}),
    )
    for index, curve in enumerate(outcome.curves):
        arrays[f"curve{index}"] = np.array([curve.x, curve.y], dtype=float)
    if outcome.scatter is not None:
        arrays["scatter"] = outcome.scatter.astype(np.float32)
    write_arrays(folder / stored.ARRAYS, mark | arrays)
    if outcome.arms:
        compared = [run for arm in outcome.arms for run in arm.predictions]
        write_arrays(folder / stored.COMPARISONS, mark | _packed(compared))
    if finish:
        finish(_read(folder, content))
    write_json(folder / stored.RESULTS, content)


def mark_final_fit(folder: Path, note: str) -> None:
    content = stored.read_results_json(folder)
    content["recipe"]["final_fit"] = True
    content["notes"].insert(0, note)
    write_json(folder / stored.RESULTS, content)


def load_results(folder: Path) -> Results:
    content = stored.read_results_json(folder)
    for name in (stored.IMAGES, stored.ARRAYS, *([stored.COMPARISONS] if content.get("arms") else [])):
        if not (folder / name).is_file():
            raise MedTLError(f"The run in {folder} is incomplete: its {name} is missing.")
    try:
        check_description(content)
        results = _read(folder, content)
        check_arrays(results)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise MedTLError(
            f"The run in {folder} is damaged: {stored.RESULTS} and the files beside it have been changed, "
            "or come from different runs."
        ) from error
    return results


def _images_of(outcome: Outcome) -> Images:
    samples, folder = outcome.cohort.samples, outcome.cohort.folder.absolute()
    numbers = {name: number for number, name in enumerate(outcome.classes)}
    inside = folder.as_posix().rstrip("/") + "/"
    return Images(
        folder=folder,
        paths=[sample.path.absolute().as_posix().removeprefix(inside) for sample in samples],
        files=[sample.file for sample in samples],
        patients=[sample.patient for sample in samples],
        columns=categorical_columns(samples),
        frames=np.array([sample.frame for sample in samples]),
        labels=np.array([numbers[sample.label] for sample in samples]),
        groups=np.asarray(outcome.groups),
        fingerprints=outcome.cohort.fingerprints,
    )


def _describe(outcome: Outcome, images: Images) -> dict[str, Any]:
    test = images.gather(outcome.runs, "test")
    if test is None:
        raise MedTLError("There are no test images, so there are no results.")
    if not np.isfinite(test.answers.probabilities).all():
        raise MedTLError("The model's probabilities are not numbers. Train again with a lower learning rate.")
    two_classes = len(outcome.classes) == 2
    positive_class = (outcome.positive_class or None) if two_classes else None
    positive = None if positive_class is None else outcome.classes.index(positive_class)
    scores = score(test.answers, positive)
    return {
        "kind": outcome.kind,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "classes": outcome.classes,
        "positive_class": positive_class,
        "threshold": None if outcome.threshold is None else float(outcome.threshold),
        "synthetic": outcome.synthetic,
        "ready_made_split": any(sample.part == "test" for sample in outcome.cohort.samples),
        "notes": outcome.notes,
        "test": {
            "images": len(test.samples),
            "patients": images.patients_among(test.samples) or None,
            "resampled_groups": test.answers.patient_count,
            "measures": stored.stored_estimates(scores.overall),
            "calibration_error": calibration_error(test.answers, positive),
            "per_class": dict(
                zip(outcome.classes, map(stored.stored_estimates, scores.per_class), strict=True)
            ),
        },
        "runs": [int(run.run) for run in outcome.runs],
        "chosen_run": int(outcome.chosen_run),
        "device": outcome.device,
        "seconds": float(outcome.seconds),
        "recipe": outcome.recipe.model_dump(mode="json"),
        "versions": _versions(),
        "arms": [
            {
                "comparison": arm.comparison,
                "name": arm.name,
                "runs": [int(run.run) for run in arm.predictions],
                "chosen": bool(arm.chosen),
                "columns": None if arm.columns is None else int(arm.columns),
                "seconds": None if arm.seconds is None else float(arm.seconds),
            }
            for arm in outcome.arms
        ],
        "curves": [{"run": int(c.run), "chart": c.chart, "series": c.series} for c in outcome.curves],
    }


def _versions() -> dict[str, str]:
    versions = {"MedTL": __version__, "Python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[library] = metadata.version(library)
    return versions


def _prediction_rows(outcome: Outcome, progress: Progress) -> Iterator[list[object]]:
    for run in outcome.runs:
        progress.check()
        rounded = run.probabilities.astype(float).round(8)
        for index, part, predicted, probabilities in zip(
            run.samples.tolist(), run.parts.tolist(), run.predicted.tolist(), rounded.tolist(), strict=True
        ):
            sample, prediction = outcome.cohort.samples[index], outcome.classes[predicted]
            names = (
                text.encode(errors="backslashreplace").decode() for text in (sample.file, sample.patient)
            )
            yield [run.run, *names, part, sample.label, prediction, *probabilities, sample.frame]


def _packed(runs: Sequence[Predictions]) -> dict[str, np.ndarray]:
    """The runs end to end."""
    parts = np.concatenate([run.parts for run in runs])
    names, codes = np.unique(parts, return_inverse=True)
    return {
        "lengths": np.array([len(run.samples) for run in runs]),
        "samples": np.concatenate([run.samples for run in runs]).astype(np.int32),
        "parts": np.array([stored.PARTS.index(name) for name in names], np.uint8)[codes],
        "probabilities": np.concatenate([run.probabilities for run in runs]),
        "predicted": np.concatenate([run.predicted for run in runs]).astype(np.int32),
    }


def _unpacked(
    arrays: Mapping[str, np.ndarray], numbers: Sequence[int], shape: tuple[int, int]
) -> list[Predictions]:
    """`shape` is how many images and classes the other files describe."""
    samples, probabilities, predicted = arrays["samples"], arrays["probabilities"], arrays["predicted"]
    if samples.max() >= shape[0] or probabilities.shape != (len(samples), shape[1]):
        raise ValueError("the arrays belong to another run")
    ends = arrays["lengths"].cumsum()[:-1]
    columns = (samples, np.array(stored.PARTS, dtype=object)[arrays["parts"]], probabilities, predicted)
    return [Predictions(*run) for run in zip(numbers, *(np.split(c, ends) for c in columns), strict=True)]


def _read(folder: Path, content: Mapping[str, Any]) -> Results:
    texts, arrays = read_json(folder / stored.IMAGES), read_arrays(folder / stored.ARRAYS)
    check_texts(texts)
    compared = read_arrays(folder / stored.COMPARISONS) if content["arms"] else arrays
    if len({str(file.get("stamp")) for file in (content, texts, arrays, compared)}) != 1:
        raise ValueError("the files come from different runs")
    per_image: dict[str, Any] = {name: arrays[name] for name in _IMAGE_ARRAYS}
    per_image |= {name: texts[name] for name in _IMAGE_TEXTS}
    if len({len(column) for column in (*per_image.values(), *texts["columns"].values())}) != 1:
        raise ValueError("the files describe different images")
    images = Images(folder=Path(texts["folder"]), columns=texts["columns"], **per_image)
    classes, test = content["classes"], content["test"]
    shape = (len(images.files), len(classes))
    if content["chosen_run"] not in content["runs"] or content["positive_class"] not in (None, *classes):
        raise ValueError("no such run or class")
    return Results(
        folder=folder,
        finished=datetime.fromisoformat(content["finished"]),
        recipe=dict(content["recipe"]),
        findings=[
            Finding(f["kind"], f["message"], f["action"], tuple(f["files"])) for f in texts["findings"]
        ],
        ready_made_split=bool(content.get("ready_made_split")),
        images=images,
        runs=_unpacked(arrays, content["runs"], shape),
        arms=_read_arms(compared, content["arms"], shape),
        curves=[
            Curve(curve["run"], curve["chart"], curve["series"], *arrays[f"curve{index}"].tolist())
            for index, curve in enumerate(content["curves"])
        ],
        scatter=arrays.get("scatter"),
        scores=Scores(
            _estimates(test["measures"], MEASURES),
            [_estimates(test["per_class"][name], CLASS_MEASURES) for name in classes],
        ),
        calibration_error=float(test["calibration_error"]),
        **{key: content[key] for key in ("kind", "versions", "device", "seconds", "synthetic", "notes")},
        **{key: content[key] for key in ("classes", "positive_class", "threshold", "chosen_run")},
    )


def _read_arms(
    arrays: Mapping[str, np.ndarray], arms: Sequence[Mapping[str, Any]], shape: tuple[int, int]
) -> list[Arm]:
    if not arms:
        return []
    numbers = [number for arm in arms for number in arm["runs"]]
    runs = iter(_unpacked(arrays, numbers, shape))
    return [
        Arm(
            a["comparison"],
            a["name"],
            [next(runs) for _ in a["runs"]],
            a["chosen"],
            a["columns"],
            a["seconds"],
        )
        for a in arms
    ]


def _estimates(entries: Mapping[str, Mapping[str, Any]], names: Sequence[str]) -> dict[str, Estimate]:
    """A measure that the writing release did not know is undefined."""
    return {
        name: Estimate(**{key: float(n) for key, n in entries.get(name, {}).items() if n is not None})
        for name in names
    }
