"""The cells of a text file or a workbook, exactly as they are written."""

import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from rulelens.errors import InputError, unknown
from rulelens.tables.columns import MAX_EXACT_INTEGER, check_width
from rulelens.tables.layout import HEAD, SEPARATORS, count_named, find_header

# What Excel and other programs write. If every code page were tried, a short Western file would often be misread.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_GARBLED = 0.5  # on charset-normalizer's scale; letters of another code page, read as Western ones, score above it
_LINE_BREAK = r"\r\n?|\n"
_UNCLOSED_QUOTE = r"inside string starting at row (\d+)"  # in pandas' "EOF inside string starting at row 7"


@dataclass(frozen=True, eq=False)
class Grid:
    """A file's cells, indexed by line number. `header` is the position of the header among them.

    A workbook has no `separator`, and its fractional numbers are floats.
    """

    cells: pd.DataFrame
    header: int
    separator: str | None = None
    encoding: str | None = None


def text_grid(content: bytes, encoding: str | None, names: Sequence[str]) -> Grid:
    """The cells of a CSV file or the like. `names` are columns that the header is expected to have."""
    encoding = encoding or _encoding(content)
    lines = list(islice(io.TextIOWrapper(io.BytesIO(content), encoding, newline=""), HEAD))
    head = "".join(lines)
    if "\0" in head:
        raise InputError("it has NUL characters, so it is not text, or is UTF-16 that needs --encoding utf-16-le")
    _check_line_widths(lines)
    separator = _separator(lines, names)
    spaced = f'{separator} "' in head
    rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=spaced))
    widest = max(map(len, rows))
    check_width(widest)
    try:
        cells = pd.read_csv(
            io.BytesIO(content),
            sep=separator,
            encoding=encoding,
            names=range(widest + 1),  # one to spare, so that a longer row shows
            dtype="str",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=spaced,
        )
    except pd.errors.ParserError as error:
        if opened := re.search(_UNCLOSED_QUOTE, str(error)):
            raise InputError(f"line {int(opened[1]) + 1} opens a quote that is never closed") from None
        raise InputError(str(error).split("C error: ")[-1]) from None

    header = find_header(rows, names)
    width = len(rows[header])
    cells.index += 1
    if b'"' in content:
        # A quoted cell can span lines, which moves the line numbers of the rows after it.
        breaks = sum(text.str.count(_LINE_BREAK) for _, text in cells.items())
        cells.index += np.cumsum(breaks) - breaks
        _check_quotes(cells.iloc[:, :width], np.asarray(breaks) > 0, separator)
    for _, beyond in cells.iloc[header:, width:].items():
        filled = beyond.str.strip() != ""
        if filled.any():
            raise InputError(f"line {filled.idxmax()} has more values than the header's {width} names")
    return Grid(cells.iloc[:, :width], header, separator, encoding)


def _encoding(content: bytes) -> str:
    # Valid Unicode is accepted however odd its symbols. Nearly any bytes are valid Windows-1252, so it must look right.
    found = charset_normalizer.from_bytes(
        content, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    for name in _ENCODINGS:
        matches = [match for match in found if name in match.could_be_from_charset]
        if name == "cp1252":
            matches = [match for match in matches if match.chaos < _GARBLED]
        if matches:
            return "utf_8_sig" if name == "utf_8" else name  # This also drops a byte order mark.
    raise UnicodeError


def _check_line_widths(lines: list[str]) -> None:
    """Refuse a wide table before the costly choice of a separator, if a line has only one candidate for it."""
    for line in lines:
        separators = [separator for separator in SEPARATORS if separator in line]
        if len(separators) == 1:
            check_width(len(next(csv.reader([line], delimiter=separators[0]))))


def _separator(lines: list[str], names: Sequence[str]) -> str:
    """The separator that gives the likeliest header, with a preference for those that split most lines."""
    lines_split: dict[str, int] = {}
    headers: dict[str, list[str]] = {}
    for separator in SEPARATORS:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        lines_split[separator] = sum(1 + "".join(row).count("\n") for row in rows if len(row) > 1)
        has_text = any(cell.strip() for row in rows for cell in row)
        if lines_split[separator] and has_text:
            headers[separator] = rows[find_header(rows, names)]
    if not headers:
        raise InputError("it has no columns separated by commas, semicolons, tabs or bars")

    def merit(separator: str) -> tuple[int, ...]:
        header = headers[separator]
        splits_most = lines_split[separator] > max(lines_split.values()) / 2
        has_no_other_separator = set("".join(header)).isdisjoint(SEPARATORS)
        return count_named(header, names), splits_most, has_no_other_separator, lines_split[separator], len(header)

    return max(headers, key=merit)


def _check_quotes(cells: pd.DataFrame, broken: np.ndarray, separator: str) -> None:
    """Refuse two stray quotes, which make one cell of the rows between them. `broken` marks rows that span lines."""
    if not broken.any():
        return
    seen = [set(text.unique()) - {""} for _, text in cells.items()]

    def fits(values: list[str], columns: list[set[str]]) -> bool:
        return any(value in known for value, known in zip(values, columns, strict=False))

    # The lines of such a cell hold values of the columns on both sides of it, each in its place.
    # The lines of a cell that is meant to have several, such as an address, do not.
    for column, text in cells[broken].items():
        before, after = seen[:column], seen[column + 1 :]
        for number, cell in text.items():
            lines = [line.split(separator) for line in cell.splitlines()]
            row_starts = sum(column < len(line) <= len(seen) and fits(line, before) for line in lines[1:])
            row_ends = sum(fits(line[1:], after) for line in lines[:-1])
            fits_before = row_starts > 0 or not before
            fits_after = row_ends > 0 or not after
            if row_starts > 1 or (fits_before and fits_after):
                raise InputError(f"line {number} opens a quote that takes in the rows after it; close or remove it")


def workbook_grid(content: bytes, name: str | None, names: Sequence[str], merges: bool) -> Grid:
    """The cells of a workbook's sheet. `merges` is whether the format's merged cells can be read."""
    sheet = _sheet(content, name, merges)
    check_width(sheet.width)
    rows = [list(map(_cell, row)) for row in sheet.to_python(skip_empty_area=False)]
    if not rows:
        raise InputError("the sheet is empty")
    header = find_header([list(map(str, row)) for row in rows[:HEAD]], names)
    merged = sheet.merged_cell_ranges if merges else None
    # A cell that is merged downward fills each of its rows. A merged header ends where the merge does.
    for (top, left), (bottom, _) in sorted(merged or ()):
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
        if top <= header < bottom:
            header = min(bottom, len(rows) - 1)
    return Grid(pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype=object), header)


def _sheet(content: bytes, name: str | None, merges: bool) -> CalamineSheet:
    """The sheet of that name, or else the only visible one with a table."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    load = partial(book.get_sheet_by_name, load_merged_cells=merges)
    if name is None:
        shown = [sheet for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = [load(sheet.name) for sheet in shown if sheet.typ == SheetTypeEnum.WorkSheet]
        sheets = [sheet for sheet in sheets if sheet.width > 1]
    elif name in book.sheet_names:
        sheets = [load(name)]
    else:
        raise unknown("sheet", name, book.sheet_names)
    if len(sheets) != 1:
        listed = ", ".join(book.sheet_names)
        raise InputError(f"it has {len(sheets)} sheets with a table; name one with --sheet ({listed})")
    return sheets[0]


def _cell(value: Any) -> str | float:
    if not isinstance(value, float):
        return str(value)
    return str(int(value)) if value.is_integer() and abs(value) <= MAX_EXACT_INTEGER else value
