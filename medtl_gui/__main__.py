"""Chooses the window or a command."""

import multiprocessing
import sys
from pathlib import Path

from medtl_gui.base.memory import share_one_heap
from medtl_gui.cli.main import is_command, run_command


def main() -> int:
    multiprocessing.freeze_support()
    share_one_heap()
    arguments = sys.argv[1:]
    if is_command(arguments):
        return run_command(arguments)

    from medtl_gui.ui.app import run_window

    return run_window([Path(argument) for argument in arguments])


if __name__ == "__main__":
    sys.exit(main())
