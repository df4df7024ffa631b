"""The reader's decisions on a study. They name frames, never findings, so they outlast any scan."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import check_format_version, read_json, unused_path, write_json
from medtl_gui.studies.findings import Finding, Findings

FORMAT = 1
FILE = "review.json"
_PATIENCE = 10  # seconds to wait for another window's save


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


class DamagedReview(MedTLError):
    """Nothing is written until the file is repaired or set aside."""


_Change = tuple[Decision | None, Decision | None]  # before and after


class Review:
    """Each change is made to the file as it then is, under a lock, so windows keep each other's work.

    A `subject` comes from `Decision.of_finding` or `Decision.of_frame`.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE
        self.decisions: tuple[Decision, ...] = ()  # oldest first
        self._done: list[_Change] = []
        self._undone: list[_Change] = []
        self.reload()

    @property
    def can_undo(self) -> bool:
        return bool(self._done)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    def reload(self) -> None:
        if not self.path.exists():
            self.decisions = ()
            return

        from pydantic import TypeAdapter, ValidationError

        try:
            stored = read_json(self.path)
            check_format_version(self.path, stored.get("format"), FORMAT)
            self.decisions = TypeAdapter(tuple[Decision, ...]).validate_python(stored.get("decisions"))
        except ValidationError as error:
            raise DamagedReview(f"{self.path} is damaged: its decisions cannot be read.") from error
        except MedTLError as error:
            raise DamagedReview(str(error)) from error

    def confirm(self, subject: Decision, seen: int | None = None, seconds: float | None = None) -> None:
        if not subject.suggested:
            raise MedTLError("The model gave no class for this image, so there is none to confirm.")
        self.correct(subject, subject.suggested, seen, seconds)

    def correct(
        self, subject: Decision, label: str, seen: int | None = None, seconds: float | None = None
    ) -> None:
        """`seen` is the frame of a finding that was on show, at `seconds`, if not its key frame."""
        if not (label := " ".join(label.split())):
            raise MedTLError("Type or choose what this image shows.")
        if label.casefold() == subject.suggested.casefold():
            self._decide(subject, Verdict.CONFIRMED, subject.suggested, seen, seconds)
        else:
            self._decide(subject, Verdict.CORRECTED, label, seen, seconds)

    def dismiss(self, subject: Decision, seen: int | None = None, seconds: float | None = None) -> None:
        if not subject.suggested:
            raise MedTLError("The model gave no class for this image, so there is none to dismiss.")
        self._decide(subject, Verdict.DISMISSED, "", seen, seconds)

    def note(self, subject: Decision, text: str) -> None:
        with self._locked():
            old = decision_on(subject, self.decisions)
            new = replace(old or replace(subject, time=_now()), note=text.strip())
            self._change(old, new if new.note or new.verdict != Verdict.OPEN else None)

    def undo(self) -> Decision | None:
        """Takes back this window's last change, and returns the decision concerned."""
        return self._revert(self._done, self._undone)

    def redo(self) -> Decision | None:
        return self._revert(self._undone, self._done)

    def _decide(
        self, subject: Decision, verdict: Verdict, label: str, seen: int | None, seconds: float | None
    ) -> None:
        new = replace(subject, verdict=verdict, label=label, time=_now())
        if seen is not None:
            new = replace(new, frame=seen, seconds=seconds)
        with self._locked():
            old = decision_on(subject, self.decisions)
            if old and not subject.first <= old.frame <= subject.last:
                old = None  # its finding has split since, and it still stands for the other part
            self._change(old, replace(new, note=old.note if old else ""))

    def _change(self, old: Decision | None, new: Decision | None) -> None:
        if new != old:
            self._swap(old, new)
            self._done.append((old, new))
            self._undone.clear()

    def _revert(self, source: list[_Change], target: list[_Change]) -> Decision | None:
        if not source:
            return None
        before, after = source[-1]
        with self._locked():
            if after and after not in self.decisions:
                source.pop()
                raise MedTLError(
                    "That decision has since been changed in another window, and stays as it is."
                )
            self._swap(after, before)
        source.pop()
        target.append((after, before))
        return before or after

    def _swap(self, old: Decision | None, new: Decision | None) -> None:
        kept = [each for each in self.decisions if each != old]
        decisions = tuple(sorted([*kept, new] if new else kept, key=lambda each: each.time))
        write_json(self.path, {"format": FORMAT, "decisions": [asdict(each) for each in decisions]})
        self.decisions = decisions

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with locked(self.path):
            self.reload()
            yield


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """Keeps other windows from changing a file between its being read and written."""
    from filelock import FileLock, Timeout

    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(file.with_suffix(".lock"), timeout=_PATIENCE):
            yield
    except Timeout as error:
        raise MedTLError(f"Another MedTL is writing in {file.parent}, so nothing was saved.") from error


def set_aside(folder: Path) -> Path:
    """Renames a review that cannot be read, so that a new one can start. Returns where it went."""
    return (folder / FILE).rename(unused_path(folder, "review-unreadable", ".json"))


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
