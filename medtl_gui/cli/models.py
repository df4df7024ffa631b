"""`medtl models`: the library, or one model's card."""

import argparse

from medtl_gui.base.errors import MedTLError, describe
from medtl_gui.models.card import read_card, read_header
from medtl_gui.models.card_text import card_text
from medtl_gui.models.library import InstalledModel, find_model, installed_models
from medtl_gui.models.names import model_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", nargs="?", metavar="NAME", help="an installed model's name, a model file or a run's folder"
    )


def run(arguments: argparse.Namespace) -> None:
    if arguments.model:
        path = find_model(arguments.model)
        header = read_header(path)
        print(card_text(model_name(path), header.card, header.identity))
        return
    models = installed_models()
    if not models:
        print("No model is installed. Train one with `medtl train`, or import one in the window.")
    width = max((len(model.name) for model in models), default=0)
    for model in models:
        print(f"{model.name:{width}}  {'starter' if model.starter else 'yours':7}  {_question(model)}")


def _question(model: InstalledModel) -> str:
    try:
        return read_card(model.path).question
    except (MedTLError, OSError) as error:
        return describe(error)
