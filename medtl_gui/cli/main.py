"""Parses the command line, and turns failures into one sentence."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence

from medtl_gui import RESEARCH_USE, __version__
from medtl_gui.base.errors import Cancelled, describe

# Each is a module with `add_arguments(parser)` and `run(arguments)`, imported only when it is asked for.
COMMANDS = {
    "train": "train a model and test it on patients that it has not seen",
    "predict": "classify scans with a model",
    "evaluate": "test a model on another labelled set",
    "inspect": "audit a labelled set",
    "render": "save the viewer's picture of a scan",
    "report": "write a run's results as a PDF",
}


def is_command(arguments: Sequence[str]) -> bool:
    return bool(arguments) and (arguments[0] in COMMANDS or arguments[0].startswith("-"))


def run_command(arguments: Sequence[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a console may lack the letters of a label
    parser = argparse.ArgumentParser(
        prog="medtl", description="With no command, `medtl [PATH…]` opens the window.", epilog=RESEARCH_USE
    )
    parser.add_argument("--version", action="version", version=f"MedTL {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, epilog=RESEARCH_USE)
        if name == arguments[0]:
            module = importlib.import_module(f"medtl_gui.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(command=module.run)
    parsed = parser.parse_args(arguments)
    try:
        parsed.command(parsed)
    except (KeyboardInterrupt, Cancelled):
        print("Stopped.", file=sys.stderr)
        return 130
    except Exception as error:
        if os.environ.get("MEDTL_DEBUG"):
            raise
        print(describe(error), file=sys.stderr)
        return 1
    return 0
