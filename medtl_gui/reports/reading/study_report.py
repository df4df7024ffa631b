"""A reading as a PDF: findings, the reader's decisions, key images and the model's identity."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from medtl_gui import RESEARCH_USE, __version__
from medtl_gui.base.progress import Progress
from medtl_gui.imaging.geometry import opposite
from medtl_gui.reports.drawing import styled
from medtl_gui.reports.items import PRINT, Passage, Table
from medtl_gui.reports.pages import CAUTION, item_blocks, write_pages
from medtl_gui.reports.reading.handover import Handover, Remark, model_words
from medtl_gui.reports.reading.key_images import KeyImage, key_images, pictured
from medtl_gui.reports.reading.timeline import timeline
from medtl_gui.reports.targets import kind_named, spare_sources
from medtl_gui.reports.typesetting import WIDE, Block, space, text_blocks
from medtl_gui.reports.wording import shortened
from medtl_gui.studies.patient_details import patient_lines, withholding
from medtl_gui.studies.still_writing import for_print, still_writing
from medtl_gui.studies.wording import ORDERS_THE_READING, percentage, scan_kind

_SIDE, _LONE_SIDE, _GUTTER = 2.45, 3.44, 0.12  # inches
_NOTE_IN_A_TABLE = 240  # a longer one follows the table, where it can run over pages
_WITHHELD = (
    "The images are left out, as the patient’s details may be written in their pixels. "
    "A report with patient details includes them."
)
_LEFT_OUT = "Patient details are left out. Check the images for writing before you share this."
_COVERED = "Grey patches cover the recorder’s writing, which may name the patient."
Guard = Callable[[str], str]


def write_study_report(handover: Handover, target: Path, progress: Progress, identify: bool = False) -> None:
    """Unless `identify`, it names the study only by its case code."""
    kind_named(target, ("pdf",))
    spare_sources(target, handover.scan.files())
    guard: Guard = str if identify else withholding(handover.scan, handover.model.classes)
    withheld = handover.names_in_pixels and not identify
    side = _LONE_SIDE if len(handover.findings) < 2 else _SIDE
    writing = None if identify or withheld else still_writing(handover.scan)
    images = [] if withheld else [_for_print(each, writing) for each in key_images(handover, progress)]
    with styled(PRINT):
        blocks = _opening(handover, identify)
        if handover.scores.done > 1:
            blocks += item_blocks(timeline(handover, [] if withheld else pictured(handover)))
        pictures = text_blocks("Key images" if len(images) != 1 else "Key image", WIDE, 9.5, bold=True)
        if withheld:
            pictures += [*text_blocks(_WITHHELD, WIDE, 8.5, CAUTION), space(0.22)]
        elif writing is not None:
            pictures += text_blocks(_COVERED, WIDE, 8, PRINT.muted, keep=True)
        for image in images:
            pictures += _image_blocks(image, side)
        tables = _tables(handover, guard)
        blocks += pictures + tables if len(handover.scores) == 1 else tables + pictures
        blocks += item_blocks(_model(handover))
    partial = "" if handover.scores.complete else " Partial scan: see page 1."
    write_pages(blocks, target, "MedTL study report", f"Case {handover.code}.{partial}", progress)


def _opening(handover: Handover, identify: bool) -> list[Block]:
    scan = handover.scan
    kind = " ".join(filter(None, (scan_kind(scan), scan.cut and f"{scan.cut} reformat")))
    about = (
        f"Case {handover.code}",
        kind,
        f"written {datetime.now():%Y-%m-%d %H:%M}",
        f"MedTL {__version__}",
    )
    who = " · ".join(patient_lines(scan)) if identify else _LEFT_OUT
    blocks = [
        *text_blocks("Study report", WIDE, 15, bold=True),
        *text_blocks(" · ".join(filter(None, about)), WIDE, 8, PRINT.muted),
        *text_blocks(who, WIDE, 9 if identify else 8, PRINT.text if identify else PRINT.muted),
        *text_blocks(RESEARCH_USE, WIDE, 9, CAUTION),
        space(0.15),
        *text_blocks(handover.model.question, WIDE, 9.5),
        *text_blocks(handover.headline, WIDE, 11, bold=True),
    ]
    if len(handover.scores) > 1:
        blocks += text_blocks(f"{handover.coverage} {ORDERS_THE_READING}", WIDE, 9)
    elif (answer := handover.scores.answer(0)) and not answer.unfamiliar:
        likeliest = np.argsort(-answer.probabilities)[:8]
        chances = ", ".join(
            f"{answer.classes[at]} {percentage(answer.probabilities[at])}" for at in likeliest
        )
        blocks += text_blocks(f"The model’s probabilities: {chances}.", WIDE, 9)
    for caution in handover.cautions:
        blocks += [space(0.05), *text_blocks(caution, WIDE, 9, CAUTION)]
    return [*blocks, space(0.22)]


def _tables(handover: Handover, guard: Guard) -> list[Block]:
    long_notes = []

    def note(remark: Remark) -> str:
        if len(words := guard(remark.note)) <= _NOTE_IN_A_TABLE and words.count("\n") < 8:
            return words
        long_notes.append(Passage(f"Reader’s note on {remark.where}", words))
        return "See below."

    items: list[Table | Passage] = []
    if findings := handover.findings:
        rows = [
            (str(each.number), each.label, each.where, each.suggestion, each.decision, note(each))
            for each in findings
        ]
        caption = "Those that the reader upheld come first, then the model’s likeliest." * (len(rows) > 1)
        header = ("No.", "Finding", "Where", "Model’s suggestion", "Reader", "Note")
        items.append(Table("Findings", f"{caption} {handover.more}".strip(), header, rows))
    if others := handover.others:
        rest = [(each.where, each.decision, each.suggested or "none", note(each)) for each in others]
        header_ = ("Where", "Reader", "Model had suggested", "Note")
        items.append(Table("Not findings: rejected suggestions and other notes", "", header_, rest))
    return [block for item in (*items, *long_notes) for block in item_blocks(item)]


def _model(handover: Handover) -> Passage:
    card = handover.model.card
    lines = [
        f"{model_words(handover.model)}. Network: {card.backbone}. Classes: {', '.join(card.classes)}.",
        f"Question: {card.question}",
        card.applies_to and f"Applies to: {card.applies_to}",
        *(f"Known weakness: {each}" for each in card.weaknesses),
        card.credit and f"Data: {card.credit}",
    ]
    return Passage("Model", "\n".join(filter(None, lines)))


def _for_print(image: KeyImage, writing: np.ndarray | None) -> KeyImage:
    return replace(
        image, original=for_print(image.original, writing), overlay=for_print(image.overlay, writing)
    )


def _image_blocks(image: KeyImage, side: float) -> list[Block]:
    rows, columns = image.original.shape[:2]
    scale = min(side / rows, _LONE_SIDE / columns)
    width, height = columns * scale, rows * scale
    shown = [("Original", image.original)]
    if image.heat_for:
        shown.append((f"Overlay: evidence for {shortened(image.heat_for, 24)}", image.overlay))

    def paint(figure: Figure, left: float, top: float) -> None:
        page = np.tile(figure.get_size_inches(), 2)
        for at, (title, picture) in enumerate(shown):
            box = (left + at * (max(width, _SIDE) + _GUTTER), top - 0.04 - height, width, height)
            axes = figure.add_axes(tuple(box / page), in_layout=False)
            axes.imshow(picture, interpolation="none", aspect="auto")
            axes.set_axis_off()
            axes.annotate(title, (0, 0), (0, -9), "axes fraction", "offset points", size=7, color=PRINT.muted)
            if image.directions:
                letter = partial(axes.text, transform=axes.transAxes, color="#ffd54a", size=7, weight="bold")
                letter(0.015, 0.5, opposite(image.directions[0]), va="center")
                letter(0.5, 0.985, opposite(image.directions[1]), ha="center", va="top")

    return [*text_blocks(image.caption, WIDE, 8.5, keep=True), Block(height + 0.2, paint), space(0.14)]
