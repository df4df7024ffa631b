"""What a reader must be told beside every figure of a run."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from medtl_gui.base.wording import counted, listed
from medtl_gui.experiments.result_data import Results
from medtl_gui.reports.privacy import publishable

_FEW_PATIENTS = 5
# The split warns of these before training. Here they are worked out again from the predictions.
_SAID_HERE = (
    "Split by image",
    "Patients were unknown",
    "The patient was unknown",
    "The test part has only one",
    "The ready-made test part has no",
)


@dataclass(frozen=True)
class Caveat:
    tag: str  # a few words, for a page's foot or a table's cell
    text: str


def caveats(results: Results) -> list[Caveat]:
    """The gravest first."""
    shortcuts = " ".join(finding.message for finding in results.findings if finding.kind == "shortcut")
    found = [*_design(results), *_thin_classes(results)]
    if shortcuts:
        found.append(Caveat("possible shortcut", f"Possible shortcut. {publishable(shortcuts, results)}"))
    notes = [f"{each.message} {each.action}" for each in results.findings if each.kind == "already-seen"]
    notes += [note for note in results.notes if not note.startswith(_SAID_HERE)]
    return found + [Caveat("further notes", publishable(note, results)) for note in dict.fromkeys(notes)]


def tags(found: list[Caveat]) -> str:
    return ", ".join(dict.fromkeys(caveat.tag for caveat in found))


def _design(results: Results) -> Iterator[Caveat]:
    if results.synthetic:
        yield Caveat("synthetic data", "Synthetic images: these figures say nothing about real patients.")
    if results.split_by_image:
        yield Caveat(
            "split by image",
            "Split by image, not by patient: the model may recognise patients that it was trained on, "
            "so these figures are optimistic and their intervals too narrow.",
        )
    elif shared := patients_on_both_sides(results):
        yield Caveat(
            "patients in both training and test",
            f"{counted(shared, 'test patient')} also gave training images, so these figures are optimistic.",
        )
    unknown = results.images.patient_numbers < 0
    if unknown.any():
        share = "" if unknown.all() else f" for {counted(int(unknown.sum()), 'image')}"
        risk = "be in both training and test" if results.kind == "training" else "count several times"
        yield Caveat(
            "patients unknown",
            f"Patients were unknown{share}: one patient may {risk}, "
            "so these figures may look better and surer than they are.",
        )
    if results.recipe.get("scale") == "reduced":
        yield Caveat("reduced scale", "Trained at reduced scale, not with the recipe’s full protocol.")


def patients_on_both_sides(results: Results) -> int:
    numbers = results.images.patient_numbers
    shared: set[int] = set()
    for run in results.runs:
        test = run.parts == "test"
        shared.update(np.intersect1d(numbers[run.samples[test]], numbers[run.samples[~test]]).tolist())
    return len(shared - {-1})


def _thin_classes(results: Results) -> Iterator[Caveat]:
    answers, unit = results.test.answers, results.unit
    having = {name: answers.patients_among(answers.truth == c) for c, name in enumerate(results.classes)}
    if absent := [name for name, count in having.items() if count == 0]:
        yield Caveat("untested classes", f"Not tested on {listed(absent)}: the test part had no such images.")
    if alone := [name for name, count in having.items() if count == 1]:
        yield Caveat(
            f"a class with one test {unit}",
            f"Only one test {unit} for {listed(alone)}: that result has no interval, and widens the others.",
        )
    if few := [name for name, count in having.items() if 1 < count < _FEW_PATIENTS]:
        yield Caveat(
            f"few test {unit}s",
            f"Fewer than {_FEW_PATIENTS} test {unit}s for {listed(few)}: the intervals are rough.",
        )
