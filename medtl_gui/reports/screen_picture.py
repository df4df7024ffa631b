"""The viewer's picture as a PNG that says what it is."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import atomic_path
from medtl_gui.imaging.scan import Scan
from medtl_gui.reports.handover import burned_lines
from medtl_gui.reports.key_images import captioned
from medtl_gui.reports.patient_details import names_in_pixels
from medtl_gui.reports.still_writing import still_writing
from medtl_gui.reports.targets import kind_named, spare_sources

if TYPE_CHECKING:
    from medtl_gui.models.model import Model


def write_picture(
    pixels: np.ndarray, scan: Scan, model: "Model | None", target: Path, identify: bool
) -> None:
    kind_named(target, ("png",))
    spare_sources(target, scan.files())
    if not identify and (names_in_pixels(scan) or still_writing(scan) is not None):
        raise MedTLError(
            "The patient’s details may be written in this image, so it is saved only if you ask for them."
        )
    with atomic_path(target) as scratch:
        Image.fromarray(captioned(pixels, burned_lines(model))).save(scratch, "PNG")
