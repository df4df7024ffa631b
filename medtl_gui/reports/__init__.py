"""Figures, tables and documents drawn from a run folder. `reading` holds those of a study."""
