"""Which findings are listed, and in what order. A row is made only when it is looked at."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from medtl_gui.studies.decisions import Entries, Entry, Verdict
from medtl_gui.studies.findings import Stretch
from medtl_gui.ui.study.overview import Overview

KINDS = ALL, UNDECIDED, DECIDED, NO_ANSWER = "All findings", "Not decided", "Your decisions", "No answer"
Row = Entry | Stretch


@dataclass(frozen=True, eq=False)
class Listing(Sequence[Row]):
    source: Sequence[Row]
    picked: np.ndarray  # places in the source
    in_hand: int | None = None  # the place in the source of the row that the reader chose

    def __len__(self) -> int:
        return len(self.picked)

    def __getitem__(self, at: int) -> Row:  # type: ignore[override]
        return self.source[int(self.picked[at])]

    @property
    def current(self) -> int | None:
        return (
            None
            if self.in_hand is None
            else next(iter(np.flatnonzero(self.picked == self.in_hand).tolist()), None)
        )


def frame_of(row: Row) -> int:
    return row.first if isinstance(row, Stretch) else row.frame


def list_stretches(overview: Overview | None, in_order: bool, chosen: Row | None) -> Listing:
    """The longest first, unless `in_order`."""
    stretches = overview.stretches if overview else []
    firsts, lasts = np.array([each.first for each in stretches]), np.array([each.last for each in stretches])
    found = np.flatnonzero(firsts == chosen.first).tolist() if isinstance(chosen, Stretch) else []
    order = np.argsort(firsts if in_order else firsts - lasts, kind="stable")
    return Listing(stretches, order, found[0] if found else None)


def list_entries(
    entries: Entries, overview: Overview | None, kind: str, label: str, in_order: bool, chosen: Row | None
) -> Listing:
    """`label` keeps to one class, be it the model's word or the reader's."""
    decisions, in_hand = entries.decisions(), _place_of(chosen, entries, overview)
    frames, kept = np.zeros(len(entries), int), np.full(len(entries), kind != DECIDED and not label)
    if overview:
        findings = overview.findings
        frames[: len(findings)] = findings.keys
        if label:
            kept[: len(findings)] = findings.classes == overview.scores.classes.index(label)
    for at, decision in decisions.items():
        frames[at] = decision.frame
        if kind == UNDECIDED:  # the one in hand stays, so that Next goes on from it
            kept[at] = decision.verdict == Verdict.OPEN or at == in_hand
        else:
            kept[at] |= not label or decision.label == label
    picked = np.flatnonzero(kept)
    return Listing(
        entries, picked[np.argsort(frames[picked], kind="stable")] if in_order else picked, in_hand
    )


def _place_of(chosen: Row | None, entries: Entries, overview: Overview | None) -> int | None:
    """Where a row is now: its finding may have grown, and changed its rank."""
    if not isinstance(chosen, Entry):
        return None
    if finding := chosen.finding:
        found = overview.findings.overlapping(finding.label, finding.key, finding.key) if overview else []
    else:
        others = enumerate(entries.others, len(entries.findings))
        found = [at for at, each in others if each.frame == chosen.frame]
    return found[0] if found else None
