"""What a report calls the outcomes. A bare 0 or Y tells a reader nothing, so it is named with its column."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rulelens.auditing.wording import quoted
from rulelens.errors import InputError
from rulelens.tables.columns import Value
from rulelens.tables.spelling import key

_CODE = re.compile(r"yes|no|true|false|blank|\w|[^\w]*\d[\d.,]*\w?")  # as in N, 1, -1 and >50K
_MOST_NAMED = 2  # values in one name


@dataclass(frozen=True)
class Term:
    """One side of an outcome. Its `name` is in words, or else is a code that needs its `side` to be understood."""

    side: str
    name: str = ""
    in_words: bool = False

    @classmethod
    def of(cls, side: str, values: Sequence[Value], column: str | None) -> Term:
        if not values or (side == "unfavourable" and len(values) > _MOST_NAMED):
            return cls(side)
        name = " or ".join(map(str, values))
        if not any(_CODE.fullmatch(key(value)) for value in values):
            return cls(side, name, in_words=True)
        if column is None:
            return cls(side, name)
        return cls(side, f"{column} {name}" if name.startswith(("<", ">")) else f"{column} = {name}")

    @property
    def noun(self) -> str:
        """It completes "they got ...", as “hired” or as the favourable outcome (status = Y)."""
        return quoted(self.name) if self.in_words else f"the {self.side} outcome{self._code}"

    @property
    def adjective(self) -> str:
        """It completes "their true outcome was ..."."""
        return quoted(self.name) if self.in_words else f"{self.side}{self._code}"

    @property
    def _code(self) -> str:
        return f" ({self.name})" if self.name else ""


@dataclass(frozen=True)
class Sides:
    """The names of the outcome that people want, and of the other."""

    good: Term = Term("favourable")
    bad: Term = Term("unfavourable")

    @classmethod
    def of(cls, favorable: Sequence[Value], occurring: Sequence[Value], column: str | None = None) -> Sides:
        wanted = set(map(key, favorable))
        others = [value for value in occurring if key(value) not in wanted]
        return cls(Term.of("favourable", favorable, column), Term.of("unfavourable", others, column))

    @classmethod
    def about_cutoff(cls, high: bool, cutoff: float, score: str) -> Sides:
        good, bad = ("more", "under") if high else ("less", "over")
        return cls(
            Term("favourable", f"{score} of {cutoff:g} or {good}"), Term("unfavourable", f"{score} {bad} {cutoff:g}")
        )

    @classmethod
    def about_median(cls, high: bool, amount: str) -> Sides:
        side = "above" if high else "below"
        return cls(
            Term("favourable", f"{amount} {side} the median"), Term("unfavourable", f"{amount} not {side} the median")
        )

    @classmethod
    def named(cls, names: Sequence[str]) -> Sides:
        """From the user's own words."""
        if isinstance(names, str) or len(names) != 2 or not all(isinstance(name, str) and name for name in names):
            raise InputError(f"give two names, the favourable outcome's and then the other's, and not {names!r}")
        return cls(Term("favourable", names[0], in_words=True), Term("unfavourable", names[1], in_words=True))


@dataclass(frozen=True)
class Terms:
    """The names of the decisions, of the true outcomes, and of an amount or a score."""

    decided: Sides = Sides()
    true: Sides = Sides()
    amount: str = "amount"
