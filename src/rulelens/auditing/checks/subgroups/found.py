"""A subgroup as an audit reports it."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from rulelens.rules import Rule
from rulelens.rules.conditions import Rows
from rulelens.tables.columns import as_frame

Kind = Literal["disadvantage", "impact", "errors", "miscalibration", "residuals"]


@dataclass(frozen=True)
class Subgroup:
    """People who meet a short rule, and how they fare. It is a lead if it is not `flagged`.

    Attributes
    ----------
    n
        How many meet the rule.
    kind, own, expected
        What is measured, its mean among them, and the mean to compare that with:

        - "disadvantage": the outcome, and that of people like them in other groups;
        - "impact": the outcome, and everyone else's;
        - "errors": the share of wrong decisions, and everyone else's;
        - "miscalibration": the share of favourable labels, and that of everyone with such scores;
        - "residuals": the estimate less the true amount, and everyone else's.
    strength, p_value
        How many standard errors it stands out by on rows that had no part in finding it, and the p-value there.
    """

    rule: str
    features: tuple[str, ...]
    n: int
    kind: Kind
    flagged: bool
    own: float
    expected: float
    strength: float
    p_value: float
    source: Rule = field(repr=False)

    def covers(self, X: Any) -> np.ndarray:
        """Whether each row of a table meets the rule. The table must have the rule's `features`."""
        return self.source.holds(Rows(as_frame(X)))
