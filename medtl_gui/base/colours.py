"""Colours shared by the window and the figures."""

BACKGROUND = "#16191d"
PANEL = "#1f2329"
RAISED = "#2b3038"
BORDER = "#3b424c"
TEXT = "#dde1e6"
MUTED = "#9aa3ad"
ACCENT = "#56b4e9"
WARNING = "#e69f00"

# Okabe and Ito's palette, which stays distinct under colour blindness.
SERIES = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#0072b2", "#f0e442", "#999999")
