"""What a reader must be told beside every figure of a run."""

import numpy as np

from medtl_gui.experiments.result_data import Results
from medtl_gui.reports.privacy import publishable
from medtl_gui.reports.wording import counted, listed

_FEW_PATIENTS = 5


def caveats(results: Results) -> list[str]:
    """The gravest first."""
    shortcuts = [finding.message for finding in results.findings if "shortcut" in finding.kind]
    passed_on = [publishable(text, results) for text in (*shortcuts, *results.notes)]
    return list(dict.fromkeys([*_design(results), *_thin_classes(results), *passed_on]))


def _design(results: Results) -> list[str]:
    found = []
    known = results.images.patient_numbers >= 0
    if results.synthetic:
        found.append("Synthetic practice images: these figures say nothing about real patients.")
    if results.split_by_image:
        found.append(
            "Split by image, not by patient: the model may recognise patients that it was trained on, "
            "so these figures are optimistic and their intervals too narrow."
        )
    elif shared := _patients_on_both_sides(results):
        found.append(
            f"{counted(shared, 'test patient')} also gave training images, so these figures are optimistic."
        )
    if not known.all():
        whose = f"Patients were unknown for {counted(int((~known).sum()), 'image')}" if known.any() else ""
        risk = "one patient may be in both training and test" if results.kind == "training" else ""
        found.append(
            f"{whose or 'Patients were unknown'}: {risk or 'one patient may count several times'}, "
            "so these figures may look better and surer than they are."
        )
    if results.recipe.get("scale") == "reduced":
        found.append("Trained at reduced scale, not with the recipe’s full protocol.")
    return found


def _patients_on_both_sides(results: Results) -> int:
    numbers = results.images.patient_numbers
    shared: set[int] = set()
    for run in results.runs:
        test = run.parts == "test"
        shared.update(np.intersect1d(numbers[run.samples[test]], numbers[run.samples[~test]]).tolist())
    return len(shared - {-1})


def _thin_classes(results: Results) -> list[str]:
    answers, unit = results.test.answers, results.unit
    having = {name: answers.patients_among(answers.truth == c) for c, name in enumerate(results.classes)}
    found = []
    if absent := [name for name, count in having.items() if count == 0]:
        found.append(f"No test images of {listed(absent)}: nothing is known about finding that here.")
    if alone := [name for name, count in having.items() if count == 1]:
        found.append(
            f"Only one test {unit} for {listed(alone)}: that result has no interval and may not generalise."
        )
    if few := [name for name, count in having.items() if 1 < count < _FEW_PATIENTS]:
        found.append(f"Fewer than {_FEW_PATIENTS} test {unit}s for {listed(few)}: the intervals are rough.")
    return found
