"""Whether a model may be run in bfloat16, and which of its answers must then be redone in float32."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Self

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from medtl_gui.base.errors import Cancelled
from medtl_gui.base.log import log_error
from medtl_gui.base.progress import Progress
from medtl_gui.learning.compute import choose_compute
from medtl_gui.learning.inference import Readout
from medtl_gui.models.answer import Answer
from medtl_gui.models.model import BATCH, Model

Read = Callable[[np.ndarray], Readout]
_Reading = tuple[list[Answer], np.ndarray]  # and each one's `_strangeness`

_STAGE = "Checking the fast scan"
KEY = "bfloat16"  # in a model's extras
LEAST_AGREEMENT, MOST_SENSITIVITY_LOST = 0.995, 0.005
FEWEST_PICTURES, MOST_PICTURES = 200, 1000  # fewer cannot show 99.5%
_MOST_REDONE = 0.3  # beyond which float32 alone is about as quick
_DEVIATIONS = 3.5  # of bfloat16's error, within which a call is close
_FOR_IMITATION = 1.5  # wider margins, as a real processor rounds in other places
_LEAST_MARGIN = 0.02


@dataclass(frozen=True)
class Margins:
    """How near an answer may be to another before it is redone. Both are logarithms of ratios."""

    classes: Annotated[float, Field(ge=0, le=100)]
    familiarity: Annotated[float, Field(ge=0, le=100)]

    @classmethod
    def of(cls, model: Model) -> Self | None:
        """None unless the model has passed the check."""
        verdict = model.extras.get(KEY)
        if not (isinstance(verdict, dict) and verdict.get("passed") is True):
            return None
        try:
            return TypeAdapter(cls).validate_python(verdict)
        except ValidationError:
            return None

    def close(self, model: Model, answers: list[Answer], strangeness: np.ndarray) -> np.ndarray:
        """The rows whose answer would change if they moved by a margin."""
        predicted = np.array([answer.predicted for answer in answers])
        weakened = np.array([answer.probabilities for answer in answers], float)
        weakened[np.arange(len(answers)), predicted] *= np.exp(-self.classes)
        overturned = model.decision.call(weakened / weakened.sum(axis=1, keepdims=True)) != predicted
        declined = np.array([answer.unfamiliar for answer in answers])
        return np.flatnonzero(overturned & ~declined | (abs(strangeness) < self.familiarity))


def cascade(
    model: Model, batch: np.ndarray, rough: Read, redo: Callable[[np.ndarray], list[Answer]], margins: Margins
) -> list[Answer]:
    """`redo` gives some rows' answers in float32."""
    readout = rough(batch)
    answers = model.judge(batch, readout)
    if len(rows := margins.close(model, answers, _strangeness(model, readout))):
        for row, answer in zip(rows, redo(rows), strict=True):
            answers[row] = answer
    return answers


def compare(exact: list[Answer], found: list[Answer], labels: np.ndarray) -> tuple[float, float]:
    """The share of answers that agree, and the most sensitivity that any class loses."""
    wanted, given = (np.array([-1 if a.unfamiliar else a.predicted for a in each]) for each in (exact, found))
    lost = (wanted == labels).astype(float) - (given == labels)
    return float((wanted == given).mean()), max(float(lost[labels == k].mean()) for k in np.unique(labels))


def with_precision_check(
    model: Model, pictures: np.ndarray, rows: np.ndarray, labels: np.ndarray, progress: Progress
) -> Model:
    """The model with its verdict, from the `rows` of pictures and labels that it did not learn from.

    With too few of them it gets none, and so runs in float32. A processor without bfloat16 imitates its
    rounding, so that the model is as quick on other computers as if it had been trained there.
    """
    model = replace(model, extras={key: value for key, value in model.extras.items() if key != KEY})
    if len(rows) < FEWEST_PICTURES:
        return model
    imitated = choose_compute("cpu").precision != "bfloat16"
    rows = np.sort(np.random.default_rng(0).permutation(rows)[:MOST_PICTURES])
    try:
        verdict = _verdict(
            model, _readings(model, pictures, rows, imitated, progress), labels[rows], imitated
        )
    except Cancelled:
        raise
    except Exception as error:  # no reason to lose a trained model
        log_error(error)
        return model
    return replace(model, extras={**model.extras, KEY: verdict})


def _readings(
    model: Model, pictures: np.ndarray, rows: np.ndarray, imitated: bool, progress: Progress
) -> list[_Reading]:
    """In bfloat16, and then in float32."""
    from medtl_gui.models.engine_graph import Graph, graph_of

    progress.step(_STAGE)
    graph, readings = graph_of(model), []
    for done, precision in enumerate(("imitation" if imitated else "bfloat16", "float32")):
        read, parts, answers = Graph(graph, precision, 1).read, [], []
        for start in range(0, len(rows), BATCH):
            progress.step(_STAGE, done * len(rows) + start, 2 * len(rows))
            batch = pictures[rows[start : start + BATCH]]
            readout = read(batch)
            parts.append(_strangeness(model, readout))
            answers += model.judge(batch, readout)
        readings.append((answers, np.concatenate(parts)))
    return readings


def _verdict(model: Model, readings: list[_Reading], labels: np.ndarray, imitated: bool) -> dict[str, float]:
    (rough, rough_strangeness), (exact, exact_strangeness) = readings
    given, wanted = (np.log(np.clip([a.probabilities for a in each], 1e-6, 1)) for each in (rough, exact))
    lead_error = np.diff(np.take_along_axis(given - wanted, wanted.argsort(axis=1)[:, -2:], axis=1))
    errors = (lead_error, rough_strangeness - exact_strangeness)
    deviations = _DEVIATIONS * (_FOR_IMITATION if imitated else 1)
    margins = Margins(*(max(_LEAST_MARGIN, deviations * float(np.sqrt(np.mean(e**2)))) for e in errors))
    redone = set(margins.close(model, rough, rough_strangeness).tolist())
    found = [(exact if row in redone else rough)[row] for row in range(len(exact))]
    agreement, lost = compare(exact, found, labels)
    share = len(redone) / len(exact)
    return asdict(margins) | {
        "passed": agreement >= LEAST_AGREEMENT and lost <= MOST_SENSITIVITY_LOST and share <= _MOST_REDONE,
        "pictures": len(exact),
        "agreement": agreement,
        "sensitivity_lost": lost,
        "redone": share,
        "imitated": imitated,
    }


def _strangeness(model: Model, readout: Readout) -> np.ndarray:
    """Zero at the limit."""
    return np.log(np.nan_to_num(model.familiarity.strangeness(readout.texture)).clip(1e-6, 1e6))
