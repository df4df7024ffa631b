"""Runs a model over the cases of a folder."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from medtl_gui.base.progress import Progress
from medtl_gui.base.threads import cancelling
from medtl_gui.imaging.scan import BadFile, Frame
from medtl_gui.studies.streaming import answer_frames, read_frames
from medtl_gui.studies.worklist_cases import Case, Failure
from medtl_gui.studies.worklist_rows import Row, Source, Tally

if TYPE_CHECKING:
    from medtl_gui.models.card import Card
    from medtl_gui.models.model import Model

HELD_BACK = "was held back because the model is for chosen slices: it cannot tell which slices show a lesion."
NOT_REACHED = "was not reached before the worklist was stopped."


@dataclass
class Worklist:
    """Every case is in `rows`, `failures` or `waiting`, so that no table can leave one out."""

    card: "Card"
    model_name: str
    model_identity: str
    waiting: dict[Case, None]  # in order
    failures: list[Failure] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)

    @classmethod
    def of(cls, model: "Model", cases: Sequence[Case], failures: Sequence[Failure]) -> "Worklist":
        return cls(model.card, model.name, model.identity, dict.fromkeys(cases), list(failures))

    @property
    def held_back(self) -> list[Case]:
        return [failure.case for failure in self.failures if failure.cause == HELD_BACK]

    @property
    def unscored(self) -> list[Failure]:
        return [*self.failures, *(Failure(case, NOT_REACHED) for case in self.waiting)]

    def copy(self) -> "Worklist":
        return replace(self, waiting=dict(self.waiting), failures=list(self.failures), rows=list(self.rows))

    def take(self, outcome: Row | Failure) -> None:
        del self.waiting[outcome.case]
        if isinstance(outcome, Row):
            self.rows.append(outcome)
        else:
            self.failures.append(outcome)

    def release_held_back(self) -> None:
        self.waiting |= dict.fromkeys(self.held_back)
        self.failures = [failure for failure in self.failures if failure.cause != HELD_BACK]


def by_cause(failures: Sequence[Failure]) -> dict[str, list[Failure]]:
    """The commonest cause first."""
    groups: dict[str, list[Failure]] = {}
    for failure in failures:
        groups.setdefault(failure.heading, []).append(failure)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def score_cases(
    model: "Model",
    cases: Sequence[Case],
    progress: Progress,
    take: Callable[[Row | Failure], None],
    *,
    sweep: bool = False,
) -> None:
    """`take` gets each case's outcome, in order. `sweep` lets a model for chosen slices see whole volumes."""
    frames = _frames(model.card, cases, sweep or not model.card.chosen_slices_only, cancelling(progress))
    progress.step("Classifying", 0, len(cases))
    with closing(answer_frames(model, frames, progress, expected=len(cases))) as answers:
        for done, (tally, own) in enumerate(groupby(answers, lambda each: each.tag[0])):
            for each in own:
                _, source, share = each.tag
                if each.answer:
                    tally.add(each.answer, source)
                else:
                    tally.failed(each.error.cause if isinstance(each.error, BadFile) else str(each.error))
                progress.step("Classifying", int(100 * (done + share)), 100 * len(cases))
            take(tally.row() if tally.scored else Failure(tally.case, tally.cause))


def _frames(
    card: "Card", cases: Sequence[Case], sweep: bool, progress: Progress
) -> Iterator[tuple[tuple[Tally, Source, float], Frame | BadFile]]:
    """At least one item for every case. The float is how much of the case is then done."""
    healthy = card.healthy_classes
    for case in cases:
        tally = Tally(case, card.classes, healthy)
        for part, opener in enumerate(case.openers):
            try:
                with opener(progress) as scan:
                    if scan.frame_count > 1 and not sweep:
                        raise BadFile(scan.path, HELD_BACK)
                    tally.opened(scan)
                    for index, frame in read_frames(scan):
                        share = (part + (index + 1) / scan.frame_count) / len(case.openers)
                        yield (tally, scan.source(index), share), frame
            except BadFile as error:
                yield (tally, (Path(), 0), (part + 1) / len(case.openers)), error.with_traceback(None)
