import os
from pathlib import Path

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(autouse=True)
def medtl_home(tmp_path_factory, monkeypatch):
    """No test sees or changes the user's own models, runs and settings."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("MEDTL_HOME", str(home))
    return home


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the real images and weights in ../shared are not on this machine")
    return SHARED


@pytest.fixture
def keep(qtbot):
    """Show a widget, and end its background jobs before it is destroyed."""
    from medtl_gui.ui.worker import stop_workers

    kept = []

    def keep(widget):
        kept.append(widget)
        qtbot.addWidget(widget, before_close_func=stop_workers)
        widget.show()
        return widget

    return keep
