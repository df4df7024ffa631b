"""Scores every frame of a study, keeps the scores, and takes up where it was stopped."""

import time
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING

import numpy as np

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.progress import Progress, TimeLeft
from medtl_gui.imaging.scan import BadFile, Scan
from medtl_gui.studies.scores import Scores
from medtl_gui.studies.store import load_scores, save_scores, study_key, tidy_scores
from medtl_gui.studies.streaming import answer_frames, read_frames

if TYPE_CHECKING:
    from medtl_gui.models.model import Model

NOT_KEPT = "The scores could not be kept, as MedTL's folder is full or read-only. Reopening will scan again."
_SHOW_EVERY, _PACE_AFTER, _SAVE_EVERY = 0.5, 1.5, 3  # seconds


def stored_scores(scan: Scan, model: "Model", study: str) -> Scores:
    """What earlier scans left, which may be all frames, some or none."""
    return load_scores(study, model.identity, model.name) or Scores.empty(
        scan.frame_count, model.classes, scan.times(), study, model.identity, model.name
    )


def scan_study(
    scan: Scan,
    model: "Model",
    progress: Progress,
    on_scores: Callable[[Scores], None] = lambda _: None,
    *,
    study: str = "",
) -> Scores:
    """`on_scores` gets copies: at the start, as they grow, and at the end, even after a cancel.

    The scan may be the one on show. `study` is its `study_key`, if that is known already.
    """
    scores = stored_scores(scan, model, study or study_key(scan, progress))
    on_scores(scores.copy())
    # Unreadable frames are tried again, as the fault may have been a drive's.
    waiting = np.flatnonzero(~scores.scored)
    if len(waiting):
        try:
            _score(scan, model, scores, waiting, progress, on_scores)
        finally:
            on_scores(scores.copy())
            kept = _keep(scores)
            tidy_scores(scores.study)
        if not kept:
            progress.note(NOT_KEPT)
    return scores


def _keep(scores: Scores) -> bool:
    """A full disk is no reason to stop: the scores can still be read, and made again."""
    try:
        save_scores(scores)
    except (MedTLError, OSError):
        return False
    return True


def _score(
    scan: Scan,
    model: "Model",
    scores: Scores,
    waiting: np.ndarray,
    progress: Progress,
    on_scores: Callable[[Scores], None],
) -> None:
    before = len(scores) - len(waiting)
    progress.step("Scanning", before, len(scores))
    started = shown = saved = 0.0
    with scan.own_reader() as reader:
        frames = read_frames(reader, map(int, waiting))
        with closing(answer_frames(model, frames, progress, expected=len(waiting))) as answers:
            for done, each in enumerate(answers, 1):
                if each.answer:
                    scores.record(each.tag, each.answer, each.colour)
                else:
                    assert isinstance(each.error, BadFile)
                    scores.record_unreadable(each.tag, each.error.cause)
                now = time.monotonic()
                started = started or now  # compiling says nothing of the pace
                if now > shown + _SHOW_EVERY:
                    shown = now
                    on_scores(scores.copy())
                    progress.step("Scanning", before + done, len(scores))
                    if now > started + _PACE_AFTER:
                        progress.report(TimeLeft((now - started) / done * (len(waiting) - done)))
                if now > saved + _SAVE_EVERY:
                    saved = now
                    _keep(scores)
