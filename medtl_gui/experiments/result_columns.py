"""Which of a sheet's columns divide the images into groups worth reporting, and identify nobody."""

import re
from collections import defaultdict
from collections.abc import Sequence

from medtl_gui.cohorts.cohort import Sample

MOST_VALUES = 30
_MOST_UNPROVEN = 5  # values, where unknown patients leave no way to show that they are not ids
_PERSONAL = re.compile(
    r"\b(\w*uid|id|pid|(patient|subject|case|study)(id|name)|mrn|nhs|ssn|accession|\w*name|initials|number|no"
    r"|dob|\w*date|birth\w*|address|postcode|zip|phone|email|file|path|folder|notes?|comments?)\b"
    r"|^(patient|subject|case|participant|left|top|right|bottom|[xy] ?(\d|min|max)?)$"
)
_PLACE_OR_DEVICE = re.compile(r"\b(site|hospital|cent(re|er)|institution|scanner|device|source|vendor)")
_NUMBERING = re.compile(r"\b(number|no|nr)\b|patient")  # a "hospital number" is a patient's
_AGE = re.compile(r"(patient )?age( at \w+)?( in)?( years| yrs| y)?")
_YEARS = re.compile(r"(\d{1,3})([.,]\d*)? ?(y|years?)?", re.IGNORECASE)


def categorical_columns(samples: Sequence[Sample]) -> dict[str, list[str]]:
    """Each such column's value for each sample. The run keeps no other column."""
    names = dict.fromkeys(name for sample in samples for name in sample.columns)
    known = 2 * sum(bool(sample.patient) for sample in samples) > len(samples)
    kept = {}
    for name in names:
        words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().lower()
        values = _one_spelling([sample.columns.get(name, "").strip() for sample in samples])
        if _AGE.fullmatch(words):
            values = list(map(_decade, values))
        impersonal = _AGE.fullmatch(words) or (
            _PLACE_OR_DEVICE.search(words) and not _NUMBERING.search(words)
        )
        if _PERSONAL.search(words) and not impersonal:
            continue
        if known or impersonal:
            shared = _groups(values, [sample.patient or sample.file for sample in samples])
        else:  # a few values that recur across the classes
            shared = len(set(values)) <= _MOST_UNPROVEN and _groups(values, [s.label for s in samples])
        if shared:
            kept[name] = values
    return kept


def _decade(age: str) -> str:
    """Exact ages make groups of one patient, and help to identify them."""
    if not (years := _YEARS.fullmatch(age)):
        return age
    start = int(years[1]) // 10 * 10
    return "90 and over" if start >= 90 else f"{start}–{start + 9}"


def _groups(values: Sequence[str], owners: Sequence[str]) -> bool:
    """Values that mostly belong to one patient each are ids under another name."""
    holders = defaultdict(set)
    for value, owner in zip(values, owners, strict=True):
        holders[value].add(owner)
    filled = [each for value, each in holders.items() if value]
    return 2 <= len(holders) <= MOST_VALUES and 2 * sum(len(each) > 1 for each in filled) >= len(filled)


def _one_spelling(values: Sequence[str]) -> list[str]:
    spellings: dict[str, str] = {}
    return [spellings.setdefault(value.casefold(), value) for value in values]
