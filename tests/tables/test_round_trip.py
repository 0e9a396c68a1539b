"""Any table, written in any ordinary way, reads back the same or is refused with the cause."""

import csv
import gzip
import io
from decimal import Decimal
from pathlib import Path

import openpyxl
from hypothesis import given, settings
from hypothesis import strategies as st

from rulelens import read_table
from rulelens.errors import InputError

WORDS = ["F", "M", "Müller", "Età", "a, b", "a;b", "x|y", 'say "hi"', '"odd', "5'10", "two\nlines", "O'Neil", "64+"]
KINDS = {
    "words": st.sampled_from(WORDS),
    "whole": st.integers(-3_000_000, 3_000_000).map(Decimal),
    "three places": st.decimals(1, 999, places=3),  # which look like thousands
    "money": st.decimals(-20_000, 20_000, places=2),
    "per cent": st.integers(0, 100).map(lambda n: Decimal(n) / 100),
}


@st.composite
def tables(draw):
    """Rows, and each column's kind. The first column is never empty, so that no row is."""
    kinds = ["words", *draw(st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=4))]
    full = st.tuples(*(KINDS[kind] for kind in kinds))
    patchy = st.tuples(st.sampled_from("FM"), *(st.none() | KINDS[kind] for kind in kinds[1:]))
    return [draw(full), *draw(st.lists(full | patchy, max_size=12))], kinds


def spell(value, kind, mark, thousands):
    if value is None or kind == "words":
        return value or ""
    text = f"{value * 100:.0f}%" if kind == "per cent" else f"{value:,}"
    return text.translate({ord("."): mark, ord(","): thousands})


def assert_same(path, rows, **options):
    table = read_table(path, **options)
    assert list(table) == [f"column {i}" for i in range(len(rows[0]))]
    expected = [[float(v) if isinstance(v, Decimal) else v for v in row] for row in rows]
    assert table.astype(object).where(table.notna(), None).to_numpy().tolist() == expected


@given(
    tables(),
    st.sampled_from([(",", ".", ""), (",", ".", ","), (";", ",", ""), (";", ",", "."), (";", ".", "'")])
    | st.tuples(st.sampled_from("\t|"), st.sampled_from(".,"), st.sampled_from(["", " "])),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
    st.sets(st.sampled_from(["title", "short rows", "gzip"])),
)
def test_text_files(table, style, encoding, quoting, newline, extras):
    (rows, kinds), (separator, mark, thousands) = table, style
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=newline)
    writer.writerows([["Staff list"], []] if "title" in extras else [])
    writer.writerow(f"column {i}" for i in range(len(kinds)))
    for row in rows:
        cells = [spell(value, kind, mark, thousands) for value, kind in zip(row, kinds, strict=True)]
        while "short rows" in extras and not cells[-1]:
            cells.pop()
        writer.writerow(cells)
    path, content = Path("t.csv.gz" if "gzip" in extras else "t.csv"), text.getvalue().encode(encoding)
    path.write_bytes(gzip.compress(content) if "gzip" in extras else content)
    try:
        assert_same(path, rows)
    except InputError as refusal:
        assert "--decimal" in str(refusal) or "--encoding" in str(refusal)
        assert_same(path, rows, decimal=mark, encoding=encoding)


@settings(max_examples=40)
@given(tables(), st.sampled_from(".,"))
def test_workbooks(table, mark):
    rows, kinds = table
    book = openpyxl.Workbook()
    book.active.append([f"column {i}" for i in range(len(kinds))])
    for row in rows:  # Money is typed in as text, and the other numbers are true ones.
        book.active.append([spell(v, k, mark, "") if k == "money" else v for v, k in zip(row, kinds, strict=True)])
    book.save("t.xlsx")
    assert_same("t.xlsx", rows)
