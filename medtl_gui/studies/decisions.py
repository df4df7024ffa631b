"""The reader's decisions on a study. They name frames, never findings, so they outlast any scan."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from medtl_gui.studies.findings import Finding, Findings


class Verdict(StrEnum):
    OPEN = "open"  # so far only a note
    CONFIRMED = "confirmed"
    CORRECTED = "corrected"  # also a label given where the model suggested none
    DISMISSED = "dismissed"


@dataclass(frozen=True)
class Decision:
    """On a finding's stretch or on one frame. Only `frame` is known to have been looked at."""

    frame: int
    first: int
    last: int
    suggested: str = ""  # the model's class; empty if there was no model, or it declined
    model: str = ""
    on_finding: bool = False
    seconds: float | None = None  # of `frame`, into a video
    verdict: Verdict = Verdict.OPEN
    label: str = ""  # the reader's class; empty unless confirmed or corrected
    note: str = ""
    time: str = ""  # ISO 8601

    @classmethod
    def of_frame(
        cls, frame: int, suggested: str = "", model: str = "", seconds: float | None = None
    ) -> "Decision":
        return cls(frame, frame, frame, suggested, model, False, seconds)

    @classmethod
    def of_finding(cls, finding: Finding, model: str = "") -> "Decision":
        return cls(finding.key, finding.first, finding.last, finding.label, model, True, finding.seconds)

    @property
    def words(self) -> str:
        if self.verdict == Verdict.CORRECTED:
            return f"{'Corrected to' if self.suggested else 'Labelled'} {self.label}"
        return "Not decided" if self.verdict == Verdict.OPEN else self.verdict.capitalize()

    def settles(self, first: int, last: int, key: int, label: str) -> bool:
        """Whether this is the reader's word on a finding, which may have shifted since. A rejection never
        reaches a finding whose strongest frame lies outside what was rejected."""
        if self.suggested != label or not (self.on_finding or first == last):
            return False
        rejected = self.verdict in (Verdict.DISMISSED, Verdict.CORRECTED)
        return self.first <= key <= self.last or (not rejected and first <= self.frame <= last)


@dataclass(frozen=True)
class Entry:
    """A finding with the reader's word on it, or a decision that belongs to no present finding."""

    finding: Finding | None
    decision: Decision | None

    @property
    def frame(self) -> int:
        """The one to show."""
        if self.decision:
            return self.decision.frame
        assert self.finding is not None
        return self.finding.key

    @property
    def decided(self) -> bool:
        return self.decision is not None and self.decision.verdict != Verdict.OPEN


@dataclass(frozen=True, eq=False)
class Entries(Sequence[Entry]):
    """The findings in their order, then every other decision by frame: none is ever left out."""

    findings: Sequence[Finding]
    words: dict[int, Decision]  # by the finding's rank
    others: list[Decision]

    def __len__(self) -> int:
        return len(self.findings) + len(self.others)

    def __getitem__(self, at: int) -> Entry:  # type: ignore[override]
        at = range(len(self))[at]
        if at < len(self.findings):
            return Entry(self.findings[at], self.words.get(at))
        return Entry(None, self.others[at - len(self.findings)])

    def decisions(self) -> dict[int, Decision]:
        """By their place among the entries."""
        return self.words | dict(enumerate(self.others, len(self.findings)))


def pair(findings: Findings | None, decisions: Sequence[Decision]) -> Entries:
    words: dict[int, Decision] = {}
    if findings:
        for decision in decisions:  # oldest first, so that the latest stands
            for rank in findings.overlapping(decision.suggested, decision.first, decision.last):
                span = findings.firsts[rank], findings.lasts[rank], findings.keys[rank]
                if decision.settles(*span, decision.suggested):
                    words[rank] = decision
    placed = set(words.values())
    others = sorted((each for each in decisions if each not in placed), key=lambda each: each.frame)
    return Entries(findings or (), words, others)


def decision_on(subject: Decision, decisions: Sequence[Decision]) -> Decision | None:
    """What stands on the finding or frame that `subject` describes."""
    for each in reversed(decisions):
        if subject.on_finding:
            if each.settles(subject.first, subject.last, subject.frame, subject.suggested):
                return each
        elif each.first == each.last == subject.frame:
            return each
    return None


def judged_frames(decisions: Sequence[Decision], dismissed_as: str = "") -> dict[int, str]:
    """Each decision labels the one frame that the reader had before them, never the rest of its finding.

    A dismissal says only what a frame is not, so it gives no label unless `dismissed_as` names one.
    """
    labels: dict[int, str] = {}
    for each in decisions:  # oldest first
        if each.label:
            labels[each.frame] = each.label
        elif each.verdict == Verdict.DISMISSED and labels.get(each.frame, each.suggested) == each.suggested:
            labels[each.frame] = "" if dismissed_as == each.suggested else dismissed_as
    return {frame: label for frame, label in sorted(labels.items()) if label}
