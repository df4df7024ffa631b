"""The recipe that the wizard's pages edit together. Needs no Qt."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from medtl_gui.experiments.recipe import Recipe


@dataclass
class Draft:
    base: dict[str, Any] = field(default_factory=dict)  # as read from the recipe's file
    changes: dict[str, Any] = field(default_factory=dict)
    has_gpu: bool = False
    scheduler: str = ""  # only ever as typed on the device page

    @property
    def has_scales(self) -> bool:
        return "reduced" in self.base

    def recipe(self, **more: Any) -> "Recipe":
        from medtl_gui.experiments.recipe_files import recipe_from

        return recipe_from(self.base, self.changes | more, has_gpu=self.has_gpu)

    def value(self, key: str) -> Any:
        """The key's value, even while other keys do not fit together."""
        from medtl_gui.experiments.recipe import Recipe

        values = self.base | self.changes
        if key == "augmentation" and values.get("effort", "fixed") != "fixed":
            return values.get(key, "")  # the effort chooses it
        return values.get(key, Recipe.model_fields[key].default)

    def change(self, key: str, value: Any) -> None:
        """An empty text goes back to the recipe's own value."""
        if value == "":
            self.changes.pop(key, None)
        else:
            self.changes[key] = value
