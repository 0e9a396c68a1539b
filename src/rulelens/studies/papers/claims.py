"""Judge a published value against what our seeds gave."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

# What a claim rests on: the data alone, a model set up as the paper states, or settings that we had to infer.
DATA, STATED, INFERRED = "data", "as stated", "inferred"
VERDICTS = ["exact", "reproduced", "rare", "differs"]
HELD = ["exact", "reproduced"]
_FLOAT_ERROR = 1e-9


@dataclass(frozen=True)
class Claim:
    """`published` is the number as printed. A statement has "1" for true and "0" for false, and so have `values`.

    A statement, and a number of rules, must hold in most seeds. A measurement is one draw, so it must only be a
    likely one.
    """

    paper: int
    basis: str
    claim: str
    published: str
    values: Any
    statement: bool = False
    note: str = ""

    def judged(self) -> dict[str, Any]:
        values = pd.Series(self.values, dtype=float)
        median, low, high = values.quantile([0.5, 0.025, 0.975]).round(4)
        published, slack = float(self.published), self._slack()
        matching = (values - published).abs() <= slack
        if matching.all():
            verdict = "exact"
        elif not self.statement:
            verdict = "reproduced" if low - slack <= published <= high + slack else "differs"
        elif matching.mean() > 0.5:
            verdict = "reproduced"
        else:
            verdict = "rare" if matching.any() else "differs"
        return {
            "paper": self.paper,
            "basis": self.basis,
            "claim": self.claim,
            "published": self.published,
            "median": median,
            "low": low,
            "high": high,
            "verdict": verdict,
            "kind": "statement" if self.statement else "number",
            "seeds_matching": round(matching.mean(), 4),
            "lowest": round(values.min(), 4),
            "highest": round(values.max(), 4),
            "note": self.note,
        }

    def _slack(self) -> float:
        """A count or a truth value is exact; a decimal stands for all that rounds to it."""
        decimals = len(self.published.partition(".")[2])
        return 0.5 * 10.0**-decimals + _FLOAT_ERROR if decimals else _FLOAT_ERROR


def statement(paper: int, basis: str, claim: str, holds: Any, note: str = "") -> Claim:
    return Claim(paper, basis, claim, "1", holds, statement=True, note=note)
