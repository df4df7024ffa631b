"""The application and its disk image. Neither has been tried on macOS, and neither is notarised."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from edition import VERSION, Edition, run

APPLICATION = {
    "name": "MedTL.app",
    "bundle_identifier": "org.medtl.MedTL",
    "version": VERSION,
    "info_plist": {"NSHighResolutionCapable": True},
}


def make_packages(edition: Edition) -> Iterator[Path]:
    image = edition.package(".dmg")
    with tempfile.TemporaryDirectory(dir=edition.output) as scratch:
        run("ditto", edition.output / "MedTL.app", Path(scratch, "MedTL.app"))
        Path(scratch, "Applications").symlink_to("/Applications")
        compression = ("-format", "ULFO" if edition.draft else "ULMO")
        run("hdiutil", "create", "-ov", "-volname", "MedTL", "-srcfolder", scratch, *compression, image)
    yield image
