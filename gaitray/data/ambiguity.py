"""Noticing when the first folder of a path may not be the subject."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from gaitray.data.spelling import some
from gaitray.errors import InputError

_PERSON = re.compile(
    r"(p|id|pid|sub|subj|subject|participant|person|patient|user)[-_ ]?\d{1,5}", re.IGNORECASE
)
# Words for a camera, an occasion, a way of walking, or a part of a data set.
_WORDS = (
    "view|cam|camera|angle|deg|side|front|frontal|back|rear|lateral|oblique|left|right|"
    "seq|sequence|session|sess|visit|trial|take|walk|run|pass|rep|day|week|round|scene|site|lab|"
    "mon|tues?|wed|wednes|thu|thurs|fri|sat|satur|sun|morning|evening|night|before|after|pre|post|"
    "indoors?|outdoors?|nm|bg|cl|f[nsqb]|normal|bag|coat|fast|slow|clean|occluded|condition|"
    "group|class|train|training|test|testing|val|valid|validation|gallery|probe|fold|split|set|"
    "part|batch|gait|my|raw|data|dataset|silhouettes?|frames|videos|geis?"
)
# With a number, as in `child01`, these would name a person.
_CLASSES = (
    "(fe)?males?|(wo)?m[ae]n|child(ren)?|adults?|seniors?|young|old|healthy|controls?|patients"
)
_NO_PERSON = re.compile(
    rf"[-_ \d]*(({_WORDS})[-_ \d]*)+((?<=[-_ ])[a-z])?|{_CLASSES}|\d{{4}}-\d\d-\d\d", re.IGNORECASE
)
# Names for walks: a letter, a small number, or a word and a number. `s01` may be a subject.
_COUNTED = re.compile(r"[a-z]|0?[01]?\d|(?!s\d)\D+\d+", re.IGNORECASE)


def name_no_people(names: Collection[str]) -> bool:
    """Tell whether the names are those of views, sessions, classes or the like."""
    if all(name.isdecimal() for name in names):
        angles = [int(name) for name in names]
        steps = (all(angle % step == 0 for angle in angles) for step in (15, 18))
        return len(angles) > 1 and max(angles) <= 360 and any(steps)
    return _most(_NO_PERSON, names) or {name.lower() for name in names} == {"m", "f"}


def is_wrapping(paths: Sequence[Sequence[str]]) -> bool:
    """Tell whether the paths all start with one folder that is plainly not their subject."""
    if len(paths) < 2 or min(map(len, paths)) < 2 or len({parts[0] for parts in paths}) > 1:
        return False
    return name_no_people([paths[0][0]]) or _most(_PERSON, {parts[1] for parts in paths})


def refuse_ambiguous(root: Path, paths: Sequence[Sequence[str]]) -> None:
    """Ask for a pattern unless the first level of these paths is plainly the subject."""
    first = {parts[0] for parts in paths}
    if len(paths) < 2 or _most(_PERSON, first):
        return
    deepest = max(paths, key=len)
    rivals = [level for level in range(1, len(deepest)) if _could_be_subject(level, first, paths)]
    if not rivals and not name_no_people(first):
        return
    named = f"{some(sorted(first), 3)} may not be people, so the subject in {'/'.join(deepest)}"
    level = rivals[0] if rivals else min(1, len(deepest) - 1)
    own = f'"{{subject}}" if it is {deepest[0]}'
    other = (
        f'"{{session}}/{"*/" * (level - 1)}{{subject}}" if it is {deepest[level]}'
        if level
        else f'"{{subject}}/{{sequence}}" if it is {root.resolve().name}'
    )
    raise InputError(
        f"{root}: {named} is unclear, and a wrong guess would put one person in both training and "
        f"test. Give --pattern (in a study file, data.pattern): {own}, or {other}. "
        "Write {view} for a level that names the camera."
    )


def _could_be_subject(level: int, first: set[str], paths: Sequence[Sequence[str]]) -> bool:
    pairs = {(parts[0], parts[level]) for parts in paths if len(parts) > level}
    names = {name for _, name in pairs}
    if len(pairs) <= len(first) or len(names) < 2 or name_no_people(names):
        return False
    if _most(_PERSON, names):
        return True
    numbers = all(name.isdecimal() for name in names)
    if len(first) == 1:  # a wrapping folder, or the only subject
        return numbers and min(map(len, names)) >= 3
    # Subjects come back in each view or session, and outnumber them.
    if len(pairs) < 1.3 * len(names) or len(names) < len(first):
        return False
    many = max(20, 2 * len(first))
    if numbers and all(name.isdecimal() for name in first):
        return min(map(len, names)) > max(map(len, first)) or len(names) > many
    return not _most(_COUNTED, names) or len(names) > many


def _most(form: re.Pattern[str], names: Collection[str]) -> bool:
    return sum(len(name) < 40 and bool(form.fullmatch(name)) for name in names) > len(names) / 2
