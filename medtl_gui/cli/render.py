"""`medtl render`: the viewer's picture of one frame, at its native size."""

import argparse
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import atomic_path
from medtl_gui.imaging.enhancement import VIEWS, enhance
from medtl_gui.imaging.opening import open_scan
from medtl_gui.imaging.overlay import DEFAULT_OPACITY, heat_layer, with_layer
from medtl_gui.imaging.scan import Frame
from medtl_gui.imaging.windowing import display_picture, grey_if_colourless
from medtl_gui.models.library import find_model
from medtl_gui.reports.targets import spare_sources
from medtl_gui.studies.wording import OUTSIDE_EXPERIENCE, UNUSUAL


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scan", type=Path, metavar="SCAN", help="a file, a folder or a DICOMDIR")
    parser.add_argument("--out", type=Path, required=True, metavar="PNG")
    parser.add_argument("--frame", type=int, metavar="N", help="counted from 0 (default: the middle one)")
    parser.add_argument("--view", choices=("original", *VIEWS, "overlay"), default="original")
    parser.add_argument("--model", help="for the overlay: a model file or an installed model's name")


def run(arguments: argparse.Namespace) -> None:
    if arguments.view == "overlay" and not arguments.model:
        raise MedTLError("The overlay needs a model: add --model MODEL.")
    with open_scan(arguments.scan) as scan:
        index = scan.frame_count // 2 if arguments.frame is None else arguments.frame
        frame = scan.frame(index)
    spare_sources(arguments.out, scan.files())
    picture = display_picture(frame)
    if arguments.view == "overlay":
        picture = _with_prediction(picture, frame, arguments.model)
    elif arguments.view != "original":
        picture = enhance(grey_if_colourless(picture), arguments.view)
    with atomic_path(arguments.out) as scratch:
        Image.fromarray(picture).save(scratch, "PNG", compress_level=1)
    for warning in (*scan.gaps, *scan.warnings):
        print(f"Warning: {warning}", file=sys.stderr)


def _with_prediction(picture: np.ndarray, frame: Frame, name: str) -> np.ndarray:
    path = find_model(name)

    from medtl_gui.models.engine import Engine
    from medtl_gui.models.model_file import load_model

    model = load_model(path)
    answer = Engine(model).explain(frame)
    print(*model.card.cautions, model.question, sep="\n")
    if answer.unfamiliar:
        print(f"{OUTSIDE_EXPERIENCE}: no heat map is drawn.")
        return picture
    assert answer.heat is not None
    print(
        f"{answer.label} (probability {answer.probabilities[answer.predicted]:.2f}){UNUSUAL * answer.unusual}"
    )
    return with_layer(picture, heat_layer(answer.heat[answer.predicted], DEFAULT_OPACITY))
