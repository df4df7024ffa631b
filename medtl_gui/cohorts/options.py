"""How to read a cohort. A recipe holds these keys too."""

from pydantic import BaseModel, ConfigDict


class CohortOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True, allow_inf_nan=False)

    labels: str = ""  # the sheet; empty: the one in the data folder, or else class folders
