"""The pictures that are handed on: a frame as displayed, and the same under the model's heat."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg

from medtl_gui.base.progress import Progress
from medtl_gui.imaging.overlay import DEFAULT_OPACITY, heat_layer, with_layer
from medtl_gui.imaging.scan import Frame
from medtl_gui.imaging.windowing import display_picture
from medtl_gui.reports.drawing import dispose, styled
from medtl_gui.reports.items import SCREEN
from medtl_gui.reports.reading.handover import Handover, Remark
from medtl_gui.reports.typesetting import page_figure, text_blocks, total_height
from medtl_gui.reports.wording import shortened
from medtl_gui.studies.decisions import Verdict
from medtl_gui.studies.wording import verdict

MOST_UPHELD, MOST_SUGGESTED = 100, 12
_NARROWEST, _LONGEST = 512, 4096  # pixels: wide enough for a caption, small enough for any viewer
_CAPTION_WIDTH, _CAPTION_MARGIN = 5.6, 0.08  # inches


@dataclass(frozen=True, eq=False)
class KeyImage:
    index: int
    original: np.ndarray  # RGB, in square pixels
    overlay: np.ndarray
    heat_for: str  # the class; empty where no heat is drawn
    caption: str
    directions: tuple[str, ...]  # the letters of the right and bottom edges, where known
    finding: Remark | None


def pictured(handover: Handover) -> list[Remark]:
    """Of the model's own suggestions, each class's best come first, so that a common one hides no other."""
    upheld = [each for each in handover.findings if each.verdict != Verdict.OPEN]
    suggested = [each for each in handover.findings if each.verdict == Verdict.OPEN]
    turns = {
        each: sum(other.label == each.label for other in suggested[:at]) for at, each in enumerate(suggested)
    }
    chosen = upheld[:MOST_UPHELD] + sorted(suggested, key=turns.__getitem__)[:MOST_SUGGESTED]
    return sorted(chosen, key=lambda each: each.number)


def key_images(handover: Handover, progress: Progress) -> Iterator[KeyImage]:
    """The findings', or else the image on show."""
    findings: Sequence[Remark | None] = pictured(handover) or [None]
    with handover.scan.own_reader() as scan:
        for done, finding in enumerate(findings):
            progress.step("Drawing the key images", done, len(findings))
            index = finding.frame if finding else handover.frame
            yield _key_image(handover, index, scan.frame(index), finding)


def captioned(picture: np.ndarray, lines: Sequence[str]) -> np.ndarray:
    """The words go in a band below an RGB picture, so that they hide none of it."""
    width = max(picture.shape[1], _NARROWEST)
    inches = _CAPTION_WIDTH * max(1, width / 900)
    with styled(SCREEN):
        room = inches - 2 * _CAPTION_MARGIN
        blocks = [block for line in lines for block in text_blocks(shortened(line, 400), room, 9, "#ffffff")]
        figure = page_figure(blocks, (inches, total_height(blocks) + 2 * _CAPTION_MARGIN), _CAPTION_MARGIN, 0)
        figure.set_dpi((width + 0.5) / inches)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        band = np.asarray(canvas.buffer_rgba())[:, :width, :3].copy()
        dispose(figure)
    return np.concatenate([np.pad(picture, ((0, 0), (0, width - picture.shape[1]), (0, 0))), band])


def _key_image(handover: Handover, index: int, frame: Frame, finding: Remark | None) -> KeyImage:
    where = ", ".join(filter(None, (handover.where(index, index), frame.view)))
    if finding:
        caption = f"Finding {finding.number}: {finding.label} ({where}). {_standing(finding)}"
        heat_for = finding.suggested
    else:
        words, heat_for = _without_finding(handover, index)
        caption = f"{where[:1].upper()}{where[1:]}. {words}"
    original = overlay = _in_square_pixels(display_picture(frame, handover.window), frame)
    answer = handover.engine().explain(frame) if heat_for in handover.model.classes else None
    if answer and answer.heat is not None and not answer.unfamiliar:
        heat = answer.heat[answer.classes.index(heat_for)]
        overlay = with_layer(original, heat_layer(heat, DEFAULT_OPACITY))
    else:
        heat_for = ""
    directions = frame.placement.directions() if frame.placement else frame.directions
    return KeyImage(index, original, overlay, heat_for, caption, directions, finding)


def _without_finding(handover: Handover, index: int) -> tuple[str, str]:
    """What to say of an image, and the class whose heat to draw. A rejected answer is not repeated."""
    decided = [
        each for each in handover.others if each.first <= index <= each.last and each.verdict != Verdict.OPEN
    ]
    reader = f"Reader: {decided[-1].decision}." if decided else ""
    if any(each.rejected for each in decided):
        return reader, ""
    if answer := handover.scores.answer(index):
        return f"{verdict(answer)[0]}. {reader}".strip(), answer.label
    return reader or "Not put to the model.", ""


def _standing(finding: Remark) -> str:
    if finding.verdict == Verdict.OPEN:
        return f"Suggested by the model ({finding.suggestion}) and not reviewed."
    if finding.agreed:
        return f"Suggested by the model ({finding.suggestion}) and confirmed by the reader."
    suggested = f"; the model suggested {finding.suggestion}" if finding.suggested else ""
    return f"The reader’s label{suggested}."


def _in_square_pixels(picture: np.ndarray, frame: Frame) -> np.ndarray:
    rows, columns = picture.shape[:2]
    tall = frame.spacing.height / frame.spacing.width if frame.spacing else 1
    size = np.array([columns * max(1, 1 / tall), rows * max(1, tall)], float)
    size *= min(max(1, _NARROWEST / size.max()), _LONGEST / size.max())
    width, height = np.maximum(size.round(), 1).astype(int).tolist()
    picture = cv2.resize(
        picture, (width, height), interpolation=cv2.INTER_AREA if width < columns else cv2.INTER_LINEAR
    )
    return picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)
