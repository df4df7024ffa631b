"""All that is drawn from a study's scores. Needs no Qt, and is worked out off the GUI thread."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from medtl_gui.studies.decisions import Entries, Verdict
from medtl_gui.studies.findings import (
    UNSCANNED,
    Findings,
    Stretch,
    find_findings,
    unanswered,
    unanswered_stretches,
)
from medtl_gui.studies.scores import Scores
from medtl_gui.ui.study.tracks import Tracks

if TYPE_CHECKING:
    from medtl_gui.models.card import Card

_CONTEXT = 2  # frames played on either side of a finding


@dataclass(frozen=True, eq=False)
class Overview:
    scores: Scores
    card: "Card"
    findings: Findings
    unanswered: dict[str, np.ndarray]
    tracks: Tracks

    @classmethod
    def of(cls, scores: Scores, card: "Card") -> Self:
        findings = find_findings(scores, card.healthy_classes)
        return cls(scores, card, findings, unanswered(scores), Tracks(findings, card.healthy_classes))

    @cached_property
    def stretches(self) -> list[Stretch]:
        """Declined or unreadable."""
        return [each for each in unanswered_stretches(self.scores) if each.kind != UNSCANNED]

    def worth_playing(self, entries: Entries) -> np.ndarray:
        """Only what the model or the reader takes for normal is skipped, never a frame without an answer."""
        findings, count, healthy = self.findings, len(self.scores), self.card.healthy_classes
        kept, playing = np.ones(len(findings), bool), ~self.scores.answered
        for at, decision in entries.decisions().items():
            stands = decision.verdict != Verdict.DISMISSED and decision.label not in healthy
            if at < len(findings):
                kept[at] = stands
            elif stands:
                playing[decision.frame] = True
        starts, ends = (findings.firsts[kept] - _CONTEXT).clip(0), findings.lasts[kept] + _CONTEXT + 1
        depth = np.bincount(starts, minlength=count)[:count] - np.bincount(ends, minlength=count)[:count]
        return np.flatnonzero(playing | (depth.cumsum() > 0))
