"""Checks that a build opens its window, and that it predicts what the source predicts."""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

PATIENCE_SECONDS = 300
TOLERANCE = 1e-3


def check_window(program: Path, scan: Path, folder: Path) -> None:
    """Qt's own log says when it has painted, so the program needs no test switch."""
    logging = {"QT_LOGGING_RULES": "qt.widgets.painting.debug=true;qt.widgets.painting.info=true"}
    environment = os.environ | logging | {"QT_FORCE_STDERR_LOGGING": "1"}
    with subprocess.Popen(
        [program, scan], cwd=folder, env=environment, stderr=subprocess.PIPE, text=True, errors="replace"
    ) as window:
        deadline = threading.Timer(PATIENCE_SECONDS, window.kill)
        deadline.start()
        log, painted = [], False
        for line in window.stderr:
            if not line.startswith("qt.widgets.painting"):
                log.append(line)
            elif not painted and "Flushing" in line:
                painted = True
                deadline.cancel()
                deadline = threading.Timer(10, window.kill)  # time to open the scan and its lazy imports
                deadline.start()
        survived = not deadline.is_alive() or deadline.finished.wait(1)
        deadline.cancel()
    if not painted or not survived or any("Traceback" in line for line in log):
        sys.exit(f"The window {'failed after it opened' if painted else 'did not open'}.\n{''.join(log)}")
    print("The window opened and stayed up.")


def predictions(command: list[object], model: object, scans: list[Path], table: Path) -> list[dict[str, str]]:
    arguments = [*command, "predict", model, *scans, "--csv", table]
    if subprocess.call(list(map(str, arguments)), cwd=table.parent):
        sys.exit(f"{command[0]} could not predict.")
    with table.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def check_predictions(program: Path, model: object, scans: list[Path], folder: Path) -> None:
    built = predictions([program], model, scans, folder / "built.csv")
    source = predictions([sys.executable, "-m", "medtl_gui"], model, scans, folder / "source.csv")
    if not built or len(built) != len(source):
        sys.exit(f"The build answered for {len(built)} frames, and the source for {len(source)}.")
    for ours, theirs in zip(built, source, strict=True):
        gap = max(abs(float(ours[key]) - float(theirs[key])) for key in theirs if key.startswith("p_"))
        if ours["prediction"] != theirs["prediction"] or gap > TOLERANCE:
            sys.exit(f"The build and the source disagree:\n{ours}\n{theirs}")
    print(f"The build and the source agree on {len(built)} frames.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the built folder, such as dist/MedTL")
    parser.add_argument("model", type=Path, help="a .medtl file")
    parser.add_argument("scans", type=Path, nargs="+")
    arguments = parser.parse_args()
    program = arguments.build.resolve() / ("medtl.exe" if os.name == "nt" else "medtl")
    scans = [scan.resolve() for scan in arguments.scans]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MEDTL_HOME"] = folder
        check_window(program, scans[0], Path(folder))
        check_predictions(program, arguments.model.resolve(), scans, Path(folder))


if __name__ == "__main__":
    main()
