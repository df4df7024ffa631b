"""Which of a sheet's columns divide the images into groups worth reporting, and identify nobody."""

import re
from collections import defaultdict
from collections.abc import Sequence

from medtl_gui.cohorts.cohort import Sample

MOST_VALUES = 30
_PERSONAL = re.compile(
    r"\b(\w*uid|id|pid|(patient|subject|case|study)(id|name)|mrn|nhs|ssn|accession|\w*name|initials|number|no"
    r"|dob|\w*date|birth\w*|address|postcode|zip|phone|email|file|path|folder|notes?|comments?)\b"
    r"|^(patient|subject|case|participant|left|top|right|bottom|[xy] ?(\d|min|max)?)$"
)
_PLACE_OR_DEVICE = re.compile(r"\b(site|hospital|cent(re|er)|institution|scanner|device|source|vendor)")


def categorical_columns(samples: Sequence[Sample]) -> dict[str, list[str]]:
    """Each such column's value for each sample. The run keeps no other column."""
    names = dict.fromkeys(name for sample in samples for name in sample.columns)
    owners = [sample.patient or sample.file for sample in samples]
    columns = {
        name: [sample.columns.get(name, "").strip() for sample in samples]
        for name in names
        if not _sounds_personal(name)
    }
    return {name: _one_spelling(values) for name, values in columns.items() if _groups(values, owners)}


def _sounds_personal(name: str) -> bool:
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().lower()
    return bool(_PERSONAL.search(words)) and not _PLACE_OR_DEVICE.search(words)


def _groups(values: Sequence[str], owners: Sequence[str]) -> bool:
    """Values that mostly belong to one patient each are ids under another name."""
    holders = defaultdict(set)
    for value, owner in zip(values, owners, strict=True):
        holders[value.casefold()].add(owner)
    filled = [each for value, each in holders.items() if value]
    return 2 <= len(holders) <= MOST_VALUES and 2 * sum(len(each) > 1 for each in filled) >= len(filled)


def _one_spelling(values: Sequence[str]) -> list[str]:
    spellings: dict[str, str] = {}
    return [spellings.setdefault(value.casefold(), value) for value in values]
