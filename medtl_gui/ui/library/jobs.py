"""What the library does off the GUI thread. Each job ends with the library as it then is."""

from dataclasses import dataclass, field
from pathlib import Path

from medtl_gui.base.errors import MedTLError, describe
from medtl_gui.base.progress import Progress
from medtl_gui.models import library
from medtl_gui.models.library import InstalledModel, installed_models
from medtl_gui.models.names import model_name
from medtl_gui.ui.importing import preload_torch


@dataclass(frozen=True)
class Change:
    news: str = ""
    select: Path | None = None
    moved: dict[Path, Path | None] = field(default_factory=dict)  # None: removed
    undo: tuple[Path, Path] | None = None  # where a removed model is, and where it was
    refusals: tuple[str, ...] = ()
    models: list[InstalledModel] = field(default_factory=installed_models)


def import_models(sources: list[Path], progress: Progress) -> Change:
    progress.step("Checking the model…")
    preload_torch()
    from medtl_gui.models.model_file import load_model

    news, refusals, last = [], [], None
    for source in sources:
        progress.step(f"Checking {source.name}…")
        try:
            load_model(source)
            progress.check()
            if same := library.same_model(source):
                last = same.path
                news.append(f"{source.name} is already in the library, as {same.name}.")
            else:
                last = library.install_model(source)
                news.append(f"Imported {model_name(last)}.")
        except (MedTLError, OSError) as error:
            refusals.append(f"Not imported: {describe(error)}")
    return Change(" ".join(news), last, refusals=tuple(refusals))


def export(model: InstalledModel, target: Path, _: Progress) -> Change:
    library.export_model(model.path, target)
    return Change(f"Saved a copy as {target}.", model.path)


def rename(model: InstalledModel, name: str, _: Progress) -> Change:
    renamed = library.rename_model(model.path, name)
    return Change(f"Renamed {model.name} to {model_name(renamed)}.", renamed, {model.path: renamed})


def remove(model: InstalledModel, _: Progress) -> Change:
    removed = library.remove_model(model.path)
    return Change(f"Removed {model.name}.", moved={model.path: None}, undo=(removed, model.path))


def restore(removed: Path, former: Path, _: Progress) -> Change:
    restored = library.restore_model(removed, former)
    return Change(f"{model_name(restored)} is back.", restored)
