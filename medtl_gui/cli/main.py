"""Parses the command line, and turns failures into one sentence."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from medtl_gui import RESEARCH_USE, __version__
from medtl_gui.base.errors import Cancelled, describe, is_unexpected
from medtl_gui.base.log import log_error

# Each is a module with `add_arguments(parser)` and `run(arguments)`, imported only when it is asked for.
COMMANDS = {
    "train": "train a model and test it on patients that it has not seen",
    "predict": "classify scans with a model",
    "scan": "score every frame of a study and list its findings",
    "worklist": "classify a folder of many patients into one table",
    "models": "list the installed models, or print one's card",
    "evaluate": "test a model on another labelled set",
    "inspect": "audit a labelled set",
    "render": "save the viewer's picture of a scan",
    "report": "write a run's results as a PDF",
}


def is_command(arguments: Sequence[str]) -> bool:
    if list(arguments) in (["scan"], ["worklist"]) and Path(arguments[0]).exists():
        return False  # a folder of that name, to be opened in the window
    return bool(arguments) and (arguments[0] in COMMANDS or arguments[0].startswith("-"))


def run_command(arguments: Sequence[str]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a console may lack the letters of a label
    try:
        parsed = _parser(arguments[0]).parse_args(arguments)
        parsed.command(parsed)
    except (KeyboardInterrupt, Cancelled):
        print("Stopped.", file=sys.stderr)
        return 130
    except Exception as error:
        if os.environ.get("MEDTL_DEBUG"):
            raise
        report_failure(error)
        return 1
    return 0


def report_failure(error: BaseException) -> None:
    print(describe(error), *([log_error(error)] if is_unexpected(error) else []), file=sys.stderr)


def _parser(asked: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="medtl", description="With no command, `medtl [PATH…]` opens the window.", epilog=RESEARCH_USE
    )
    parser.add_argument("--version", action="version", version=f"MedTL {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, epilog=RESEARCH_USE)
        if name == asked:
            module = importlib.import_module(f"medtl_gui.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(command=module.run)
    return parser
