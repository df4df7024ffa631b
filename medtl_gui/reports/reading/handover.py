"""What is handed on from a reading. The PDF and the DICOM objects both say just this."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from medtl_gui import RESEARCH_USE
from medtl_gui.base.wording import counted, listed
from medtl_gui.imaging.scan import Scan
from medtl_gui.imaging.windowing import Window
from medtl_gui.models.class_names import is_healthy
from medtl_gui.studies.codes import case_code
from medtl_gui.studies.decisions import Entry, Verdict, pair
from medtl_gui.studies.findings import DECLINED, UNREADABLE, UNSCANNED, find_findings, unanswered
from medtl_gui.studies.patient_details import names_in_pixels
from medtl_gui.studies.review import Review
from medtl_gui.studies.scores import Scores
from medtl_gui.studies.wording import OUTSIDE_EXPERIENCE, percentage, place, verdict

if TYPE_CHECKING:
    from medtl_gui.models.engine import Engine
    from medtl_gui.models.model import Model

MOST_UNREVIEWED = 100  # listed; what the reader has touched is always listed


@dataclass(frozen=True)
class Remark:
    """A finding, a rejected suggestion or a note."""

    number: int  # of a finding, from 1; else 0
    first: int
    last: int
    frame: int  # the one to show
    where: str
    suggested: str  # by the model
    probability: float | None
    uncertain: bool
    unusual: bool  # its key image
    label: str  # what it stands as; empty unless it is a finding
    verdict: Verdict
    decision: str  # in words
    note: str

    @property
    def suggestion(self) -> str:
        if self.probability is None:
            return self.suggested or "none"
        cautions = ", a close call" * self.uncertain + ", an unusual image" * self.unusual
        return f"{self.suggested}, {percentage(self.probability)}{cautions}"

    @property
    def rejected(self) -> bool:
        return not self.label and self.verdict != Verdict.OPEN and not (self.suggested == "" or self.agreed)

    @property
    def agreed(self) -> bool:
        return self.verdict == Verdict.CONFIRMED


@dataclass(frozen=True, eq=False)
class Handover:
    scan: Scan
    model: "Model"
    engine: Callable[[], "Engine"]  # made when first wanted
    scores: Scores
    findings: list[Remark]  # the reader's first, then by rank
    unlisted: int  # further unreviewed findings
    others: list[Remark]  # rejected suggestions, images that the reader called healthy, and notes
    frame: int  # shown if there is no finding
    window: Window | None
    code: str
    names_in_pixels: bool

    @property
    def source_file(self) -> Path:
        return self.scan.files()[0]

    @property
    def headline(self) -> str:
        """Never says that a study is normal."""
        if len(self.scores) == 1 and (answer := self.scores.answer(0)):
            decided = [each for each in self.findings + self.others if each.verdict != Verdict.OPEN]
            if decided and not decided[-1].agreed:
                return f"Reader: {decided[-1].decision}."
            return f"{verdict(answer)[0]}. {'Confirmed by the' if decided else 'Not reviewed by a'} reader."
        own = Counter(each.label for each in self.findings if each.verdict != Verdict.OPEN)
        waiting = len(self.findings) - own.total() + self.unlisted
        parts = []
        if own:
            kinds = listed(f"{label} ({count:,})" for label, count in own.most_common())
            parts.append(f"{counted(own.total(), 'finding')} upheld by the reader: {kinds}.")
        if waiting:
            parts.append(f"{counted(waiting, 'finding')} suggested by the model and not reviewed.")
        if parts:
            return "\n".join(parts)
        answered = int(self.scores.answered.sum())
        if not answered:
            return "Not assessed: the model gave no answer for any image."
        if any(each.rejected for each in self.others):
            return "No finding stands: the reader rejected every suggestion."
        if answered < len(self.scores):
            return f"Not fully assessed: {answered:,} of {len(self.scores):,} images answered, none flagged."
        return "Nothing flagged by the model."

    @property
    def more(self) -> str:
        if not self.unlisted:
            return ""
        return f"{counted(self.unlisted, 'further suggestion')} of lower rank not listed."

    @property
    def coverage(self) -> str:
        counts = {kind: int(mask.sum()) for kind, mask in unanswered(self.scores).items()}
        rest = ", ".join(f"{count:,} {kind}" for kind, count in counts.items())
        return f"{counted(len(self.scores), 'image')}: {int(self.scores.answered.sum()):,} answered, {rest}."

    @property
    def cautions(self) -> list[str]:
        total = len(self.scores)
        missed = {kind: int(mask.sum()) for kind, mask in unanswered(self.scores).items()}
        reasons = {
            UNSCANNED: "Partial scan: {} not been put to the model.",
            DECLINED: f"{OUTSIDE_EXPERIENCE}: {{}} no answer, which does not mean normal.",
            UNREADABLE: "{} no answer, as the data could not be read.",
        }
        cautions = self.model.card.cautions
        for kind, sentence in reasons.items():
            if count := missed[kind]:
                part = "this image" if total == 1 else f"{count:,} of {total:,} images"
                cautions.append(sentence.format(f"{part} {'has' if count == 1 else 'have'}"))
        # A damaged neighbour is reported by its path.
        own = [each for each in self.scan.warnings if not ("/" in each or "\\" in each or each[0].islower())]
        if left_out := len(self.scan.warnings) - len(own):
            own.append(f"{counted(left_out, 'file')} beside this study could not be read.")
        if missing := sum(gap.missing for gap in self.scan.gaps):
            own.append(f"The series lacks {counted(missing, 'slice')}.")
        return cautions + own

    def where(self, first: int, last: int) -> str:
        return _where(self.scores, first, last)


def gather(
    scan: Scan,
    model: "Model",
    scores: Scores | None = None,
    review: Review | None = None,
    frame: int | None = None,
    window: Window | None = None,
    asked: bool = True,
) -> Handover:
    """Without scores, only `frame` is put to the model, and only if the reader `asked` about it."""
    from medtl_gui.models.engine import Engine

    engine = cache(partial(Engine, model))
    frame = scan.frame_count // 2 if frame is None else frame
    if scores is None or not scores.scored.any():
        scores = Scores.empty(scan.frame_count, model.classes, scan.times())
        if asked:
            scores.record(frame, engine().explain(scan.frame(frame)), (0, 0, 0))
    elif scores.unreadable[frame]:
        readable = np.flatnonzero(scores.scored)
        frame = int(readable[abs(readable - frame).argmin()])
    entries = pair(find_findings(scores, model.card.healthy_classes), review.decisions if review else ())
    findings: list[Remark] = []
    others, unreviewed = [], 0
    for entry in sorted(entries, key=lambda entry: not entry.decided):
        label = _standing(entry)
        if label and not entry.decision and (unreviewed := unreviewed + 1) > MOST_UNREVIEWED:
            continue
        if label:
            findings.append(_remark(entry, len(findings) + 1, label, scores))
        else:
            others.append(_remark(entry, 0, "", scores))
    findings = [_shown_elsewhere(each, others, scores) for each in findings]
    others.sort(key=lambda each: each.first)
    unlisted = max(0, unreviewed - MOST_UNREVIEWED)
    code = case_code(scan.files()[0])
    return Handover(
        scan, model, engine, scores, findings, unlisted, others, frame, window, code, names_in_pixels(scan)
    )


def model_words(model: "Model") -> str:
    return f"{model.name}, checksum {model.identity or 'unknown'}"


def burned_lines(model: "Model | None") -> list[str]:
    """What every picture that leaves MedTL says in its own pixels."""
    if model is None:
        return [RESEARCH_USE]
    return [f"{model.question} Model {model_words(model)}.", *model.card.cautions, RESEARCH_USE]


def _standing(entry: Entry) -> str:
    """The class that an entry stands as after the reader's word, if it stands."""
    if entry.decision and entry.decided:
        return "" if is_healthy(entry.decision.label) else entry.decision.label
    return entry.finding.label if entry.finding else ""


def _remark(entry: Entry, number: int, label: str, scores: Scores) -> Remark:
    finding, decision = entry.finding, entry.decision
    span = finding or decision
    assert span is not None
    return Remark(
        number,
        span.first,
        span.last,
        entry.frame,
        _where(scores, span.first, span.last),
        finding.label if finding else decision.suggested if decision else "",
        finding.score if finding else None,
        bool(finding and finding.uncertain),
        bool(finding and scores.unusual[finding.key]),
        label,
        decision.verdict if decision else Verdict.OPEN,
        decision.words if decision and entry.decided else "Not reviewed",
        decision.note if decision else "",
    )


def _shown_elsewhere(finding: Remark, others: list[Remark], scores: Scores) -> Remark:
    """An image that the reader rejected by itself must not stand for the finding around it."""
    rejected = {each.frame for each in others if each.rejected}
    if finding.frame not in rejected or finding.label not in scores.classes:
        return finding
    column = scores.classes.index(finding.label)
    rest = [at for at in range(finding.first, finding.last + 1) if at not in rejected]
    rest = [at for at in rest if scores.answered[at]]
    return replace(
        finding, frame=max(rest, key=lambda at: scores.probabilities[at, column], default=finding.frame)
    )


def _where(scores: Scores, first: int, last: int) -> str:
    times = () if scores.seconds is None else (float(scores.seconds[first]), float(scores.seconds[last]))
    return place(first, last, *times)
