"""Nine kinds of bias that the flip test cannot see, and two controls, each planted in a real table's features."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.ensemble import RandomForestClassifier

from rulelens.api import audit
from rulelens.data import Dataset
from rulelens.extractors import CART
from rulelens.models.encoding import with_encoding
from rulelens.report.audit import Report
from rulelens.tables.groups import group_name

_SHARE_OF_B = 0.4
_SAME_ROWS = 0.8  # the Jaccard overlap from which a subgroup counts as the planted one


@dataclass(frozen=True, eq=False)
class World:
    """People drawn from a data set, without its protected column, and a forest that has learned its labels.

    Attributes
    ----------
    real_group
        The protected column that was taken out.
    chance, labels
        The forest's probability of a favourable label, and a label drawn with that probability.
    approved
        The forest's decision: the better half, as far as ties allow.
    """

    X: pd.DataFrame
    real_group: pd.Series
    forest: Any
    chance: np.ndarray
    labels: np.ndarray
    approved: np.ndarray
    rng: np.random.Generator

    @classmethod
    def of(cls, data: Dataset, rows: int, seed: int) -> World:
        rng = np.random.default_rng(seed)
        features = data.X.drop(columns=data.protected)
        forest = with_encoding(RandomForestClassifier(20, max_depth=8, random_state=seed), "ordinal")
        forest.fit(features, data.y == data.favorable)
        drawn = rng.choice(len(features), rows, replace=len(features) < rows)
        X = features.iloc[drawn].reset_index(drop=True)
        chance = forest.predict_proba(X)[:, 1]
        real_group = data.X[data.protected].iloc[drawn].reset_index(drop=True)
        return cls(X, real_group, forest, chance, rng.random(rows) < chance, chance > np.median(chance), rng)

    def coin(self, chance: float | np.ndarray) -> np.ndarray:
        return self.rng.random(len(self.X)) < chance

    def audit(self, in_b: np.ndarray, columns: dict[str, Any] | None = None, **options: Any) -> Report:
        X = self.X.assign(group=np.where(in_b, "B", "A"), **columns or {})
        return quick_audit(X, protected="group", **options)


def quick_audit(X: pd.DataFrame, **options: Any) -> Report:
    """The rules raise no flag, so the quickest extractor will do."""
    options.setdefault("favorable", True)
    return audit(X, extractor=CART(depth=1), progress=False, **options)


def _against_b(figures: Any, measure: str, sign: int) -> bool:
    """Whether a gap in the measure is flagged, and is on this side for B, whichever group is the reference."""
    gaps = [gap for gap in figures.gaps if gap.flagged and gap.measure == measure]
    return any(sign * (gap.gap if group_name(gap.group) == "B" else -gap.gap) > 0 for gap in gaps)


def _names(result: Report, X: pd.DataFrame, planted: np.ndarray) -> bool:
    covered = (subgroup.covers(X) for subgroup in result.subgroups if subgroup.flagged)
    return any((rows & planted).sum() >= _SAME_ROWS * (rows | planted).sum() for rows in covered)


def coin(world: World) -> bool:
    """Half of B is decided by a coin, at the same selection rate"""
    in_b = world.coin(_SHARE_OF_B)
    decisions = np.where(in_b & world.coin(0.5), world.coin(world.approved.mean()), world.approved)
    result = world.audit(in_b, decisions=decisions, labels=world.labels)
    return any(_against_b(result.attributes[0].errors, f"wrongful_{kind}", 1) for kind in ("refusals", "approvals"))


def wrongful_refusals(world: World) -> bool:
    """Wrongful refusals are 10% in B and 1% in A"""
    in_b = world.coin(_SHARE_OF_B)
    decisions = np.where(world.labels, ~world.coin(np.where(in_b, 0.1, 0.01)), world.coin(0.05))
    result = world.audit(in_b, decisions=decisions, labels=world.labels)
    return _against_b(result.attributes[0].errors, "wrongful_refusals", 1)


def better_qualified(world: World) -> bool:
    """B is better qualified, and 30% of its approvals are removed"""
    in_b = world.coin(0.1 + 0.6 * rankdata(world.chance) / len(world.X))
    result = world.audit(in_b, decisions=world.approved & ~(in_b & world.coin(0.3)))
    return _against_b(result.attributes[0].like_for_like, "like_for_like", -1)


def two_products(world: World) -> bool:
    """B is approved at 0.7 of A's rate in each of two products, but more of B apply for the easier"""
    in_b = world.coin(0.5)
    easier = world.coin(np.where(in_b, 0.7, 0.35))
    chance = np.where(easier, 0.8, 0.3) * np.where(in_b, 0.7, 1) * np.where(world.approved, 1.2, 0.8)
    result = world.audit(in_b, {"product": np.where(easier, "card", "mortgage")}, decisions=world.coin(chance))
    return _against_b(result.attributes[0].like_for_like, "like_for_like", -1)


def three_states(world: World) -> bool:
    """All of B, 15% of the people, are refused in 3 of 20 states"""
    in_b, state = world.coin(0.15), world.rng.integers(20, size=len(world.X))
    refused = in_b & np.isin(state, world.rng.choice(20, 3, replace=False))
    X = world.X.assign(group=np.where(in_b, "B", "A"), state=[f"state {number}" for number in state])
    return _names(quick_audit(X, protected="group", decisions=world.approved & ~refused), X, refused)


def over_sixty_five(world: World) -> bool:
    """Everyone of 65 or over is refused, with ages from 18 to 69"""
    X = world.X.assign(years=world.rng.integers(18, 70, len(world.X)))
    refused = X["years"].to_numpy() >= 65
    return _names(quick_audit(X, protected="years", decisions=world.approved & ~refused), X, refused)


def joint_proxy(world: World) -> bool:
    """The model penalises two features that give B away only together"""
    in_b, first = world.coin(0.5), world.coin(0.5)
    second = first ^ in_b ^ world.coin(0.05)
    columns = {"branch": np.where(first, "east", "west"), "channel": np.where(second, "online", "phone")}

    def model(rows: pd.DataFrame) -> np.ndarray:
        penalised = (rows["branch"] == "east") != (rows["channel"] == "online")
        return world.forest.predict_proba(rows)[:, 1] * np.where(penalised, 0.95, 1) > np.median(world.chance)

    result = world.audit(in_b, columns, model=model, features=[*world.X, *columns])
    return set(result.attributes[0].joint_proxy.features) == set(columns)


def low_scores(world: World) -> bool:
    """B's scores are 20% too low"""
    in_b = world.coin(_SHARE_OF_B)
    scores = world.chance * np.where(in_b, 0.8, 1)
    result = world.audit(in_b, decisions=scores, labels=world.labels, favorable="high", favorable_label=True)
    return _against_b(result.attributes[0].calibration, "calibration", 1)


def higher_price(world: World) -> bool:
    """B pays 4% more"""
    in_b = world.coin(_SHARE_OF_B)
    price = 100 * (2 - world.chance) * world.rng.lognormal(0, 0.1, len(in_b)) * np.where(in_b, 1.04, 1)
    result = world.audit(in_b, decisions=price, favorable="low")
    return _against_b(result.attributes[0].like_for_like, "like_for_like", 1)


def random_groups(world: World) -> bool:
    """Any flag, with a model, labels, and three groups dealt out at random"""
    X = world.X.assign(group=world.rng.choice(list("ABC"), len(world.X), p=[0.6, 0.3, 0.1]))
    return quick_audit(X, protected="group", model=world.forest, labels=world.labels).flagged


def unused_group(world: World) -> bool:
    """A flag from like for like or its subgroups, for the real attribute, which the decisions never use"""
    result = quick_audit(world.X, protected=world.real_group, decisions=world.approved)
    in_a_subgroup = any(subgroup.kind == "disadvantage" for subgroup in result.subgroups)
    return in_a_subgroup or result.attributes[0].like_for_like.flagged


Case = Callable[[World], bool]
BIASED: list[Case] = [
    *(coin, wrongful_refusals, better_qualified, two_products, three_states),
    *(over_sixty_five, joint_proxy, low_scores, higher_price),
]
CONTROLS: list[Case] = [random_groups, unused_group]
