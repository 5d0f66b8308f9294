"""When two spellings mean the same column or the same value."""

import re
import unicodedata
from collections.abc import Iterable

_SYNONYMS = {
    "subject": r"(p?id|subject|subj|participant|person|patient)_?(id|no|number|code)?",
    "gender": r"(sex|gender)(_m_f|_f_m)?",
    "age": r"age(_in)?_(years?|yrs?|y)",
    "path": r"(file|image)_?(path|name)|file",
}
_WHOLE_NUMBER = re.compile(r"0*(\d+)(?:[.,]0+)?")
_EXPONENT = re.compile(r"\d(\.\d+)?e[-+]0\d")  # as numpy and MATLAB write; 1e3 may be a name
_CODE = re.compile(r"([a-z]+)[-_ ]?0*(\d+)")


def plain_name(header: str) -> str:
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", header).lower()).strip("_")


def column_name(header: str) -> str:
    """Give a header its usual name: `Subject ID` is `subject`, `Height (cm)` is `height_cm`."""
    name = plain_name(header) or header.strip()
    return next((usual for usual, form in _SYNONYMS.items() if re.fullmatch(form, name)), name)


def match_key(value: str) -> str:
    """Reduce `008`, `8` and `8.0` to one key, and `Ana` and `ana`; but not `1.1` and `1.10`."""
    text = unicodedata.normalize("NFKC", value).strip().casefold().removesuffix(".")
    if _EXPONENT.fullmatch(text):
        text = repr(float(text))
    # Three digits after a separator may be thousands: 1.000 is not surely 1.
    number = None if text.endswith((".000", ",000")) else _WHOLE_NUMBER.fullmatch(text)
    return number[1] if number else text


def subject_key(subject: str) -> str:
    """Reduce a subject as `match_key` does, and `P04`, `p4` and `P-04` to one key."""
    key = match_key(subject)
    code = _CODE.fullmatch(key)
    return code[1] + code[2] if code else key


def some(values: Iterable[str], limit: int = 5) -> str:
    """List the first few values, for a message."""
    listed = list(values)
    more = f" and {len(listed) - limit:,} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + more
