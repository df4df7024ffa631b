"""A card in words, the same in the window and in a terminal."""

from dataclasses import dataclass

from medtl_gui import RESEARCH_USE
from medtl_gui.base.wording import counted
from medtl_gui.learning.catalogue import BACKBONES
from medtl_gui.models.card import Card, Figure


@dataclass(frozen=True)
class Section:
    title: str
    lines: tuple[str, ...]
    figures: tuple[Figure, ...] = ()  # they stand above the lines
    listed: bool = False


def sections(card: Card, identity: str) -> list[Section]:
    kinds = " and ".join(kind for kind, seen in (("grey", card.grey), ("colour", card.colour)) if seen)
    unmeasured = "The file holds no figures. They are in the results of the run that made it."
    own_classes = "It knows only its own classes, and may give one of them to another disease."
    size = card.image_size
    method = f"{BACKBONES[card.backbone].title} on {size} × {size} pixels, trained on {kinds} images."
    return [
        Section("Applies to", (card.applies_to or f"Images like the {kinds} ones that it was trained on.",)),
        Section("Measured", (card.measured_on if card.figures else unmeasured,), card.figures),
        Section("Known weaknesses", (*card.weaknesses, own_classes), listed=True),
        Section("Classes", tuple(_class_line(card, row) for row in range(len(card.classes))), listed=True),
        Section("Data credit and terms", (card.credit or "None stated.",)),
        Section("Method", (f"{method} Made with MedTL {card.made_with}. Identity {identity}.",)),
    ]


def figure_words(figure: Figure) -> tuple[str, str]:
    """Its value and its interval. An area under a curve is by custom no percentage."""
    style = ".3f" if figure.name.startswith("Area under") else ".1%"
    if figure.low is None or figure.high is None:
        return f"{figure.value:{style}}", ""
    return f"{figure.value:{style}}", f"95% interval {figure.low:{style}} to {figure.high:{style}}"


def card_text(name: str, card: Card, identity: str) -> str:
    lines = [name, card.question, *card.cautions]
    for section in sections(card, identity):
        lines += ["", section.title]
        for figure in section.figures:
            value, interval = figure_words(figure)
            lines.append(f"  {figure.name}: {value}{interval and f' ({interval})'}")
        lines += [f"  {'- ' * section.listed}{line}" for line in section.lines if line]
    return "\n".join([*lines, "", RESEARCH_USE])


def _class_line(card: Card, row: int) -> str:
    name = card.classes[row]
    facts = ["not a finding"] if name in card.healthy_classes else []
    if card.training_counts:
        facts.append(counted(card.training_counts[row], "training image"))
    return f"{name} ({'; '.join(facts)})" if facts else name
