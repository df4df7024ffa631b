"""Thin commands over the same calls as the window."""
