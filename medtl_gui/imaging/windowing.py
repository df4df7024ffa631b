"""From modality values to the grey levels on screen (DICOM PS3.3 C.11.2)."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Window:
    centre: float
    width: float
    name: str = ""


AS_STORED = Window(127.5, 255)
