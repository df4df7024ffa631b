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


@pytest.fixture(scope="session")
def alexnet_weights(shared):
    return shared / "weights" / "alexnet-conv.safetensors"


@pytest.fixture(scope="session")
def seeded_weights(tmp_path_factory):
    """A complete ResNet-18 file of seeded values, so that training tests need no download."""
    import timm
    import torch
    from safetensors.torch import save_file

    torch.manual_seed(0)
    path = tmp_path_factory.mktemp("weights") / "resnet18.safetensors"
    save_file(timm.create_model("resnet18", zero_init_last=False).state_dict(), path)
    return path


@pytest.fixture(scope="session")
def small(seeded_weights):
    """Recipe keys that make any training take seconds."""
    return {"backbone": "resnet18", "weights": str(seeded_weights), "image_size": 64, "device": "cpu"}


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    """A small practice set: 4 classes of 8 patients with 2 images each."""
    from medtl_gui.base.progress import Progress
    from medtl_gui.experiments.practice import make_practice_set

    folder = tmp_path_factory.mktemp("drawn")
    make_practice_set(folder, Progress(), patients=8, images=2)
    return folder


@pytest.fixture(scope="session")
def drawn_model(drawn, small, tmp_path_factory):
    """The model file of a finished run on `drawn`."""
    from tests.training import run_training

    folder = tmp_path_factory.mktemp("drawn-run")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MEDTL_HOME", str(tmp_path_factory.mktemp("home")))
        run_training(drawn, folder, "quick", small)
    return folder / "model.medtl"
