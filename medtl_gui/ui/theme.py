"""Dark and quiet, for a reading room."""

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from medtl_gui.base.colours import ACCENT, BACKGROUND, BORDER, MUTED, PANEL, RAISED, TEXT, WARNING

_STYLE = f"""
QLabel[role="title"] {{ font-size: 15pt; font-weight: 600; }}
QLabel[role="heading"] {{ font-weight: 600; }}
QLabel[role="muted"] {{ color: {MUTED}; }}
QLabel[role="warning"] {{ color: {WARNING}; }}
QPushButton {{ background: {RAISED}; border: 1px solid {BORDER}; border-radius: 4px; padding: 5px 14px; }}
QPushButton:hover, QPushButton:focus {{ border-color: {ACCENT}; }}
QPushButton[role="primary"] {{ background: {ACCENT}; color: {BACKGROUND}; font-weight: 600; }}
QPushButton[role="primary"]:focus {{ border-color: white; }}
QPushButton:disabled {{ background: {PANEL}; color: #666e78; }}
QRadioButton::indicator {{ width: 12px; height: 12px; border: 1px solid {MUTED}; border-radius: 7px; }}
QRadioButton::indicator:checked {{ background: {ACCENT}; border-color: {ACCENT}; }}
QCheckBox::indicator:unchecked {{ width: 12px; height: 12px; border: 1px solid {MUTED}; border-radius: 2px; }}
QTabWidget::pane {{ border: 0; border-top: 1px solid {BORDER}; }}
QTabBar::tab {{ color: {MUTED}; padding: 7px 16px; border-bottom: 2px solid transparent; }}
QTabBar::tab:selected {{ color: {TEXT}; border-bottom-color: {ACCENT}; }}
QTabBar::tab:focus {{ background: {RAISED}; }}
QProgressBar {{ background: {RAISED}; border: 0; border-radius: 3px; max-height: 6px; }}
QProgressBar::chunk {{ background: {ACCENT}; border-radius: 3px; }}
QToolTip {{ background: {RAISED}; color: {TEXT}; border: 1px solid {BORDER}; }}
"""


def apply_theme(application: QApplication) -> None:
    role = QPalette.ColorRole
    palette = QPalette(QColor(RAISED), QColor(PANEL))
    for colour, roles in (
        (BACKGROUND, (role.Base,)),
        (PANEL, (role.AlternateBase,)),
        (TEXT, (role.Text, role.WindowText, role.ButtonText, role.HighlightedText)),
        (MUTED, (role.PlaceholderText,)),
        (ACCENT, (role.Link, role.Accent)),
        ("#2a5d7c", (role.Highlight,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor("#666e78"))
    application.setStyle("Fusion")
    application.setPalette(palette)
    application.setStyleSheet(_STYLE)
