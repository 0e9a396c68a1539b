"""Set the papers' listings beside the rule lists that our seeds gave."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rulelens.rules import RuleList
from rulelens.studies.pages import FinishedSweep


@dataclass(frozen=True)
class Listing:
    """`alike` says for each seed whether its list decides every row as the published one does."""

    title: str
    published: RuleList | None
    commonest: list[tuple[str, int]]
    alike: list[bool]
    seeds: int


def counterpart(title: str, prolog: str | None, runs: pd.DataFrame, sweep: FinishedSweep, X: pd.DataFrame) -> Listing:
    texts = [record.details.rules for record in runs["record"]]
    commonest = Counter(texts).most_common(2)
    if not prolog:
        return Listing(title, None, commonest, [], len(texts))
    published = RuleList.from_prolog(prolog)
    wanted = published.predict(X)
    one_run_of_each = dict(zip(texts, runs["id"], strict=True))
    is_alike = {text: np.array_equal(sweep.rules(run).predict(X), wanted) for text, run in one_run_of_each.items()}
    return Listing(title, published, commonest, [is_alike[text] for text in texts], len(texts))
