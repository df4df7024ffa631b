"""Recipes, protocols and the run folder."""
