"""Read a table as people save it: CSV, TSV, Parquet or a workbook, compressed or not."""

import io
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from rulelens.errors import InputError, describe, unknown
from rulelens.tables.columns import as_frame, check_size, check_width, find_column, find_columns, is_numeric
from rulelens.tables.grids import Grid, text_grid, workbook_grid
from rulelens.tables.layout import find_data
from rulelens.tables.numerals import merges_codes, parse_columns

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_COMPRESSED = {".gz", ".bz2", ".zst"}
_LISTED = 5  # line numbers in a note
_CODES_DIFFER = "it has codes that differ only in their spelling, as 1.1 and 1.10 or 1 and 01 do"
_FILE_MARKS = "\ufeff\x1a"  # the byte order mark that may begin a file, and the DOS mark that may end one


@dataclass(frozen=True, eq=False)
class TableFile:
    """A file's table.

    Attributes
    ----------
    table
        The values, trimmed, and as numbers where a column holds numbers.
    written
        The same cells as the file has them, in text; None for Parquet, whose values are exact.
    notes
        What a reader of the results should know about how the file was read.
    code_columns
        The numeric columns of `table` in which distinct codes, such as 1.1 and 1.10, have become one number.
    """

    table: pd.DataFrame
    written: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()
    code_columns: tuple[str, ...] = ()

    def to_frame(self, categorical: str | Iterable[str] | None = None, numeric: Iterable[str] = ()) -> pd.DataFrame:
        """Return `table` with its `notes` in `attrs`, and with the codes of two kinds of column as they are written.

        Those are the `categorical` columns, and the `code_columns` other than the `numeric` ones.
        """
        numeric = find_columns(numeric, self.table)
        inferred = [name for name in self.code_columns if name not in numeric]
        frame = self.table.copy(deep=False)
        for name in [*inferred, *find_columns(categorical, frame)]:
            if self.written is not None and is_numeric(frame[name]):
                frame[name] = _trimmed(self.written[name]).where(frame[name].notna())
        notes = [*self.notes, *(f"{name} is read as text, because {_CODES_DIFFER}." for name in inferred)]
        if notes:
            frame.attrs["notes"] = notes
        return frame


def read_table(
    path: str | Path,
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    ignore: Sequence[str] = (),
    expect: Sequence[str] = (),
) -> pd.DataFrame:
    """Read a file into a DataFrame, skipping titles and empty rows and trimming spaces.

    Parameters
    ----------
    path : str or Path
        A CSV, TSV or Parquet file, or an Excel or OpenDocument workbook. It may be inside a .gz, .bz2, .zst or .zip.
    encoding : str, optional
        The encoding of a text file. Needed only if it is not UTF-8, UTF-16 or Windows-1252.
    decimal : {".", ","}, optional
        The decimal mark. Needed only when the file leaves it open.
    sheet : str, optional
        The sheet to read. Needed only when a workbook has several sheets with data.
    ignore : sequence of str, optional
        Columns to leave out.
    expect : sequence of str, optional
        Some of the columns' names. Needed only when a title is as full as the header.

    Returns
    -------
    DataFrame
        The table, with numbers where a column holds numbers, unless that would merge codes such as 1.1 and 1.10.
        If a line was left out and is not plainly a title, `attrs["notes"]` names it, and `audit` repeats the note.

    Raises
    ------
    InputError
        If the file cannot be read, or could be read in more than one way.

    Examples
    --------
    This file has a title, semicolons, decimal commas and a total.

    >>> import tempfile
    >>> from pathlib import Path
    >>> from rulelens import read_table
    >>> lines = ["Loans in March", "region;rate", "North;3,5", "South;4,25", "Total;7,75"]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "loans.csv")
    ...     _ = path.write_text("\\n".join(lines))
    ...     table = read_table(path)
    >>> table.to_dict("list")
    {'region': ['North', 'South'], 'rate': [3.5, 4.25]}
    >>> table.attrs["notes"]
    ['Lines left out of the table as titles, remarks, totals or empty (1): 5.']
    """
    return read_file(path, encoding=encoding, decimal=decimal, sheet=sheet, ignore=ignore, expect=expect).to_frame()


def read_file(
    path: str | Path,
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    ignore: Sequence[str] = (),
    expect: Sequence[str] = (),
) -> TableFile:
    """As `read_table`, with the cells as they are written too."""
    if decimal not in (None, ".", ","):
        raise unknown("decimal mark", decimal, ["'.'", "','"])
    try:
        content, suffix = _unpacked(Path(path))
        if suffix in (".parquet", ".pq"):
            file = TableFile(_without(_parquet(content), ignore))
        elif suffix in _WORKBOOKS:
            file = _parsed(workbook_grid(content, sheet, expect, merges=suffix != ".ods"), decimal, ignore)
        else:
            file = _parsed(text_grid(content, encoding, expect), decimal, ignore)
        check_size(file.table)
    except UnicodeError:
        tried = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise InputError(f"{path} is not {tried} text; save it as UTF-8 or give --encoding") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except Exception as error:  # Each format's library has errors of its own for a damaged file.
        raise InputError(f"cannot read {path}: {describe(error)}") from None
    return file


def _unpacked(path: Path) -> tuple[bytes, str]:
    """A file's content and the suffix that tells its format, from inside an archive if it is one."""
    suffix = path.suffix.lower()
    if suffix in _COMPRESSED:
        with pa.input_stream(path) as stream:
            return stream.read(), PurePath(path.stem).suffix.lower()
    if suffix != ".zip":
        return path.read_bytes(), suffix
    with zipfile.ZipFile(path) as archive:
        files = [name for name in archive.namelist() if not name.endswith("/")]
        names = [name for name in files if not PurePath(name).name.startswith(".")]  # macOS adds hidden files.
        if len(names) != 1:
            raise InputError(f"it holds {len(names)} files; unpack the one with the table")
        return archive.read(names[0]), PurePath(names[0]).suffix.lower()


def _parquet(content: bytes) -> pd.DataFrame:
    names = pq.read_schema(pa.BufferReader(content)).names
    check_width(sum(not name.startswith("__index_level_") for name in names))
    table = pd.read_parquet(io.BytesIO(content))
    indexed = [name for name in table.index.names if name is not None and name not in table]
    return as_frame(table.reset_index(indexed).reset_index(drop=True))


def _parsed(grid: Grid, decimal: str | None, ignore: Sequence[str]) -> TableFile:
    written = grid.cells.iloc[grid.header :].astype("str")
    text = written.apply(_trimmed).dropna(how="all", axis=1)
    check_size(text)
    rows, remarks = find_data(text)
    names = [name if isinstance(name, str) else f"Unnamed: {i}" for i, name in enumerate(text.iloc[0])]

    def body(cells: pd.DataFrame) -> pd.DataFrame:
        return _without(as_frame(cells.loc[rows, text.columns].set_axis(names, axis=1)), ignore)

    typed = pd.DataFrame()
    if grid.separator is None:  # Only a workbook stores numbers as numbers.
        typed = body(grid.cells).map(lambda cell: cell if isinstance(cell, float) else None)
        typed = typed.astype(float).dropna(how="all", axis=1)
    cells = body(text)
    table = parse_columns(cells, typed, decimal, grid.separator)
    code_columns = [name for name, values in table.items() if is_numeric(values) and merges_codes(cells[name], values)]
    kept = pd.Series(True, table.index) if ignore else table.notna().any(axis=1)

    # A line above the header that is nearly as full may not be a title, but data under a broken header.
    filled_above = (grid.cells.iloc[: grid.header] != "").sum(axis=1)
    doubtful_titles = filled_above.index[filled_above > max(2, len(names) / 2)]
    skipped = remarks.union(table.index[~kept]).union(doubtful_titles)
    return TableFile(
        table=table[kept].reset_index(drop=True),
        written=body(written)[kept].reset_index(drop=True),
        notes=_notes(skipped, grid.encoding),
        code_columns=tuple(code_columns),
    )


def _notes(skipped: pd.Index, encoding: str | None) -> tuple[str, ...]:
    notes = []
    if len(skipped):
        listed = ", ".join(map(str, skipped[:_LISTED]))
        if len(skipped) > _LISTED:
            listed += ", ..."
        notes.append(f"Lines left out of the table as titles, remarks, totals or empty ({len(skipped):,}): {listed}.")
    if encoding == "cp1252":
        notes.append("The file is read as Windows-1252; if letters look wrong, give --encoding.")
    return tuple(notes)


def _trimmed(cells: pd.Series) -> pd.Series:
    # Files that were joined leave their marks in the middle of the table.
    trimmed = cells.str.strip().str.strip(_FILE_MARKS)
    if (trimmed == "").any():
        return trimmed.mask(trimmed == "")
    return cells if trimmed.equals(cells) else trimmed  # Sharing an unchanged column saves its memory.


def _without(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    return table.drop(columns=[find_column(name, table) for name in names])
