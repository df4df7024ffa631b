"""What a model is, read from its file's header alone. Needs no torch."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from medtl_gui import __version__
from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import check_format_version
from medtl_gui.learning.catalogue import BACKBONES
from medtl_gui.models.answer import UNFAMILIAR
from medtl_gui.models.class_names import is_healthy

FORMAT = 3
MOST_FILE_BYTES = 4 << 30
MOST_HEADER_BYTES = 2 << 20
_PIXELS_AT_ONCE = 1 << 22
PRIVATE_KEYS = ("labels", "weights", "patient_pattern", "scheduler")  # paths, hosts and patterns
_PRACTICE = "A practice model, trained on synthetic pictures: its answers on real scans mean nothing."
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")  # a terminal would obey them

Printable = AfterValidator(
    lambda text: _CONTROLS.sub("\ufffd", text).replace("\r\n", "\n").replace("\r", "\n")
)
Text = Annotated[str, Field(max_length=4000), Printable]
Measure = Annotated[float, Field(ge=-1000, le=1000)]
Count = Annotated[int, Field(ge=0, le=10**12)]


class Figure(BaseModel):
    """A measure as a fraction, with its 95% interval."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    name: Text
    value: Measure
    low: Measure | None = None
    high: Measure | None = None


class Card(BaseModel):
    """It travels between hospitals, so it holds no path, file name or patient id."""

    model_config = ConfigDict(frozen=True)

    classes: Annotated[tuple[Text, ...], Field(min_length=2, max_length=1000)]
    question: Annotated[str, Field(max_length=30_000), Printable]
    backbone: Text
    image_size: Annotated[int, Field(ge=64, le=1024)]
    enhancement: Literal["none", "bottom-hat", "dehazed", "ycbcr"]
    synthetic: bool
    recipe: dict[str, Any]
    made_with: Text = __version__
    applies_to: Text = ""
    credit: Text = ""  # for the data, with its terms
    weaknesses: Annotated[tuple[Text, ...], Field(max_length=1000)] = ()
    figures: Annotated[tuple[Figure, ...], Field(max_length=3000)] = ()
    measured_on: Text = ""  # the figures' patients, images and split, and whether by sibling models
    training_counts: tuple[Count, ...] = ()  # images, in the order of the classes
    grey: bool = True  # it learned from such images; saving copies both from the Familiarity
    colour: bool = True
    chosen_slices_only: bool = False  # never chosen, or swept over a study, unasked
    fine_texture: bool = False  # which statistics its Familiarity is of
    crop: bool = False  # frames are cut to their anatomy

    @field_validator("recipe")
    @classmethod
    def _without_private_keys(cls, recipe: dict[str, Any]) -> dict[str, Any]:
        """On opening too, so that repeating a stranger's recipe reaches for no file or host of theirs."""
        return {key: value for key, value in recipe.items() if key not in PRIVATE_KEYS}

    @model_validator(mode="after")
    def _one_of_each_class(self) -> Self:
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("two classes have one name")
        if UNFAMILIAR in self.classes or not all(map(str.strip, self.classes)):
            raise ValueError("a class could be taken for no answer")
        if len(self.training_counts) not in (0, len(self.classes)):
            raise ValueError("the training counts do not match the classes")
        return self

    @property
    def most_at_once(self) -> int:
        """Pictures in one pass of the network, which bounds its memory."""
        return max(1, _PIXELS_AT_ONCE // self.image_size**2)

    @property
    def healthy_classes(self) -> tuple[str, ...]:
        """Those that are no finding. A model that could then find nothing has none."""
        healthy = () if self.chosen_slices_only else tuple(filter(is_healthy, self.classes))
        return healthy if len(healthy) < len(self.classes) else ()

    @property
    def cautions(self) -> list[str]:
        """What must be said beside its answers, wherever they go."""
        cautions = [_PRACTICE] * self.synthetic
        if self.chosen_slices_only:
            cautions.append(
                "This model has no healthy class, and is for slices chosen by a reader: "
                "it cannot tell whether there is a lesion."
            )
        elif not self.healthy_classes:
            cautions.append("This model knows no healthy class: it gives every image one of its classes.")
        return cautions


@dataclass(frozen=True)
class Header:
    card: Card
    identity: str  # the description holds the checksum of the arrays, so this stands for the whole file
    description: dict[str, Any]


def read_card(path: Path) -> Card:
    return read_header(path).card


def read_header(path: Path) -> Header:
    if not path.is_file():
        raise MedTLError(f"The model file {path} does not exist.")
    if path.stat().st_size > MOST_FILE_BYTES:
        raise MedTLError(f"{path} is not a model that MedTL opens: it is over {MOST_FILE_BYTES >> 30} GB.")
    with reading_model(path), path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        if length > MOST_HEADER_BYTES:
            raise ValueError("the header is too long")
        text = json.loads(file.read(length))["__metadata__"]["medtl"]
        description = json.loads(text)
        check_format_version(path, description["format"], FORMAT)
        card = description["card"]
        if description["format"] == 1:
            card = card | {kind: description["familiarity"][kind] for kind in ("grey", "colour")}
        header = Header(
            Card.model_validate(card), hashlib.sha256(text.encode()).hexdigest()[:12], description
        )
    if header.card.backbone not in BACKBONES:
        raise MedTLError(f"{path} is damaged, or has a backbone that only a newer MedTL knows.")
    return header


@contextmanager
def reading_model(path: Path, *failures: type[Exception]) -> Iterator[None]:
    """Whatever is wrong with the contents becomes one message."""
    caught: tuple[type[Exception], ...] = (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError)
    try:
        yield
    except caught + failures as error:
        if "DefaultCPUAllocator" in str(error) and isinstance(error, RuntimeError):
            raise MemoryError from error  # torch's word for it: the file is not to blame
        raise MedTLError(f"{path} is damaged, incomplete or not a MedTL model.") from error
