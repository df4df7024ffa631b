import os
import time
import unicodedata

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from medtl_gui.base.errors import MedTLError
from medtl_gui.cli.main import is_command, run_command
from medtl_gui.models import library
from medtl_gui.models.card import Figure
from medtl_gui.models.class_names import is_healthy
from medtl_gui.models.library import (
    export_model,
    find_model,
    install_model,
    installed_models,
    remove_model,
    rename_model,
    restore_model,
)
from medtl_gui.models.names import model_name, name_key
from tests.models.made_models import made_model, saved


@pytest.fixture(autouse=True)
def starter(tmp_path, monkeypatch):
    (tmp_path / "shipped" / "models").mkdir(parents=True)
    monkeypatch.setattr(library, "resource", (tmp_path / "shipped").joinpath)
    path = tmp_path / "shipped" / "models" / "capsule.medtl"
    path.write_text("starter")
    return path


@pytest.fixture
def own(medtl_home):
    """A model as an earlier release left it."""

    def own(stem):
        path = medtl_home / "models" / f"{stem}.medtl"
        path.parent.mkdir(exist_ok=True)
        path.write_text(stem, encoding="utf-8")
        return path

    return own


def names():
    return [model.name for model in installed_models()]


def test_a_starter_is_found_by_name_and_is_read_only(starter, caplog):
    assert find_model("capsule") == find_model(" Capsule.medtl") == starter
    for change in (remove_model, lambda path: rename_model(path, "mine")):
        with pytest.raises(MedTLError, match="not one of your own"):
            change(starter)
    with pytest.raises(MedTLError, match="library itself"):
        export_model(starter, starter)
    assert names() == ["capsule"] and not caplog.text


def test_an_older_model_with_a_starters_name_keeps_it_and_says_so(starter, own, caplog):
    mine = own("capsule")
    assert names() == ["capsule", "capsule (starter)"]
    assert find_model("capsule (starter)") == starter and not caplog.text
    assert find_model("capsule") == mine
    assert 'type "capsule (starter)"' in caplog.text


def test_a_new_model_never_takes_a_name_that_is_in_use(starter, own, tmp_path):
    (tmp_path / "CAPSULE").mkdir()
    (tmp_path / "CAPSULE" / "model.medtl").write_text("run")
    assert model_name(install_model(tmp_path / "CAPSULE" / "model.medtl")) == "CAPSULE-2"
    other = own("other")
    for taken in ("Capsule", "capsule-2", "capsule (starter)"):
        with pytest.raises(MedTLError, match="already a model"):
            rename_model(other, taken)
    assert model_name(rename_model(other, "Other")) == "Other"


@pytest.mark.parametrize(
    "name",
    [
        "T1/T2",
        "../../up",
        "a\\b",
        "v1.2",
        ".hidden",
        "end.",
        "..",
        "CON",
        "nul.x",
        "model",
        'why?*<>|:"',
        "脳 é",
    ],
)
def test_any_typed_name_is_kept_as_typed_in_a_portable_file(own, medtl_home, name):
    path = rename_model(own("first"), f" {name} ")
    assert names() == [name, "capsule"]
    assert path.parent == medtl_home / "models" and path.read_text() == "first"
    assert not set(path.name) & set('<>:"/\\|?*') and path.name.split(".")[0].upper() not in (
        "",
        "CON",
        "NUL",
    )
    if name != "..":
        assert find_model(unicodedata.normalize("NFD", name.upper())) == path


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(typed=st.text(max_size=70))
def test_renaming_never_loses_a_model(own, typed):
    path = own("first")
    try:
        path = rename_model(path, typed)
    except MedTLError as error:
        assert "name" in str(error)
    else:
        assert name_key(model_name(path)) == name_key(typed)
    assert [model.path for model in installed_models() if not model.starter] == [path]
    path.unlink()


def test_a_removed_model_comes_back_without_displacing_another(own):
    path = own("mine")
    assert restore_model(remove_model(path), path) == path
    removed = remove_model(path)
    assert names() == ["capsule"]
    own("mine").write_text("newer")
    restored = restore_model(removed, path)
    assert (restored.stem, restored.read_text(), path.read_text()) == ("mine-2", "mine", "newer")


def test_removed_models_are_kept_for_a_month_from_their_removal(own):
    long_ago = (time.time() - 31 * 86400,) * 2
    trained_long_ago = own("recent")
    os.utime(trained_long_ago, long_ago)
    old, recent = remove_model(own("old")), remove_model(trained_long_ago)
    os.utime(old.parent, long_ago)
    remove_model(own("next"))
    assert recent.exists() and not old.parent.exists()


def test_the_command_lists_models_and_prints_a_card(starter, own, capsys):
    figures = [Figure(name="Accuracy", value=0.912, low=0.85, high=0.95)]
    saved(starter, figures=figures, measured_on="On 20 unseen patients.", credit="Someone, CC BY 4.0")
    own("broken")
    assert run_command(["models"]) == 0
    broken, capsule = capsys.readouterr().out.splitlines()
    assert "damaged" in broken and capsule.split(None, 2) == ["capsule", "starter", "Is there an ulcer?"]
    assert run_command(["models", "capsule"]) == 0
    printed = capsys.readouterr().out
    for words in (
        "91.2% (95% interval 85.0% to 95.0%)",
        "20 unseen",
        "CC BY",
        "normal (not a finding)",
        "research",
    ):
        assert words in printed
    assert run_command(["models", "nothing"]) == 1


def test_a_folder_named_like_a_newer_command_still_opens(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert is_command(["scan"])
    (tmp_path / "scan").mkdir()
    assert not is_command(["scan"]) and is_command(["scan", "capsule", "scan"])


@pytest.mark.parametrize(
    "name",
    [
        "Normal",
        "normal clean mucosa",
        "no_tumor",
        "notumor",
        "Healthy controls",
        "nonalcoholic",
        "HC",
        "0 normal",
    ],
)
def test_healthy_names(name):
    assert is_healthy(name)


@pytest.mark.parametrize(
    "name",
    [
        *("abnormal", "not normal", "non-healthy", "benign", "clear cell carcinoma", "non-small cell", "0"),
        *("normal pressure hydrocephalus", "triple negative", "non-bleeding ulcer", "well differentiated"),
        *("HER2-", "nodule", "brain", "poor control", "normal 肿瘤"),
    ],
)
def test_findings_that_sound_healthy(name):
    assert not is_healthy(name)


def test_a_model_always_has_something_to_find():
    assert made_model().card.healthy_classes == ("normal",)
    assert made_model(classes=("normal brain", "normal bowel")).card.healthy_classes == ()
    assert made_model(chosen_slices_only=True).card.healthy_classes == ()
