"""The commands, run on a model whose every word tries to be a path, a formula or markup."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from tests.imaging.samples import write_series
from tests.models.made_models import saved

WORDS = '=1+1 <img src="x"> $\\frac{$ {0} %s ' + "w" * 300
WATCHED = """
import json, os, sys
import matplotlib.font_manager, timm  # importing them fills caches of their own
from medtl_gui.cli.main import run_command

FORBIDDEN = ("socket.connect", "socket.get", "socket.send", "subprocess.", "os.system", "pickle.")
sys.dont_write_bytecode = True
written, forbidden = [], []
def watch(event, details):
    writing = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR) and not isinstance(details[0], int)
    if writing or (event == "os.mkdir" and not os.path.exists(details[0])):
        written.append(os.path.realpath(details[0]))
    elif event.startswith(FORBIDDEN):
        forbidden.append([event, str(details)])
        raise PermissionError(event)
sys.addaudithook(watch)
statuses = [run_command(command) for command in json.loads(sys.argv[1])]
print(json.dumps([statuses, written, forbidden]))
"""


def test_it_writes_only_where_asked_and_reaches_for_nothing(tmp_path, medtl_home):
    card = {"question": WORDS, "credit": WORDS, "applies_to": WORDS, "weaknesses": [WORDS]}
    model = saved(tmp_path / "theirs.medtl", classes=("../../../escaped", WORDS), **card)
    slices = np.random.default_rng(0).integers(0, 999, (3, 64, 64), np.uint16)
    scan = write_series(tmp_path / "scan", range(3), slices, StudyInstanceUID="1.2.4", PatientID="7")
    out = tmp_path / "out"
    commands = [
        ["models", model],
        ["predict", model, scan, "--csv", out / "answers.csv", "--locate"],
        ["render", scan, "--out", out / "picture.png", "--view", "overlay", "--model", model],
        ["scan", model, scan, "--csv", out / "scan.csv", "--pdf", out / "scan.pdf", "--dicom", out / "dicom"],
        ["worklist", model, scan, "--out", out / "worklist.csv"],
    ]
    program = [sys.executable, "-c", WATCHED, json.dumps(commands, default=str)]
    printed = subprocess.check_output(program, text=True, encoding="utf-8")
    statuses, written, forbidden = json.loads(printed.splitlines()[-1])
    assert (statuses, forbidden) == ([0] * len(commands), [])
    places = (out.resolve(), medtl_home.resolve())
    assert written and [path for path in written if not any(map(Path(path).is_relative_to, places))] == []
