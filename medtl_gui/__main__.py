"""Chooses the window or a command."""

import multiprocessing
import os
import sys
from pathlib import Path

from medtl_gui.base.log import catch_uncaught
from medtl_gui.base.memory import share_one_heap
from medtl_gui.cli.main import is_command, report_failure, run_command


def main() -> int:
    multiprocessing.freeze_support()
    share_one_heap()
    if not os.environ.get("MEDTL_DEBUG"):
        catch_uncaught(report_failure)  # until there is a window to show it in
    arguments = sys.argv[1:]
    if is_command(arguments):
        return run_command(arguments)

    from medtl_gui.ui.app import run_window

    return run_window([Path(argument) for argument in arguments])


if __name__ == "__main__":
    sys.exit(main())
