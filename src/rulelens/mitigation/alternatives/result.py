"""What a search for alternatives found."""

from dataclasses import asdict, dataclass, field
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from rulelens.errors import InputError, unknown

ORIGINAL = "original"


@dataclass(frozen=True)
class Figure:
    """A figure and the ends of its 95% interval, all None if it is undefined."""

    value: float | None
    low: float | None
    high: float | None

    @classmethod
    def of(cls, value: float | None, interval: tuple[float, float | None] | None) -> Figure:
        return cls(value, *(interval or (None, None)))


@dataclass(frozen=True)
class Figures:
    """A model's figures on the reporting rows. The impact ratio is the lowest group's rate over the highest's."""

    accuracy: Figure
    impact_ratio: Figure
    selection_rate: Figure
    accuracy_change: Figure
    attribute: str
    lowest_group: str | None
    highest_group: str | None


@dataclass(frozen=True, eq=False)
class Alternative:
    """One model that was tried, or the original.

    Attributes
    ----------
    method
        "original", "blind", "drop", "reweigh", "cutoff", "steer" or "rules".
    lopsided
        Whether it gives one of the outcomes far less often than the original, which bars it from winning.
    on_front
        Whether no other model is both as accurate and as even, and better in one of those.
    """

    name: str
    method: str
    description: str
    model: Any
    figures: Figures
    lopsided: bool
    on_front: bool

    def to_dict(self) -> dict[str, Any]:
        """Its row of the table, with None for an undefined figure."""
        row: dict[str, Any] = {"name": self.name}
        details: dict[str, Any] = {}
        for name, figure in asdict(self.figures).items():
            if isinstance(figure, dict):
                row[name] = figure["value"]
                details |= {f"{name}_low": figure["low"], f"{name}_high": figure["high"]}
            else:
                details[name] = figure
        row |= {"on_front": self.on_front, "lopsided": self.lopsided}
        return row | details | {"method": self.method, "description": self.description}


@dataclass(frozen=True)
class NoAlternative:
    """Stands for the best alternative when there is none. It is false, and asking for its model is an error."""

    description: str
    name: str = "none"

    def __bool__(self) -> bool:
        return False

    @property
    def model(self) -> NoReturn:
        raise InputError(f"there is no best alternative, so test `if found.best:` first. {self.description}")


@dataclass(frozen=True, eq=False, repr=False)
class Alternatives:
    """The original and its alternatives, as measured on rows that were not used to fit them or to rank them.

    `found["name"]` gives one of them, with its `model`.

    Attributes
    ----------
    tried : tuple of Alternative
        The original, and then the alternatives.
    best : Alternative or NoAlternative
        The fairest that is about as accurate as the original. If there is none, it is false and is named "none".
    conclusion : str
        What was found, in one or two sentences.
    tolerance : float
        The accuracy that an alternative may lose.
    protected : tuple of str
        The attributes whose groups are compared.
    hidden : tuple of str
        The columns that no alternative reads: the attributes, and their dummies and codes.
    notes : tuple of str
        What was left out or could not be tried.
    parts : ndarray of str
        What each of the table's rows was used for: "fit", "choose", "report", or "" for nothing.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from rulelens import alternatives
    >>> X = pd.DataFrame({"male": [0, 1] * 200, "years": np.repeat(np.arange(20), 20)})
    >>> found = alternatives(LogisticRegression(), X, X["years"] >= 10, protected="male", favorable=True)
    >>> bool(found.best), found.best.name
    (False, 'none')
    >>> found.rows
    {'fit': 200, 'choose': 100, 'report': 100}
    """

    tried: tuple[Alternative, ...]
    best: Alternative | NoAlternative
    conclusion: str
    tolerance: float
    protected: tuple[str, ...]
    hidden: tuple[str, ...]
    notes: tuple[str, ...]
    parts: np.ndarray = field(repr=False)

    def __getitem__(self, name: str) -> Alternative:
        by_name = {alternative.name: alternative for alternative in self.tried}
        if name not in by_name:
            raise unknown("alternative", name, by_name)
        return by_name[name]

    def __repr__(self) -> str:
        brief = self.table[["name", "accuracy", "impact_ratio", "selection_rate", "on_front", "lopsided"]]
        return "\n".join([brief.to_string(index=False, float_format="{:.3f}".format), "", self.conclusion, *self.notes])

    @property
    def table(self) -> pd.DataFrame:
        """A row for each model, the original first. An undefined figure is NaN."""
        table = pd.DataFrame([alternative.to_dict() for alternative in self.tried])
        return table.astype(dict.fromkeys(table.filter(like="impact_ratio"), float))

    @property
    def rows(self) -> dict[str, int]:
        """How many rows were used to fit, to choose and to report."""
        return {part: int((self.parts == part).sum()) for part in ("fit", "choose", "report")}

    def to_dict(self) -> dict[str, Any]:
        """The aggregates as plain values, for JSON.

        Returns
        -------
        dict
            It has no model and no row. `best` is a name, and it and any undefined figure may be None.
        """
        return {
            "conclusion": self.conclusion,
            "best": self.best.name if self.best else None,
            "tolerance": self.tolerance,
            "protected": list(self.protected),
            "hidden": list(self.hidden),
            "rows": self.rows,
            "notes": list(self.notes),
            "table": [alternative.to_dict() for alternative in self.tried],
        }
