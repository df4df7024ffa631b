import subprocess
import sys

import pytest

import start


@pytest.fixture
def steps(tmp_path, monkeypatch):
    """A checkout in which set-up steps are recorded instead of run."""
    (tmp_path / "pyproject.toml").write_text("first")
    monkeypatch.setattr(start, "ROOT", tmp_path)
    monkeypatch.setattr(start, "ENVIRONMENT", tmp_path / ".venv")
    monkeypatch.setattr(start, "PYTHON", tmp_path / ".venv" / "python")
    steps = []

    def record(*command):
        steps.append(" ".join(map(str, command)))
        if "venv" in command:
            start.ENVIRONMENT.mkdir(exist_ok=True)
            start.PYTHON.touch()
        return True

    monkeypatch.setattr(start, "succeeds", record)
    return steps


def test_pip_runs_once_and_again_when_the_dependencies_change(steps):
    for extra in ("test", "test", ""):
        start.install_project(extra)
    assert [step.split()[2] for step in steps] == ["venv", "pip"]
    (start.ROOT / "pyproject.toml").write_text("second")
    start.install_project("")
    assert [step.split()[2] for step in steps] == ["venv", "pip", "pip"]


def test_a_failed_installation_is_tried_again(steps, monkeypatch):
    start.create_environment()
    with monkeypatch.context() as offline:
        offline.setattr(start, "succeeds", lambda *_: False)
        with pytest.raises(SystemExit, match="installation failed"):
            start.install_project("")
    start.install_project("")
    assert "pip install" in steps[-1]


def test_a_moved_environment_is_made_anew(steps):
    start.create_environment()
    (start.ENVIRONMENT / "medtl-folder").write_text("/elsewhere")
    start.create_environment()
    assert ["--clear" in step for step in steps] == [False, True]


@pytest.mark.parametrize(
    ("manager", "expected"),
    [
        ("apt-get", "sudo apt-get update && sudo apt-get install -y --no-install-recommends libxcb-cursor0"),
        ("dnf", "sudo dnf install -y 'libxcb-cursor.so.0()(64bit)'"),
        ("another", "libxcb-cursor.so.0"),
    ],
)
def test_a_user_without_rights_is_told_the_command(steps, monkeypatch, manager, expected):
    monkeypatch.setattr(start, "missing_qt_libraries", lambda: ["libxcb-cursor.so.0"])
    monkeypatch.setattr(start.shutil, "which", lambda name: name == manager)
    monkeypatch.setattr(start.os, "geteuid", lambda: 1000, raising=False)
    assert expected in start.install_qt_libraries()
    assert not steps


def test_root_has_the_libraries_installed(steps, monkeypatch):
    monkeypatch.setattr(start, "missing_qt_libraries", lambda: [] if steps else ["libEGL.so.1"])
    monkeypatch.setattr(start.shutil, "which", lambda name: name == "apt-get")
    monkeypatch.setattr(start.os, "geteuid", lambda: 0, raising=False)
    assert start.install_qt_libraries() == ""
    assert steps[-1].endswith("apt-get install -y --no-install-recommends libegl1")


def test_it_imports_only_the_standard_library():
    script = "import start, medtl_gui.cli.main"
    assert subprocess.run([sys.executable, "-S", "-c", script], cwd=start.ROOT).returncode == 0
