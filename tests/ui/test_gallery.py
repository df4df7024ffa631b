import threading

import numpy as np
from PySide6.QtCore import Qt

from medtl_gui.imaging import opening
from medtl_gui.ui.gallery import Gallery, GalleryItem
from tests.cohorts.made_up import save


def centre(gallery, row):
    image = gallery.model().index(row, 0).data(Qt.ItemDataRole.DecorationRole)
    return image.pixelColor(image.rect().center()).name()


def test_only_visible_images_are_read_and_never_on_the_gui_thread(qtbot, keep, tmp_path, monkeypatch):
    threads, open_scan = [], opening.open_scan
    monkeypatch.setattr(
        opening, "open_scan", lambda p: (threads.append(threading.get_ident()), open_scan(p))[1]
    )
    for name in ("1.png", "4999.png"):
        save(tmp_path / name, np.full((20, 30, 3), (255, 0, 0), np.uint8))
    gallery = keep(Gallery())
    gallery.show_images([GalleryItem(tmp_path / f"{i}.png", 0, f"<b>{i}") for i in range(5000)])
    qtbot.waitUntil(lambda: centre(gallery, 1) == "#ff0000")
    gallery.scrollToBottom()
    qtbot.waitUntil(lambda: centre(gallery, 4999) == "#ff0000")
    assert len(threads) < 100
    assert threading.get_ident() not in threads
    assert "&lt;b&gt;" in gallery.model().index(0, 0).data(Qt.ItemDataRole.ToolTipRole)


def test_enter_opens_the_image(qtbot, keep, tmp_path):
    gallery = keep(Gallery())
    gallery.show_images([GalleryItem(tmp_path / "missing.nii", 7, "")])
    gallery.setCurrentIndex(gallery.model().index(0, 0))
    with qtbot.waitSignal(gallery.activated_image) as signal:
        qtbot.keyClick(gallery, Qt.Key.Key_Return)
    assert signal.args == [tmp_path / "missing.nii", 7]
