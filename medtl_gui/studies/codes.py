"""Case codes: what stands for a patient wherever their name may not."""

import base64
import hmac
import secrets
from contextlib import suppress
from functools import cache
from pathlib import Path

from medtl_gui.base.errors import MedTLError
from medtl_gui.base.files import check_format_version, read_json, write_json
from medtl_gui.base.paths import user_path

_FORMAT = 1


def case_code(file: Path) -> str:
    """The same for as long as the file stays as and where it is. Another file put there gets another."""
    version = ""
    with suppress(OSError):
        status = file.stat()
        version = f"{status.st_size} {status.st_mtime_ns}"
    return "C-" + text_code(f"{file.resolve()} {version}")  # never a number or a date to a spreadsheet


def text_code(text: str) -> str:
    """Eight letters and digits, the same for the same text on this computer."""
    digest = hmac.digest(_secret(user_path("codes.json")), text.encode(errors="surrogatepass"), "sha256")
    return base64.b32encode(digest[:5]).decode()


@cache
def _secret(file: Path) -> bytes:
    """Without one, whoever guessed a patient's folder could test the guess against a code."""
    with suppress(OSError, MedTLError, KeyError, TypeError, ValueError):
        stored = read_json(file)
        check_format_version(file, stored.get("format"), _FORMAT)
        return bytes.fromhex(stored["secret"])
    secret = secrets.token_bytes(32)
    with suppress(OSError, MedTLError):  # the codes then hold until MedTL closes
        write_json(file, {"format": _FORMAT, "secret": secret.hex()})
    return secret
