"""What a class's name says: is it the healthy one?"""

import re

from medtl_gui.cohorts.names import tidy

_NEGATIVE = re.compile(
    r"(.*\b)?(normal|healthy|control|benign|neg|absent|false|clear|non|without|well\b)"
    r"|(no|not|0|hc|cn|nc|td)\b|no.?(tumou?r|lesion|finding|cancer|disease)|.*-\s*(ve)?$",
    re.I,
)
_HEALTHY = re.compile(
    r"((normal|healthy|control|negative|neg|clear|clean|unremarkable|hc|cn|nc)s?( |$))+"
    r"|(no|non|not|without) ?(tumou?r|lesion|finding|cancer|disease|abnormality|abnormalitie|anomaly"
    r"|pathology|alcoholic|alcoholism|demented|dementia|polyp|bleeding|ulcer|fracture|pneumonia)s?"
)
_NEUTRAL = re.compile(
    r"\b(\d+|(synthetic|brain|bowel|gut|chest|lung|colon|capsule|mucosa|tissue|mri?|ct|image|frame|slice|scan"
    r"|case|subject|patient|volunteer|group|class|cognitively)s?)\b"
)


def is_healthy(name: str) -> bool:
    """Only where the whole name says so, as a finding taken for healthy would never be listed.

    "Benign", "clear cell carcinoma" and "normal pressure hydrocephalus" are findings.
    """
    words = re.sub(r"[\W_]+", " ", tidy(name).casefold())
    return bool(_HEALTHY.fullmatch(" ".join(_NEUTRAL.sub("", words).split())))


def likely_positive(classes: list[str]) -> str:
    """Of two classes, the one whose name does not say that it is the negative one."""
    first, second = (_NEGATIVE.match(name.replace("_", " ")) for name in classes)
    return classes[0] if second and not first else classes[1]
