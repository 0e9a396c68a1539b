"""Turn scores into decisions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin

from rulelens.errors import InputError, check_number
from rulelens.models.blackbox import BlackBox
from rulelens.tables.columns import Value, decimals
from rulelens.tables.spelling import key

SELECTED, NOT_SELECTED = "selected", "not selected"
NUMBERED = "the model keeps no names for its classes, and numbers them from 0, as a rule in their sorted order"
_TIE = 1e-14  # relative: the rounding error of a sum, as when a forest averages its votes to 0.6999999999999999


def is_side(favorable: Sequence[Value]) -> bool:
    """Whether it says which end of a scale people want."""
    return list(map(key, favorable)) in (["high"], ["low"])


def oriented(scores: np.ndarray, high: bool) -> np.ndarray:
    """The scores with the favourable end high. A probability stays one."""
    if high:
        return scores
    return 1 - scores if scores.min() >= 0 and scores.max() <= 1 else -scores


@dataclass(frozen=True)
class Cutoff:
    """Scores at `value`, or on its favourable side, are selected."""

    value: float
    high: bool

    @classmethod
    def of(cls, value: float, sides: Sequence[Value]) -> Cutoff:
        check_number("the cutoff", value, -np.inf)
        if not is_side(sides):
            listed = " and ".join(map(repr, sides))
            raise InputError(f"with a cutoff, the favourable side must be high or low, not {listed}")
        return cls(float(str(value)), key(sides[0]) == "high")  # as it prints, should it be a float32

    def decide(self, scores: np.ndarray) -> np.ndarray:
        beyond = scores > self.value if self.high else scores < self.value
        tied = np.isclose(scores, self.value, rtol=_TIE, atol=0)
        return np.where(beyond | tied, SELECTED, NOT_SELECTED).astype(object)

    def notes(self, scores: np.ndarray) -> list[str]:
        notes = [f"Scores of {self.value:g} or {'more' if self.high else 'less'} are selected; ties are selected."]
        if scores.min() >= 0 and scores.max() <= 1 < self.value:
            raise InputError(
                f"the cutoff is {self.value:g}, but the scores run from 0 to 1; a cell such as 55% is 0.55"
            )
        if not scores.min() <= self.value <= scores.max():
            span = f"from about {scores.min():.2g} to {scores.max():.2g}"
            notes.append(f"The cutoff lies outside the scores, which run {span}.")
        return notes


def model_scores(blackbox: BlackBox, X: pd.DataFrame) -> np.ndarray:
    """A model's answers or, for a classifier, its probability of the second of two classes."""
    if not blackbox.gives_classes:
        return decimals(pd.Series(blackbox.predict(X), name="the model's answer"))
    scores = blackbox.scores(X, blackbox.classes[1:]) if len(blackbox.classes) == 2 else None
    if scores is None:
        raise InputError(
            "a cutoff or a side needs scores, but the model gives classes and no probability for one of two"
        )
    return decimals(pd.Series(scores))


class ScoreModel(RegressorMixin, BaseEstimator):
    """A scoring model as a regressor, whether its scores are its answers or its probabilities."""

    def __init__(self, blackbox: BlackBox) -> None:
        self.blackbox = blackbox

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return model_scores(self.blackbox, X)


def score_notes(blackbox: BlackBox) -> list[str]:
    notes = [f"The score is the model's probability of {label}." for label in blackbox.classes[1:]]
    return notes + class_notes(blackbox)


def class_notes(blackbox: BlackBox | None) -> list[str]:
    return [f"{NUMBERED.capitalize()}."] if blackbox is not None and blackbox.numbers_classes else []


class CutModel:
    """A scoring model as a classifier. In place of a probability it has the score, on a scale from 0 to 1."""

    classes_ = (NOT_SELECTED, SELECTED)

    def __init__(self, blackbox: BlackBox, cutoff: Cutoff, scores: np.ndarray) -> None:
        """`scores` are those of the table. Unless they are probabilities, their range sets the scale."""
        self.blackbox, self.cutoff = blackbox, cutoff
        finite = scores[np.isfinite(scores)]
        self.rescaled = bool(((finite < 0) | (finite > 1)).any() and np.ptp(finite))
        self.low, self.high = (float(finite.min()), float(finite.max())) if self.rescaled else (0.0, 1.0)

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        return self.cutoff.decide(model_scores(self.blackbox, X))

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        scaled = np.clip((model_scores(self.blackbox, X) - self.low) / (self.high - self.low), 0, 1)
        merit = scaled if self.cutoff.high else 1 - scaled
        return np.column_stack([1 - merit, merit])

    @property
    def notes(self) -> list[str]:
        notes = score_notes(self.blackbox)
        return [*notes, "A point of score is 1% of the scores' range."] if self.rescaled else notes
