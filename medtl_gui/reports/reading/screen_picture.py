"""The viewer's picture as a PNG that says what it is."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import atomic_path
from medtl_gui.imaging.scan import Scan
from medtl_gui.reports.reading.handover import burned_lines
from medtl_gui.reports.reading.key_images import captioned
from medtl_gui.reports.targets import kind_named, spare_sources
from medtl_gui.studies.patient_details import may_show_name

if TYPE_CHECKING:
    from medtl_gui.models.model import Model


def write_picture(
    pixels: np.ndarray, scan: Scan, model: "Model | None", target: Path, identify: bool
) -> None:
    kind_named(target, ("png",))
    spare_sources(target, scan.files())
    if not identify and may_show_name(scan):
        raise MedTLError(
            "The patient’s details may be written in this image, so it is saved only if you ask for them."
        )
    with atomic_path(target) as scratch:
        Image.fromarray(captioned(pixels, burned_lines(model))).save(scratch, "PNG")
