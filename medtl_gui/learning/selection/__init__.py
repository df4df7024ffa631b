"""Chooses feature columns: mean threshold, genetic search, kurtosis gate. See docs/selection.md."""

from medtl_gui.learning.selection.settings import SelectionSettings
from medtl_gui.learning.selection.stages import Selection, select_columns

__all__ = ["Selection", "SelectionSettings", "select_columns"]
