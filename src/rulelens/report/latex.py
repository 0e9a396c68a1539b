"""Tables for LaTeX that need only booktabs and fit a page, in which text from the data stays text."""

import math
import re
import textwrap
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

MOST_LINES = 50  # of small type; the article class has room for 57, and the paper adds a caption
_PAGE_WIDTH = 40  # em of small type, in the article class
_DIGIT, _LETTER, _GAP = 0.58, 0.55, 1  # em: a bold digit, a letter or somewhat more, and the space between columns
_NARROWEST = 6  # em, for the column of names
_HEADING_SPACE = 0.5  # lines
_LONGEST_NAME, _LONGEST_WORD = 200, 16  # characters

_SYMBOLS = {
    **{character: f"\\{character}" for character in "_%&#${}"},
    **{character: f"{{{character}}}" for character in "[]*'"},  # A command or a ligature could swallow them.
    "-": "-{}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",  # The default text font has no straight quotation mark.
    "`": r"\`{}",
    **dict(zip("–—‘’“”", ["{--}", "{---}", "{`}", "{'}", "{``}", "{''}"], strict=True)),
    **{
        letter: f"\\{command}{{}}"
        for letter, command in zip("ßæÆœŒøØłŁı", ["ss", "ae", "AE", "oe", "OE", "o", "O", "l", "L", "i"], strict=True)
    },
}
# The accents that every font encoding has, by their combining characters.
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327", "`'^~=u.\"rHvdc", strict=True)
)
_AFTER_PUNCTUATION = re.compile(r"(?<=[_=/,-])")
_BREAK, _LINE = r"\allowbreak{}", r"\linewidth"
_MINUS = re.compile(r"-\{\}(?=\d)")


@dataclass(frozen=True)
class Row:
    """A name and its figures, whether each of those is in bold, and the heading that it stands under."""

    cells: Sequence[str]
    bold: Sequence[bool]
    heading: str = ""


def escape(text: str) -> str:
    """The text in ASCII. A character that pdflatex has no font for is given by its code point, as in [U+4E2D]."""
    words = unicodedata.normalize("NFC", text).split()
    return " ".join(map(_word, words))


def _word(word: str) -> str:
    """A long word may break after its punctuation, and anywhere in a long stretch that has none."""
    if _length(word) <= _LONGEST_WORD:
        return "".join(map(_character, word))
    pieces = []
    for stretch in filter(None, _AFTER_PUNCTUATION.split(word)):
        joint = _BREAK if _length(stretch) > _LONGEST_WORD else ""
        pieces.append(joint.join(map(_character, stretch)))
    return _BREAK.join(pieces)


def _character(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if character.isascii() and character.isprintable():
        return character
    decomposed = unicodedata.normalize("NFD", character)
    letter, accent = decomposed[0], decomposed[1:]
    if letter.isascii() and letter.isalpha() and accent in _ACCENTS:
        return f"\\{_ACCENTS[accent]}{{{letter}}}"
    return f"{{[U+{ord(character):04X}]}}"


def _length(text: str) -> int:
    """The number of characters that are printed."""
    printed = map(_character, text)
    return sum(len(character) if "U+" in character else 1 for character in printed)


def table(title: str, header: list[str], rows: list[Row], note: str, rest: str) -> str:
    """A tabular as wide as the line. Rows beyond a page are left out, and the note sends the reader to `rest`."""
    count = min(len(rows), MOST_LINES)
    ending = ""
    while count > 1 and not fits(title, header, rows[:count], note + ending):
        count -= 1
        ending = f" {len(rows) - count:,} more rows are in {rest}."
    rows = rows[:count]

    def across(text: str) -> str:
        # The box claims no width, or the last column alone would be stretched to hold it.
        return rf"\makebox[0pt][l]{{{_box(text, _LINE)}}} \\"

    name_width = rf"\dimexpr{_LINE}-{_figures_width(header, rows):.1f}em\relax"
    lines = [
        r"% Written by rulelens compare. It needs \usepackage{booktabs}.",
        r"\begingroup\footnotesize\setlength{\tabcolsep}{0.5em}%",
        rf"\noindent\begin{{tabular*}}{{{_LINE}}}{{@{{\extracolsep{{\fill}}}}l{'r' * (len(header) - 1)}@{{}}}}",
        r"\addlinespace",
        across(escape(_cut(title))),
        r"\addlinespace[2pt]",
        r"\toprule",
        " & ".join(map(escape, header)) + r" \\",
    ]
    heading = None
    for row in rows:
        if row.heading != heading:
            heading = row.heading
            lines.append(r"\midrule")
            if heading:
                lines.append(across(rf"\emph{{{escape(_cut(heading))}}}"))
        figures = map(_figure, row.cells[1:], row.bold[1:], strict=True)
        lines.append(" & ".join([_box(escape(_cut(row.cells[0])), name_width), *figures]) + r" \\")
    lines += [r"\bottomrule", r"\addlinespace", across(escape(note + ending)), r"\end{tabular*}\endgroup"]
    return "\n".join(lines) + "\n"


def fits(title: str, header: list[str], rows: list[Row], note: str) -> bool:
    """Whether a table is no higher than a page, by a cautious estimate."""
    if len(rows) >= MOST_LINES:
        return False
    name_width = max(_PAGE_WIDTH - _figures_width(header, rows), _NARROWEST)
    headings = dict.fromkeys(row.heading for row in rows if row.heading)
    height = _lines(_cut(title), _PAGE_WIDTH) + 1 + _lines(note, _PAGE_WIDTH) + _HEADING_SPACE * len(headings)
    height += sum(_lines(_cut(heading), _PAGE_WIDTH) for heading in headings)
    height += sum(_lines(_cut(row.cells[0]), name_width) for row in rows)
    return height <= MOST_LINES


def _lines(text: str, width: float) -> int:
    """Capitals are about half as wide again as other letters."""
    stretch = (_length(text) + sum(map(str.isupper, text)) / 2) / max(len(text), 1)
    characters = math.floor(width / _LETTER / stretch) if text else 1
    return max(1, len(textwrap.wrap(text, max(characters, 1))))


def _figures_width(header: list[str], rows: list[Row]) -> float:
    _, *columns = zip(header, *(row.cells for row in rows), strict=True)
    return sum(max(map(_width, column)) + _GAP for column in columns)


def _width(figure: str) -> float:
    """A space, a comma and a decimal point are over half as wide as a digit."""
    narrow = sum(map(figure.count, " ,."))
    return _DIGIT * (len(figure) - narrow / 3)


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_NAME else f"{text[:_LONGEST_NAME]}..."


def _box(content: str, width: str) -> str:
    return rf"\parbox[t]{{{width}}}{{\raggedright\strut {content}\strut}}"


def _figure(text: str, bold: bool) -> str:
    escaped = _MINUS.sub("$-$", "".join(map(_character, text)))
    return rf"\textbf{{{escaped}}}" if bold else escaped
