"""Asks where to save, without blocking. The dialog itself asks before a file is replaced."""

from collections.abc import Callable, Mapping
from pathlib import Path

from PySide6.QtCore import QStandardPaths
from PySide6.QtWidgets import QFileDialog, QWidget

TABLE_KINDS = {"Excel workbook (*.xlsx)": "xlsx", "CSV table (*.csv)": "csv"}
PDF_KIND = {"PDF document (*.pdf)": "pdf"}
PNG_KIND = {"PNG picture (*.png)": "png"}

_latest: list[Path] = []  # the folder of the last save


def ask_where(
    parent: QWidget, title: str, name: str, kinds: Mapping[str, str], save: Callable[[Path], None]
) -> None:
    """`kinds` gives each filter's suffix. Without any, it asks for a folder."""

    def chosen(target: str) -> None:
        _latest[:] = [Path(target).parent if kinds else Path(target)]
        save(Path(target))

    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    dialog = QFileDialog(parent, title, str(_latest[0]) if _latest else documents)
    if kinds:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setNameFilters(list(kinds))
        dialog.setDefaultSuffix(next(iter(kinds.values())))
        dialog.selectFile(name)
        dialog.filterSelected.connect(lambda kind: dialog.setDefaultSuffix(kinds[kind]))
    else:
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    dialog.fileSelected.connect(chosen)
    dialog.finished.connect(dialog.deleteLater)
    dialog.open()
