import hashlib
import io
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch

from medtl_gui.base.errors import Cancelled, MedTLError
from medtl_gui.base.progress import Note, Progress, Step
from medtl_gui.learning import download
from medtl_gui.learning.catalogue import BACKBONES
from medtl_gui.learning.download import fetch_weights
from medtl_gui.learning.weights import read_weights


@pytest.fixture
def server(monkeypatch):
    """Stands in, on loopback, for the host of AlexNet's official file."""
    buffer = io.BytesIO()
    torch.save({"features.0.weight": torch.ones(64, 3, 11, 11)}, buffer)
    published = buffer.getvalue()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests += 1
            self.server.before_answering()
            self.send_response(self.server.status)
            self.send_header("Content-Length", str(len(published)))
            self.end_headers()
            self.wfile.write(self.server.body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as http:
        http.requests, http.status, http.body = 0, 200, published
        http.before_answering = lambda: None
        url, sha256 = (
            f"http://127.0.0.1:{http.server_port}/alexnet.pth",
            hashlib.sha256(published).hexdigest(),
        )
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setitem(BACKBONES, "alexnet", replace(BACKBONES["alexnet"], url=url, sha256=sha256[:8]))
        thread = threading.Thread(target=http.serve_forever, args=(0.01,))
        thread.start()
        yield http
        http.shutdown()
        thread.join()


def test_weights_download_once_and_visibly(server):
    events = []
    path = fetch_weights("alexnet", Progress(events.append))
    assert read_weights(path).tensors["body.features.0.weight"].eq(1).all()
    assert isinstance(events[0], Note)
    assert events[-1] == Step("Downloading AlexNet", len(server.body), len(server.body))
    assert fetch_weights("alexnet", Progress()) == path
    assert server.requests == 1


@pytest.mark.parametrize(
    ("fault", "cause"), [("cut", "broke off"), ("changed", "not the published"), ("gone", "Not Found")]
)
def test_a_failed_download_offers_a_way_on_and_leaves_nothing(server, medtl_home, fault, cause):
    server.body = {"cut": server.body[:999], "changed": server.body[::-1]}.get(fault, b"")
    server.status = 404 if fault == "gone" else 200
    with pytest.raises(MedTLError, match=f"{cause}.*weights=FILE"):
        fetch_weights("alexnet", Progress())
    assert not list((medtl_home / "weights").iterdir())


def test_a_cancelled_download_leaves_nothing(server, medtl_home):
    progress = Progress(lambda event: isinstance(event, Step) and progress.cancel())
    with pytest.raises(Cancelled):
        fetch_weights("alexnet", progress)
    assert not list((medtl_home / "weights").iterdir())


def test_a_stalled_download_can_be_cancelled(server, medtl_home, monkeypatch):
    monkeypatch.setattr(download, "_TIMEOUT", None)
    progress, released, gave_up = Progress(), threading.Event(), []

    def stall():
        progress.cancel()
        gave_up.append(not released.wait(30))

    server.before_answering = stall
    with pytest.raises(Cancelled):
        fetch_weights("alexnet", progress)
    assert not gave_up  # the host is still silent
    released.set()
    assert not list((medtl_home / "weights").iterdir())


def test_bundled_weights_need_no_download(server, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "resource", tmp_path.joinpath)
    (tmp_path / "weights").mkdir()
    (tmp_path / "weights" / "alexnet.pth").touch()
    assert fetch_weights("alexnet", Progress()) == tmp_path / "weights" / "alexnet.pth"
    assert server.requests == 0
