"""Figures, tables and documents drawn from a run folder."""
