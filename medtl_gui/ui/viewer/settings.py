"""What the Read tab remembers between launches."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import check_format_version, read_json, write_json
from medtl_gui.base.paths import user_path

PANES = ("Original", "Enhanced", "Prediction")
ENHANCEMENTS = {"bottom-hat": "Bottom-hat", "dehazed": "Dehazed", "ycbcr": "YCbCr"}
_FORMAT = 1
_RECENT = 10


@dataclass
class Settings:
    panes: list[str] = field(default_factory=lambda: list(PANES))
    series_list: bool = True
    hide_patient: bool = False
    enhancement: str = "bottom-hat"
    strength: int = 100  # per cent
    opacity: int = 60  # per cent
    model: str = ""  # its file; only ever the user's own choice
    recent: list[str] = field(default_factory=list)
    suggest_model: bool = True  # until the user chooses "No model"
    cohort: str = ""  # the folder that labelled images were last exported to

    @classmethod
    def load(cls) -> "Settings":
        """Whatever cannot be understood takes its default."""
        settings = cls()
        try:
            stored = read_json(_file())
            check_format_version(_file(), stored.get("format"), _FORMAT)
        except (OSError, MedTLError):
            return settings
        for key, default in asdict(settings).items():
            if type(stored.get(key)) is type(default):
                setattr(settings, key, stored[key])
        settings.panes = [pane for pane in PANES if pane in settings.panes] or list(PANES)
        settings.enhancement = (
            settings.enhancement if settings.enhancement in ENHANCEMENTS else cls.enhancement
        )
        settings.strength = min(max(settings.strength, 0), 200)
        settings.opacity = min(max(settings.opacity, 0), 100)
        settings.recent = [str(path) for path in settings.recent[:_RECENT]]
        return settings

    def save(self) -> None:
        write_json(_file(), {"format": _FORMAT, **asdict(self)})

    def follow(self, moved: Mapping[Path, Path | None]) -> bool:
        """Whether the chosen model was renamed or removed."""
        for old, new in moved.items():
            if self.model == str(old.absolute()):
                self.model = str(new.absolute()) if new else ""
                return True
        return False

    def remember(self, path: Path) -> None:
        self.recent = list(dict.fromkeys([str(path.absolute()), *self.recent]))[:_RECENT]


def _file() -> Path:
    return user_path("viewer.json")
