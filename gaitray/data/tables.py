"""Reading a table as people save it: any delimiter or workbook, a title above, empty rows."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest
from pathlib import Path

import pandas as pd

from gaitray.data.spelling import column_name, plain_name, some
from gaitray.errors import InputError
from gaitray.files import unescape

MAX_BYTES = 200_000_000
MAX_COLUMNS = 1000
HEADER_WITHIN = 50  # rows
WORKBOOKS = (".xls", ".xlsx", ".xlsm", ".xlsb", ".ods")
_VAGUE = ("id", "file", "filename", "file_name")
_BLANK = " \t\r\n\xa0\u200b\u3000\ufeff"

Row = tuple[int, list[str]]  # its number as an editor shows it, and its cells


def read_table(path: Path, required: tuple[str, ...]) -> pd.DataFrame:
    """Read a table as text, with "" for an empty cell, the usual column names and row numbers."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: is past the limit of {MAX_BYTES // 10**6} MB for a table")
        read = _read_workbook if path.suffix.lower() in WORKBOOKS else _read_text
        rows = read(path, required)
    except OSError as error:
        raise InputError(f"{path}: cannot be opened ({error.strerror}); check the path") from None
    start = _find_header(rows, required)
    if start is None:
        _, widest = max(rows[:5], key=lambda row: len(row[1]), default=(0, [""]))
        found = some(filter(None, widest))
        wanted = " and ".join(map(repr, required)) + " and a label" * (len(required) == 1)
        raise InputError(
            f"{path}: needs a header row with columns for {wanted}; "
            f"found: {found[:200] or 'nothing'}. Add or rename the header."
        )
    return _tabulate(path, rows[start][1], rows[start + 1 :])


def _read_text(path: Path, required: tuple[str, ...]) -> list[Row]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path}: is not UTF-8 text; save it as 'CSV UTF-8' or .xlsx")

    def rows(delimiter: str, strict: bool) -> Iterator[Row]:
        lines = io.StringIO(text)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{path}, row {line}: {error}; check its quotation marks") from None

    def has_header(delimiter: str) -> bool:
        top = list(islice(_filled(rows(delimiter, strict=False)), HEADER_WITHIN))
        return _find_header(top, required) is not None

    delimiter = next(filter(has_header, "\t;,|"), None)
    return list(_filled(rows(delimiter or ",", strict=delimiter is not None)))


def _read_workbook(path: Path, required: tuple[str, ...]) -> list[Row]:
    from python_calamine import CalamineError, CalamineWorkbook

    def text(cell: object) -> str:
        return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)

    sheets = {}
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            grid = sheet.to_python(skip_empty_area=False)
            sheets[name] = list(_filled(enumerate((list(map(text, row)) for row in grid), 1)))
    except CalamineError:
        raise InputError(f"{path}: is damaged, locked or no workbook; save it again") from None
    tables = [name for name, rows in sheets.items() if _find_header(rows, required) is not None]
    if len(tables) > 1:
        raise InputError(f"{path}: the sheets {some(tables)} each hold a table; keep one")
    return sheets[tables[0]] if tables else next(iter(sheets.values()), [])


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    for number, cells in rows:
        stripped = [cell.strip(_BLANK) for cell in cells]
        while stripped and not stripped[-1]:
            stripped.pop()
        if stripped:
            yield number, stripped


def _find_header(rows: list[Row], required: tuple[str, ...]) -> int | None:
    """Find the widest early row that names the required columns; a title may name one too."""
    widths = {
        index: sum(map(bool, cells))
        for index, (_, cells) in enumerate(rows[:HEADER_WITHIN])
        if set(required) <= set(map(column_name, cells[:MAX_COLUMNS]))
    }
    return max((i for i in widths if widths[i] > 1), key=widths.__getitem__, default=None)


def _tabulate(path: Path, header: list[str], rows: list[Row]) -> pd.DataFrame:
    if len(header) > MAX_COLUMNS:
        raise InputError(f"{path}: is past the limit of {MAX_COLUMNS:,} columns")
    rows = [row for row in rows if row[1] != header]  # joined files repeat their header
    for number, cells in rows:
        if len(cells) > len(header):
            raise InputError(
                f"{path}, row {number}: {len(cells)} cells under {len(header)} headers. Name "
                'every column, and quote a value that holds the delimiter, such as "34,5".'
            )
    names = _name_columns(path, header)
    columns = zip_longest(names, *(cells for _, cells in rows), fillvalue="")
    values = {name: cells for name, *cells in columns if name}
    table = pd.DataFrame(values, index=[number for number, _ in rows], dtype=str)
    escaped = any("'" in "".join(cells) for cells in values.values())  # `unescape` is slow
    return unescape(table) if escaped else table


def _name_columns(path: Path, header: list[str]) -> list[str]:
    names = [column_name(cell) for cell in header]
    # `sample` and `digest` are taken, and `ID` gives way to `Subject` as `File` does to `Path`.
    names = [
        f"own_{plain}"
        if name in ("sample", "digest") or (plain in _VAGUE and names.count(name) > 1)
        else name
        for plain, name in zip(map(plain_name, header), names, strict=True)
    ]
    for name in filter(None, names):
        if names.count(name) > 1:
            same = [cell for cell, other in zip(header, names, strict=True) if other == name]
            raise InputError(f"{path}: the columns {some(same)} all mean '{name}'; rename one")
    return names
