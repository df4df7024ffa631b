"""What must be said beside a model's answers, wherever they go."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from medtl_gui.models.card import Card


def model_cautions(card: "Card") -> list[str]:
    cautions = ["A practice model, trained on synthetic pictures: its answers on real scans mean nothing."]
    cautions *= card.synthetic
    if card.chosen_slices_only:
        cautions.append(
            "This model is for slices chosen by a reader: it cannot tell whether there is a lesion."
        )
    elif not card.healthy_classes:
        cautions.append("This model knows no healthy class: it gives every image one of its classes.")
    return cautions
