"""The product's only use of the network: fetching a backbone's weights, once and in sight of the user."""

import hashlib
import http.client
import queue
import ssl
import threading
import urllib.request
from collections.abc import Generator
from contextlib import closing
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import atomic_path
from medtl_gui.base.paths import resource, user_path
from medtl_gui.base.progress import Progress
from medtl_gui.learning.catalogue import BACKBONES

_TIMEOUT = 20  # seconds of silence
_POLL = 0.1  # seconds between looks for a cancel while nothing arrives
_WRONG_FILE = "what arrived is not the published file"


def stored_weights(key: str) -> Path:
    """The executable's own copy, or else where a download is kept."""
    name = key + PurePosixPath(BACKBONES[key].url).suffix
    bundled = resource("weights", name)
    return bundled if bundled.is_file() else user_path("weights", name)


def fetch_weights(key: str, progress: Progress) -> Path:
    backbone, target = BACKBONES[key], stored_weights(key)
    if target.is_file():
        return target
    host = urlsplit(backbone.url).hostname
    progress.note(f"Downloading the {backbone.title} weights ({backbone.megabytes} MB) from {host}, once.")
    with atomic_path(target) as scratch:
        try:
            _download(backbone.url, scratch, backbone.sha256, f"Downloading {backbone.title}", progress)
        except (OSError, http.client.HTTPException) as error:
            raise MedTLError(
                f"The {backbone.title} weights could not be downloaded ({getattr(error, 'reason', error)}). "
                f"Get {backbone.url} on another computer and choose it as the weights file "
                "(weights=FILE), or choose another backbone."
            ) from error
    return target


def _download(url: str, target: Path, sha256: str, stage: str, progress: Progress) -> None:
    progress.step(stage)
    digest, received = hashlib.sha256(), 0
    with closing(_arrivals(url, progress)) as arrivals, target.open("wb") as file:
        for chunk, expected in arrivals:
            file.write(chunk)
            digest.update(chunk)
            received += len(chunk)
            progress.step(stage, received, expected)
    if not digest.hexdigest().startswith(sha256):
        raise OSError(_WRONG_FILE)


def _arrivals(url: str, progress: Progress) -> Generator[tuple[bytes, int], None, None]:
    """Looking up a host, connecting and reading cannot be interrupted, so another thread waits on them."""
    arrived: queue.SimpleQueue[tuple[bytes, int] | Exception | None] = queue.SimpleQueue()
    unwanted = threading.Event()

    def receive() -> None:
        try:
            with closing(_chunks(url)) as chunks:
                for chunk in chunks:
                    if unwanted.is_set():
                        break
                    arrived.put(chunk)
            arrived.put(None)
        except Exception as error:  # raised again in the caller's thread
            arrived.put(error)

    threading.Thread(target=receive, daemon=True).start()
    try:
        while True:
            try:
                item = arrived.get(timeout=_POLL)
            except queue.Empty:
                progress.check()
                continue
            if item is None:
                return
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        unwanted.set()


def _chunks(url: str) -> Generator[tuple[bytes, int], None, None]:
    """Each with the size of the whole file, or 0 where the host does not say."""
    import truststore

    # The system's certificates: the executable has none, and a hospital's proxy may sign with its own.
    trusted = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with urllib.request.urlopen(url, timeout=_TIMEOUT, context=trusted) as response:
        # Where no checksum is known, this catches a hospital network's sign-in page.
        if response.headers.get_content_type() == "text/html":
            raise OSError(_WRONG_FILE)
        expected = response.length or 0
        while chunk := response.read1(1 << 18):
            yield chunk, expected
        if response.length:
            raise OSError("the connection broke off")
