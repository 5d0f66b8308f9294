"""Published splits: a list of subjects, a table with a column for each side, or OpenGait's JSON."""

import json
import re
from pathlib import Path
from typing import Literal

from gaitray.data.spelling import column_name, plain_name, some
from gaitray.data.tables import MAX_BYTES, WORKBOOKS
from gaitray.errors import InputError

Side = Literal["train", "test"]
SIDES: tuple[Side, Side] = ("train", "test")
_BLANK = " \t\xa0\u200b\u3000\ufeff\"'"
_FILLER = {"subject", "subjects", "id", "ids", "set", "list", "split"}


def side_of(word: str) -> Side | None:
    """Reads `Train`, `TEST_SET` or `Training subject ID` as a side of a split."""
    named = "_".join(part for part in plain_name(word).split("_") if part not in _FILLER)
    return next((side for side in SIDES if named in (side, side + "ing")), None)


def read_subjects(path: Path, side: Side) -> dict[Side, list[str]]:
    """Returns the subjects of each side that the file names. A plain list is taken for `side`."""
    if path.suffix.lower() in WORKBOOKS:
        raise InputError(f"{path}: is a workbook; save the list as 'CSV UTF-8'")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: is past the limit of {MAX_BYTES // 10**6} MB for a list")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot be opened ({error.strerror}); check the path") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8")
    found = _from_json(path, text, side) if text.lstrip().startswith(("{", "[")) else None
    found = found or _from_lines(path, text, side)
    if not found.get(side):
        raise InputError(f"{path}: names no subject to {side} on; give one id on each line")
    return found


def _from_json(path: Path, text: str, side: Side) -> dict[Side, list[str]]:
    try:
        content = json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not valid JSON ({error}); copy it again") from None
    lists = content.items() if isinstance(content, dict) else [(side, content)]
    found = [(named, ids) for key, ids in lists if (named := side_of(key))]
    texts = all(isinstance(ids, list) and all(isinstance(i, str) for i in ids) for _, ids in found)
    if not found or not texts or len(dict(found)) < len(found):
        raise InputError(f"{path}: needs the lists of ids TRAIN_SET and TEST_SET, once each")
    return dict(found)


def _from_lines(path: Path, text: str, side: Side) -> dict[Side, list[str]]:
    rows = [
        (number, [cell.strip(_BLANK) for cell in re.split(r"[,;\t]", line)])
        for number, line in enumerate(text.splitlines(), 1)
        if line.strip(_BLANK + ",;") and not line.lstrip().startswith("#")
    ]
    start, width, columns = 0, 1, {0: side}
    for position, (number, cells) in enumerate(rows[:5]):  # a title may stand above a header
        sides = {column: named for column, cell in enumerate(cells) if (named := side_of(cell))}
        if len(set(sides.values())) < len(sides):
            raise InputError(f"{path}, row {number}: two columns name one side; keep one")
        header = len(sides) > 1 or all(side_of(cell) or not cell for cell in cells)
        if (sides and header) or [column_name(cell) for cell in cells if cell] == ["subject"]:
            start, width, columns = position + 1, len(cells), sides or columns
            break
    found: dict[Side, list[str]] = {named: [] for named in columns.values()}
    for number, cells in rows[start:]:
        for column, cell in enumerate(cells):
            if column not in columns and len(columns) > 1 and column < width:
                continue  # such as a column of notes
            if cell and column not in columns:
                raise InputError(
                    f"{path}, row {number}: holds several values ({some(cells)[:100]}). Give one "
                    "id on each line, or two columns headed train and test."
                )
            if cell and side_of(cell):
                raise InputError(f"{path}, row {number}: '{cell}' is a second heading; remove it")
            if cell:
                found[columns[column]].append(cell)
    return found
