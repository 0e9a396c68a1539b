"""Parse the small part of Prolog that rule lists are written in. Nothing here runs any of it."""

import re
import sys
from dataclasses import dataclass
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from rulelens.errors import InputError

MAX_CHARACTERS = 2_000_000
_MAX_CASED_CODE_POINT = 0x1FFFF  # Unicode has cased letters only in its first two planes.
_LONGEST_QUOTE = 80  # characters of the line that a message repeats
_ESCAPE = r"\\x(\w+)\\|\\.|''"  # in a quoted atom: a character's code as in \xe9\, or \n, or a doubled quote

_GRAMMAR = r"""
start: clause*
clause: [simple] [NECK or] END
?or: if | if SEMICOLON or -> infix
?if: and | and ARROW if -> infix
?and: not | not ("," not)+ -> all
?not: relation | NOT not -> prefix
?relation: sum | sum (COMPARISON | NAME) sum -> infix
?sum: product | sum SIGN product -> infix
?product: signed | signed TIMES product -> infix
?signed: simple | SIGN signed -> prefix
?simple: NUMBER -> number | VARIABLE -> variable | (NAME | QUOTED | CUT) -> atom | "(" or ")"
    | (NAME | QUOTED) "(" not ("," not)* ")" -> call
    | "[" [not ("," not)*] "]" -> items

NECK: ":-"
ARROW.2: "->"
SEMICOLON: ";"
NOT: "\\+"
CUT: "!"
TIMES: "*" | /\/(?!\*)/
SIGN: "+" | "-"
END: /\.(?=\s|%|$)/
COMPARISON: /=:=|=\\=|\\==|\\=|==|=<|>=|<|>|=/
NUMBER: /[0-9]{1,400}(\.[0-9]+)?([eE][-+]?[0-9]+)?/
VARIABLE: /[_<CAPITALS>]\w*|`[^`\n]+`/
NAME: /[^\W\d_<CAPITALS>]\w*/
QUOTED: /'(?:[^'\\\n]|''|\\x[0-9a-fA-F]{1,6}\\|\\['"\\nt])*'/
%ignore /\s+|%[^\n]*|\/\*[\s\S]*?\*\//
"""


@dataclass(frozen=True)
class Variable:
    name: str


@dataclass(frozen=True)
class Call:
    name: str
    args: tuple[Any, ...]


@dataclass(frozen=True)
class Clause:
    """Terms are variables, calls, lists, numbers, booleans and text. A directive has no head."""

    line: int
    head: Any
    body: Any


def parse(text: str) -> list[Clause]:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the rules are over {MAX_CHARACTERS:,} characters long")
    try:
        clauses: Any = _parser().parse(text.removeprefix("\ufeff"))
    except UnexpectedInput as error:
        lines = text.split("\n")
        line = error.line if error.line > 0 else len(lines)
        ended_early = getattr(error, "token", None) == ""
        problem = "a clause must end with a full stop" if ended_early else "cannot read"
        quoted = lines[line - 1].strip()[:_LONGEST_QUOTE]
        raise InputError(f"line {line}: {problem}: {quoted!r}") from None
    return clauses


@cache
def _parser() -> Lark:
    # Python's `re` has no Unicode categories, so the upper-case and title-case letters are listed.
    capitals = "".join(filter(str.istitle, map(chr, range(_MAX_CASED_CODE_POINT + 1))))
    return Lark(_GRAMMAR.replace("<CAPITALS>", capitals), parser="lalr", transformer=_Terms())


@v_args(inline=True)
class _Terms(Transformer):
    """Lark calls the method that is named after each rule of the grammar, as it parses."""

    def start(self, *clauses: Clause) -> list[Clause]:
        return list(clauses)

    def clause(self, head: Any, neck: Token | None, body: Any, end: Token) -> Clause:
        line = (neck or end).line or 0
        return Clause(line, head, True if neck is None else body)  # A fact has the body `true`.

    def infix(self, left: Any, operator: Token, right: Any) -> Call:
        return Call(str(operator), (left, right))

    def prefix(self, operator: Token, term: Any) -> Any:
        if operator in "+-" and type(term) in (int, float):
            return -term if operator == "-" else term
        return Call(str(operator), (term,))

    def all(self, *goals: Any) -> Call:
        return Call(",", goals)

    def call(self, name: Token, *args: Any) -> Call:
        return Call(_text(name), args)

    def items(self, *items: Any) -> list[Any]:
        return [item for item in items if item is not None]

    def number(self, token: Token) -> float:
        return int(token) if token.isdigit() else float(token)

    def variable(self, token: Token) -> Variable:
        return Variable(token.strip("`"))

    def atom(self, token: Token) -> str | bool:
        return {"true": True, "false": False}.get(token, _text(token))


def _text(token: str) -> str:
    """An atom's text, without its quotes and escapes."""
    if token[0] != "'":
        return str(token)
    return re.sub(_ESCAPE, _unescape, token[1:-1])


def _unescape(match: re.Match[str]) -> str:
    if match[1]:
        character = chr(min(int(match[1], 16), sys.maxunicode))
        # Half of a surrogate pair is no character, and no file could hold it.
        return character.encode(errors="replace").decode()
    escaped = match[0][1]
    return {"n": "\n", "t": "\t"}.get(escaped, escaped)
