"""Labelled data: folders, sheets, the audit and splits."""
