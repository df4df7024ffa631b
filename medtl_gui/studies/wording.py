"""A model's answers in words, the same in the window and in whatever is handed on."""

import re

from medtl_gui.imaging.scan import Scan
from medtl_gui.models.answer import Answer

OUTSIDE_EXPERIENCE = "Outside this model's experience"
UNUSUAL = " (unusual image)"
ORDERS_THE_READING = (
    "The scan orders your reading. It does not replace it: an image without a flag can still be abnormal."
)
CLOSE_CALL = 0.2  # the least lead in probability for one class to be named alone


def verdict(answer: Answer) -> tuple[str, bool]:
    """The answer in words, and whether no class is named alone."""
    if answer.unfamiliar:
        return OUTSIDE_EXPERIENCE, True
    chances, unusual = answer.probabilities, UNUSUAL * answer.unusual
    rival = max((at for at in range(len(chances)) if at != answer.predicted), key=chances.__getitem__)
    if chances[answer.predicted] - chances[rival] < CLOSE_CALL:
        return f"Uncertain: {answer.label} or {answer.classes[rival]}{unusual}", True
    return f"Most like {answer.label}{unusual}", False


def percentage(probability: float) -> str:
    """Never 0% or 100%: no model is that sure."""
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else f"{probability:.0%}"


def clock(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes // 60}:{minutes % 60:02}:{hundredths / 100:05.2f}".removeprefix("0:")


def place(first: int, last: int, start: float | None = None, end: float | None = None) -> str:
    """Frames counted from 1, as the viewer shows them, after their time in a video."""
    images = f"image {first + 1:,}" if first == last else f"images {first + 1:,}–{last + 1:,}"
    if start is None:
        return images
    return f"{clock(start)}{'' if first == last or end is None else f'–{clock(end)}'}, {images}"


def scan_kind(scan: Scan) -> str:
    """A modality is a short code: any other text in its place might be a patient's."""
    if re.fullmatch("[A-Z]{2,4}", scan.details.modality):
        return scan.details.modality
    if scan.is_video:
        return "Video"
    return "Picture" if scan.frame_count == 1 else "Volume" if scan.plane else "Pictures"
