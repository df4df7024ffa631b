import gc
import weakref

import pytest
from PySide6.QtWidgets import QWidget

from medtl_gui.base.errors import Cancelled, MedTLError
from medtl_gui.ui.worker import Worker


@pytest.mark.parametrize(("ending", "signal"), [(Cancelled, "cancelled"), (MedTLError, "failed")])
def test_a_job_that_ends_early_lets_go_of_its_memory(qtbot, keep, ending, signal):
    worker, held = Worker(keep(QWidget())), []

    def job(_progress):
        pictures = {"a gigabyte"}
        held.append(weakref.ref(pictures))
        raise ending("Stopped.")

    gc.disable()
    try:
        with qtbot.waitSignal(getattr(worker, signal)):
            worker.start(job)
        assert held[0]() is None
    finally:
        gc.enable()
