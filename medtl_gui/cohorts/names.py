"""Labels, ids and file names as people type them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

_EXTENSION = re.compile(
    r"\.(nii(\.gz)?|jpe?g|jfif|png|bmp|tiff?|webp|gif|jp2|dcm|dicom|ima|mp4|m4v|avi|mov|mkv|mpe?g|wmv|webm)$",
    re.IGNORECASE,
)
_LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")
_ESCAPED = re.compile("[\udc80-\udcff]+")
_PART = re.compile(
    r"(?:(?:seg|images?|data)[ _-])?"
    r"(?:(train(?:ing)?)|(val(?:id(?:ation|ate)?)?|dev)|(test(?:ing)?|hold-?out))"
    r"(?:[ _-]?(?:set|data|images?))?",
    re.IGNORECASE,
)


def tidy(text: str) -> str:
    # Outside a UTF-8 locale, Python escapes the accented bytes of a file's name.
    text = _ESCAPED.sub(lambda run: _as_utf8(run[0]), text)
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def without_extension(name: str) -> str:
    return _EXTENSION.sub("", name)


def without_zeros(name: str) -> str:
    """Spreadsheets turn 007 into 7."""
    return _LEADING_ZEROS.sub("", name)


def loose(name: str) -> str:
    """What is left of a name without case, stray spaces, extension and leading zeros."""
    return without_zeros(without_extension(tidy(name).casefold()))


def part_named(name: str) -> str:
    """The part of a ready-made split that a folder or cell names, or ""."""
    match = _PART.fullmatch(name.strip())
    return ("train", "validation", "test")[match.lastindex - 1] if match and match.lastindex else ""


def usual_spellings(names: Iterable[str], preferred: Iterable[str] = ()) -> dict[str, str]:
    """One spelling for all names that differ only in case, spaces or a full stop: preferred, or commonest."""
    counts = Counter(names)
    ranked = sorted(counts, key=lambda name: (counts[name], name))
    usual = {_spelling_key(name): tidy(name) for name in (*ranked, *sorted(preferred))}
    return {name: usual[_spelling_key(name)] for name in counts}


def _as_utf8(escaped: str) -> str:
    return escaped.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _spelling_key(name: str) -> str:
    return unicodedata.normalize("NFKC", tidy(name)).casefold().removesuffix(".") or name
