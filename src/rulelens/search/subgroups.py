"""Scan a table for subgroups: short rules whose rows meet some event more often than the rest."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rulelens.rules import Rule, RuleList
from rulelens.search.bins import Bins
from rulelens.search.listsearch import DraftRule, ListSearch
from rulelens.search.space import Space

MOST_SUBGROUPS = 3  # from one scan; a reader takes in no more
_MOST_CONDITIONS = 3  # in one subgroup's rule, so that it is quick to read
# A condition must earn the larger of these two, or rules would grow to fit single rows.
_SHARE_OF_PERFECT_GAIN = 0.02
_SHARE_OF_CHANCE_GAIN = 0.05


def scan(X: pd.DataFrame, event: np.ndarray, min_cell: int) -> Iterator[Rule]:
    """Rules whose rows meet the event more often than the rest, those with the largest excess first.

    A scan finds something in any noise, so the caller must confirm each rule on other rows.
    """
    if event.all() or not event.any():
        return
    space = Space(X, event, regression=False, min_cell=min_cell)
    if not space.axes:
        return
    bins = Bins(space)
    excess = event - event.mean()
    perfect_gain = excess[event].sum()
    chance_gain = excess.std() * np.sqrt(len(X))  # the standard deviation of a sum over random rows
    cost = max(_SHARE_OF_PERFECT_GAIN * perfect_gain, _SHARE_OF_CHANCE_GAIN * chance_gain)
    for _ in range(MOST_SUBGROUPS):
        reward = np.array([np.zeros_like(excess), excess], dtype=np.float32)  # for leaving a row out, and taking it in
        search = ListSearch(bins, space.data, reward, _MOST_CONDITIONS, cost)
        draft = search.insert([DraftRule((), 0)])
        if len(draft) == 1:
            return
        rules = RuleList(tuple(search.rules(draft, [False, True])), space.columns)
        yield rules.simplify()[0]
        covered = search.holds(draft[0].premise)
        excess = np.where(covered, 0, excess)  # The next subgroup must earn its gain on other rows.
