"""A labelled file, on its way to becoming samples."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass
class Entry:
    file: str  # relative to the cohort's folder, with forward slashes
    label: str
    patient: str = ""
    part: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)
    frame: int | None = None  # where a sheet's row names one frame of a volume
    labelled_depth: int = 0  # how many steps of its path carry the label; folders below them may be volumes

    @property
    def folders(self) -> list[str]:
        return self.file.split("/")[:-1]
