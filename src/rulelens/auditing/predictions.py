"""What one model, or one column of decisions, says about a population."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from rulelens.auditing.population import Population
from rulelens.auditing.terms import Sides, Terms
from rulelens.models.blackbox import BlackBox
from rulelens.rules import RuleList
from rulelens.tables.columns import Value, factorize, is_among
from rulelens.tables.readability import shared_levels

Task = Literal["classification", "regression"]


@dataclass(frozen=True, eq=False)
class Explanation:
    """A rule list applied to the population.

    Attributes
    ----------
    first
        The index of the rule that decides each row, or -1.
    outcomes
        What the rules give each row.
    extracted
        False if the user brought the rules.
    """

    rules: RuleList
    first: np.ndarray
    outcomes: np.ndarray
    extracted: bool

    @property
    def abstains(self) -> bool:
        """Whether they are extracted rules that leave some people undecided on purpose."""
        return self.extracted and bool(self.rules[-1].conditions)


@dataclass(frozen=True, eq=False)
class Predictions:
    """A decision for each person. Two models are two of these, about one population.

    Parameters
    ----------
    population : Population
    decisions : array
        An outcome for each row or, for a regressor, an amount.
    favorable : tuple
        The outcomes that people want. For amounts it is ("high",) or ("low",), or empty if neither is better.
    task : {"classification", "regression"}
    blackbox : BlackBox, optional
        The model, if there is one to ask. It has `predict(rows)`, and lists its columns in `inputs`.
    given_scores : array, optional
        The scores behind the decisions, turned so that higher is more favourable.
    explanation : Explanation, optional
        The rules that describe the decisions, once there are any.
    given_terms : Terms, optional
        What the report calls the outcomes, where more is known than their values.
    stated_scores : array, optional
        `given_scores` as the user knows them, before any turning.
    cutoff : float, optional
        Where those were cut.

    Examples
    --------
    >>> people = Population(pd.DataFrame({"age": [20, 30, 40]}))
    >>> Predictions(people, np.array(["no", "yes", "yes"]), favorable=("yes",)).selected
    array([False,  True,  True])
    """

    population: Population
    decisions: np.ndarray
    favorable: tuple[Value, ...] = ()
    task: Task = "classification"
    blackbox: BlackBox | None = None
    given_scores: np.ndarray | None = None
    explanation: Explanation | None = None
    given_terms: Terms | None = None
    stated_scores: np.ndarray | None = None
    cutoff: float | None = None

    @cached_property
    def selected(self) -> np.ndarray:
        """Whether each person gets a favourable outcome or, for amounts, one strictly better than the median."""
        if self.task == "classification":
            return is_among(self.decisions, self.favorable)
        merit = self.sign * self.outcome
        return merit > np.quantile(merit, 0.5, method="inverted_cdf", weights=self.population.row_weights)

    @property
    def sign(self) -> int:
        """1 if a higher `outcome` is better, and -1 if a lower one is."""
        return -1 if self.task == "regression" and self.favorable == ("low",) else 1

    @cached_property
    def outcome(self) -> np.ndarray:
        """A number for each person whose mean can be compared: the amount, or 1 if selected and 0 if not."""
        return (self.decisions if self.task == "regression" else self.selected).astype(float)

    @cached_property
    def spread(self) -> float:
        """The standard deviation of `outcome`."""
        weights = self.population.row_weights
        shifted = self.outcome - self.outcome[weights.argmax()]  # so that it is exactly 0 where all are the same
        deviations = shifted - np.average(shifted, weights=weights)
        return float(np.sqrt(np.average(deviations**2, weights=weights)))

    @cached_property
    def classes(self) -> list[Value]:
        """The outcomes that occur; none for a regressor."""
        return factorize(self.decisions)[1] if self.task == "classification" else []

    @cached_property
    def scores(self) -> np.ndarray | None:
        """A number for each person that is higher where a favourable outcome is likelier, if there is one."""
        if self.given_scores is not None or self.blackbox is None:
            return self.given_scores
        return self.blackbox.scores(self.population.X, self.favorable)

    @property
    def scores_as_stated(self) -> np.ndarray:
        """The `scores` as the user knows them, on which a low one may be the better. There must be some."""
        scores = self.scores if self.stated_scores is None else self.stated_scores
        assert scores is not None
        return scores

    @property
    def score_name(self) -> str:
        """What an axis calls `scores_as_stated`."""
        if self.stated_scores is not None:
            return self.terms.amount
        return f"the model’s probability of {self.terms.decided.good.noun}"

    @property
    def has_scores(self) -> bool:
        """Whether there may be `scores`, which is known without asking the black box for them."""
        return self.given_scores is not None or hasattr(getattr(self.blackbox, "model", None), "predict_proba")

    @cached_property
    def outcomes(self) -> list[Value]:
        """The `classes` that may be named. One that only a few people get could be a remark about one of them."""
        if len(self.classes) <= 2:
            return self.classes
        return shared_levels(pd.Series(self.decisions), self.population.min_cell)[1]

    @cached_property
    def terms(self) -> Terms:
        """What the report calls the outcomes."""
        if self.given_terms is not None:
            return self.given_terms
        if self.task == "regression":
            return Terms(Sides.about_median(self.sign > 0, "amount"))
        sides = Sides.of(self.favorable, self.outcomes)
        return Terms(sides, sides)

    @property
    def favorable_name(self) -> str:
        """The favourable outcomes, as a sentence names them."""
        return self.terms.decided.good.name

    @property
    def explained(self) -> Explanation:
        """The rules, the rule that decides each row (`first`), and their `outcomes`."""
        if self.explanation is None:
            raise AttributeError("a check that reads the rules must not be declared with reads_rules=False")
        return self.explanation

    def explained_by(self, rules: RuleList, extracted: bool = True) -> Predictions:
        """The same predictions, beside rules that describe them.

        Parameters
        ----------
        rules : RuleList
        extracted : bool
            False if the user brought the rules.

        Returns
        -------
        Predictions
        """
        X = self.population.X
        first = rules.match(X)
        return replace(self, explanation=Explanation(rules, first, rules.outcomes(first, X), extracted))
