"""The product's only use of the network: fetching a backbone's weights, once and in sight of the user."""

import hashlib
import http.client
import urllib.request
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import atomic_path
from medtl_gui.base.paths import user_path
from medtl_gui.base.progress import Progress
from medtl_gui.learning.catalogue import BACKBONES

_TIMEOUT = 20  # seconds of silence


def stored_weights(key: str) -> Path:
    return user_path("weights", key + PurePosixPath(BACKBONES[key].url).suffix)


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
    with urllib.request.urlopen(url, timeout=_TIMEOUT) as response, target.open("wb") as file:
        expected = response.length or 0
        while chunk := response.read1(1 << 18):
            file.write(chunk)
            digest.update(chunk)
            received += len(chunk)
            progress.step(stage, received, expected)
        # Where no checksum is known, this catches a hospital network's sign-in page.
        is_page = response.headers.get_content_type() == "text/html"
    if received < expected:
        raise OSError("the connection broke off")
    if is_page or not digest.hexdigest().startswith(sha256):
        raise OSError("what arrived is not the published file")
