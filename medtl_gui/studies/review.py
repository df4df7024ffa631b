"""A study's file of decisions: every change is saved at once, and can be undone."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import check_format_version, read_json, unused_path, write_json
from medtl_gui.base.locks import changing
from medtl_gui.studies.decisions import Decision, Verdict, decision_on

FORMAT = 1
FILE = "review.json"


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
        with changing(self.path):
            self.reload()
            yield


def set_aside(folder: Path) -> Path:
    """Renames a review that cannot be read, so that a new one can start. Returns where it went."""
    return (folder / FILE).rename(unused_path(folder, "review-unreadable", ".json"))


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
