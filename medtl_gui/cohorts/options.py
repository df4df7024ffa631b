"""How to read a cohort. A recipe holds these keys too."""

import difflib
import re
from collections.abc import Mapping
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from medtl_gui.base.errors import MedTLError

NONE = "none"  # as the sheet or a column: use none, even if one is recognised
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
PatientSource = Literal["auto", "column", "dicom", "folder", "pattern", "none"]
PATIENT_SOURCES = {
    "auto": "Found automatically",
    "column": "Column of the sheet",
    "dicom": "DICOM tag",
    "folder": "Folder names",
    "pattern": "File names",
    "none": "Unknown",
}


class CohortOptions(BaseModel):
    """docs/cohorts.md explains every key. An empty name, or level 0, is worked out from the data."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        str_strip_whitespace=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        validate_default=True,  # so that a default is stored as the same value read back would be
    )

    labels: str = ""  # the sheet; empty: the one in the data folder, or else class folders
    file_column: str = ""
    label_column: str = ""
    patient_column: str = ""
    part_column: str = ""
    label_level: int = Field(default=0, ge=0, le=50)  # 1: the folders directly inside the data folder
    ready_made_split: bool = True

    patient_source: PatientSource = "auto"
    patient_tag: str = "PatientID"
    patient_level: int = Field(default=0, ge=0, le=50)
    patient_pattern: str = Field(default="", max_length=200)  # such as {patient}_*

    slices: str = "middle 10"  # of each volume; or "all", or a range counted from 1, such as "40-80"

    @field_validator("*")
    @classmethod
    def _is_plain_text(cls, value: object) -> object:
        """No path can hold these characters, and a terminal would obey them."""
        if isinstance(value, str) and _CONTROLS.search(value):
            raise ValueError("it holds a control character")
        return value

    @field_validator("patient_pattern")
    @classmethod
    def _names_the_patient(cls, pattern: str) -> str:
        if pattern and not is_pattern(pattern):
            raise ValueError("write {patient} once, with up to four * or #, such as {patient}_*")
        return pattern

    @field_validator("slices")
    @classmethod
    def _is_a_choice_of_slices(cls, slices: str) -> str:
        text = slices.lower()
        if text == "all":
            return text
        if middle := re.fullmatch(r"middle[ :=-]*([1-9]\d{0,6})", text):
            return f"middle {middle[1]}"
        if (span := re.fullmatch(r"([1-9]\d{0,6}) *[-–] *(\d{1,7})", text)) and int(span[1]) <= int(span[2]):
            return f"{span[1]}-{span[2]}"
        raise ValueError('write "all", "middle 10" or a range counted from 1, such as "40-80"')

    def chosen_slices(self, count: int) -> range:
        """The frames to use of a scan that has `count`."""
        if self.slices == "all" or count == 1:
            return range(count)
        if self.slices.startswith("middle"):
            wanted = min(count, int(self.slices.split()[1]))
            first = (count - wanted + 1) // 2
            return range(first, first + wanted)
        first, last = map(int, self.slices.split("-"))
        return range(first - 1, min(last, count))

    @classmethod
    def checked(cls, values: Mapping[str, object]) -> Self:
        """From what a user typed."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            if not first["loc"]:
                raise MedTLError(f"The settings do not fit together: {cause}.") from error
            key = _quotable(first["loc"][0])
            if first["type"] == "extra_forbidden":
                close = difflib.get_close_matches(key.lower(), cls.model_fields, 1)
                hint = (
                    f"Did you mean {close[0]}?" if close else f"The keys are {', '.join(cls.model_fields)}."
                )
                raise MedTLError(f"There is no key called {key}. {hint}") from error
            cause = cause[0].lower() + cause[1:]
            raise MedTLError(f'{key} cannot be "{_quotable(first["input"])}": {cause}.') from error


def _quotable(value: object) -> str:
    text = _CONTROLS.sub("\ufffd", str(value))
    return text if len(text) <= 80 else f"{text[:80]}…"


def is_pattern(pattern: str) -> bool:
    """Few wildcards keep matching quick, however long the names."""
    return pattern.count("{patient}") == 1 and pattern.count("*") + pattern.count("#") <= 4
