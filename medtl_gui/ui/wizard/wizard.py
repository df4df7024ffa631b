"""The look that MedTL's wizards share."""

from PySide6.QtWidgets import QVBoxLayout, QWidget, QWizard, QWizardPage

from medtl_gui.ui.widgets import label


class Wizard(QWizard):
    """Numbers its steps. With a parent it is a dialog, and can be cancelled."""

    def __init__(self, pages: list[QWizardPage], finish: str, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWizardStyle(QWizard.WizardStyle.ClassicStyle)
        # Qt draws subtitles in a bright banner, so they go in the page instead.
        self.setOptions(QWizard.WizardOption.NoBackButtonOnStartPage | QWizard.WizardOption.IgnoreSubTitles)
        self.setOption(QWizard.WizardOption.NoCancelButton, parent is None)
        self.setButtonText(QWizard.WizardButton.FinishButton, finish)
        for forward in (QWizard.WizardButton.NextButton, QWizard.WizardButton.FinishButton):
            forward_button = self.button(forward)
            forward_button.setProperty("role", "primary")
            forward_button.style().polish(forward_button)
        for number, page in enumerate(pages, 1):
            page.setTitle(f"Step {number} of {len(pages)}: {page.title()}")
            layout = page.layout()
            assert isinstance(layout, QVBoxLayout)
            layout.insertWidget(0, label(page.subTitle(), "muted"))
            layout.insertSpacing(1, 6)
            self.addPage(page)
