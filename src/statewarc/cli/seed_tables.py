"""Reads a seed list's rows and cells, whether it is plain text, CSV, TSV or an Excel workbook."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator

from statewarc.model.errors import InputError
from statewarc.model.frozen import frozen

_COMMENT = re.compile(r"[\s\"]*(#|//\s)")
_EXCEL_HINT = re.compile(r'"?sep=(.)"?$', re.IGNORECASE)
_DELIMITERS = "\t,;|，；"


@frozen
class Row:
    place: str
    """Such as "line 7"."""
    cells: tuple[str, ...]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def _row(place: str, cells: Iterator[str]) -> Row:
    return Row(place, tuple(re.sub(r"^[\s\ufeff\u200b]+|[\s\u200b]+$", "", cell) for cell in cells))


def _has_content(row: Row) -> bool:
    return any(row.cells) and not _COMMENT.match(row.cell(0))


def text_table(text: str, name: str, is_url: Callable[[str], bool]) -> list[Row]:
    """Commas and semicolons stand in URLs too, so one parts columns only if the file shows that it does."""
    lines = [line[: csv.field_size_limit() // 2] for line in text.split("\n")]
    if hint := _EXCEL_HINT.match(lines[0]):
        return _split(["", *lines[1:]], hint[1])
    whole = _split(lines, None)
    tabular = name.lower().endswith((".csv", ".tsv"))
    tables = [_split(lines, delimiter) for delimiter in _DELIMITERS if delimiter in text]
    tables = [table for table in tables if _has_columns(table, whole, tabular, is_url)]
    return max(tables, key=lambda table: _fit(table, is_url), default=whole)


def _split(lines: list[str], delimiter: str | None) -> list[Row]:
    lines = [line if not _COMMENT.match(line) or re.match(r'"?#"?[\t,;|]', line) else "" for line in lines]
    rows, start = [], 0
    while start < len(lines):
        cells, taken = _record(lines, start, delimiter or "\n")
        rows.append(_row(f"line {start + 1}", iter(cells)))
        start += taken
    return [row for row in rows if any(row.cells)]


def _record(lines: list[str], start: int, delimiter: str) -> tuple[list[str], int]:
    """The cells of the record at that line, and how many lines it takes. A stray quote costs no other line."""
    line = lines[start]
    if delimiter == "\n":
        return [re.sub(r'^\s*"(.*)"\s*$', r"\1", line)], 1
    following = (lines[number] + "\n" for number in range(start, min(start + 50, len(lines))))
    try:
        reader = csv.reader(following, delimiter=delimiter, skipinitialspace=True, strict=True)
        return next(reader), reader.line_num
    except csv.Error:
        return line.split(delimiter), 1


def _has_columns(table: list[Row], whole: list[Row], tabular: bool, is_url: Callable[[str], bool]) -> bool:
    """Headings show it. Else most lines must part, and in plain text must be neither one URL nor a run of them."""
    with_urls = [row for row in table if any(map(is_url, row.cells))]
    parted = [row for row in with_urls if len(row.cells) > 1]
    if not parted:
        return False
    above = table[: table.index(with_urls[0])]
    if above and len(above[-1].cells) > 1:
        return True
    if 2 * len(parted) <= len(with_urls):
        return False
    if tabular:
        return not above or len(parted) > 1
    lines = {row.place: row.cell(0) for row in whole}
    mixed = [row for row in parted if not is_url(lines.get(row.place, "")) and not all(map(is_url, row.cells))]
    return 2 * len(mixed) > len(parted)


def _fit(table: list[Row], is_url: Callable[[str], bool]) -> int:
    return sum(len(row.cells) > 1 and any(map(is_url, row.cells)) for row in table)


def workbook_tables(data: bytes, name: str) -> list[list[Row]]:
    """One table for each visible sheet. A cell that shows words and links to a URL stands for the URL."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
    except Exception as error:  # openpyxl lets the errors of zip, XML and its own checks through
        raise InputError(f"{name} is no Excel workbook that can be read; save it as .xlsx or CSV") from error
    tables = []
    for sheet in book.worksheets:
        where = f"sheet {sheet.title}, " if len(book.worksheets) > 1 else ""
        rows = (
            _row(
                f"{where}row {number}", (_shown(cell.value, getattr(cell.hyperlink, "target", None)) for cell in cells)
            )
            for number, cells in enumerate(sheet.iter_rows(), 1)
        )
        if sheet.sheet_state == "visible":
            tables.append([row for row in rows if _has_content(row)])
    return tables


def _shown(value: object, target: str | None) -> str:
    text = "" if value is None else str(value)
    # Excel keeps a cell's old link when its text is edited, so a URL that shows wins.
    return target if target and text and not re.fullmatch(r"\S+\.\S+", text.strip()) else text
