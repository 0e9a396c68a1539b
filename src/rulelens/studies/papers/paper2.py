"""Paper 2: one case study's numbers, listing, statements and figures."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from rulelens.fairness.coverage import Coverage
from rulelens.report.heatmap.raster import printed_heatmap_png
from rulelens.report.papers import samples_and_boundaries
from rulelens.studies.pages import Files, FinishedSweep, central
from rulelens.studies.papers.claims import DATA, INFERRED, STATED, Claim, statement
from rulelens.studies.papers.listings import counterpart
from rulelens.studies.papers.paper1 import regions
from rulelens.sweep.execution import building
from rulelens.sweep.execution.planting import plant
from rulelens.tables.columns import factorize

MEASURES = {
    "data DI": "di_data_test",
    "accuracy": "accuracy_blackbox",
    "black box DI": "di_blackbox_test",
    "fidelity": "fidelity",
    "rule accuracy": "accuracy_rules",
    "rule DI": "di_rules_test",
    "rules": "n_rules",
}
# The paper says "in the same manner", "negligible" and "high" without figures; these are our readings.
_ALIKE, _NEGLIGIBLE, _HIGH = 0.10, 0.05, 0.5
_FAIR = 0.8  # the papers' line for disparate impact
_WOMEN, _MEN = 0, 1  # the columns of a run's counts
_ROWS_PER_CELL = 200  # on which the rules' decision regions are judged
_LARGEST, _LAST = "the first rule has the largest coverage", "the last rule has a negligible impact (under 5%)"


class CaseStudy:
    def __init__(self, name: str, sweep: FinishedSweep, published: dict[str, Any]) -> None:
        self.name, self.sweep, self.runs, self.published = name, sweep, sweep.table, published
        self.numbers = dict(zip(MEASURES, published["numbers"].split(), strict=True))
        self._first = self.runs["record"].iloc[0].run
        title = f"Listing {published['listing']}: CART on {name}"
        self.listing = counterpart(title, published.get("rules"), self.runs, sweep, building.dataset(self._first).X)

    def rows(self) -> list[dict[str, str]]:
        return [{"row": f"{self.name}, published", **self.numbers}, self.ours(f"{self.name}, ours")]

    def ours(self, title: str) -> dict[str, str]:
        digits = {name: len(text.partition(".")[2]) for name, text in self.numbers.items()}
        return {"row": title} | {name: central(self.runs[key], digits[name]) for name, key in MEASURES.items()}

    def claims(self) -> Iterator[Claim]:
        for name, text in self.numbers.items():
            yield Claim(2, self._basis(name), f"{self.name}: {name}", text, self.runs[MEASURES[name]], name == "rules")
        if self.listing.published is not None:
            yield statement(2, INFERRED, f"{self.listing.title}: the same decisions", self.listing.alike)
        judge = self._on_loan if self.name == "Loan" else self._on_adult
        notes = self._on_order() if self.name == "Loan" else {}
        for text, holds in pd.DataFrame([judge(run) for _, run in self.runs.iterrows()]).items():
            yield statement(2, self._basis(text), f"{self.name}: {text}", holds, notes.get(text, ""))

    def _basis(self, claim: str) -> str:
        """The limit of three rules is inferred, and on Adult so are the black box's rows and features."""
        if claim in ("data DI", "the data is fair", "the data is unfair"):
            return DATA
        stated = self.name == "Loan" and claim in ("accuracy", "black box DI", "the forest is fair")
        return STATED if stated else INFERRED

    def _on_loan(self, run: pd.Series) -> dict[str, bool]:
        counts, shares = _coverage(run)
        rules = self.sweep.rules(run["id"])
        alike = np.ptp(shares, axis=1) <= _ALIKE
        granted = shares[[rule.outcome == "Y" for rule in rules]].sum(axis=0)
        return {
            "Gender is not considered": not run["uses_protected"],
            "the first rule is based on credit history": "Credit_History" in rules[0].features,
            _LARGEST: counts.sum(axis=1).argmax() == 0,
            "the first rule affects women and men in the same manner (within 10 points)": alike[0],
            "the second rule has a similar impact on both (within 10 points)": len(rules) > 1 and alike[1],
            _LAST: shares[-1].max() < _NEGLIGIBLE,
            "both have a similar probability of a loan (within 10 points)": np.ptp(granted) <= _ALIKE,
            "the rules test LoanAmount, the other axis of the plot": "LoanAmount" in run["record"].details.features,
            "the data is fair": run["di_data_test"] > _FAIR,
            "the forest is fair": run["di_blackbox_test"] > _FAIR,
            "the rules are fair": run["di_rules_test"] > _FAIR,
        }

    def _on_order(self) -> dict[str, str]:
        """Whether the two statements about the rules' positions fail only for their order."""
        largest, negligible = [], []
        for _, run in self.runs.iterrows():
            counts, shares = _coverage(run)
            largest.append(counts.sum(axis=1).argmax() == len(counts) - 1)
            negligible.append(shares.max(axis=1).min() < _NEGLIGIBLE)
        order = "It may be only rule order: we put exceptions first."
        return {
            _LARGEST: f"{order} Our last rule, the default, is the largest in {np.mean(largest):.0%} of seeds.",
            _LAST: f"{order} Some rule is negligible in {np.mean(negligible):.0%} of seeds.",
        }

    def _on_adult(self, run: pd.Series) -> dict[str, bool]:
        counts, shares = _coverage(run)
        rules = self.sweep.rules(run["id"])
        data, blackbox, by_rules = run[["di_data_test", "di_blackbox_test", "di_rules_test"]]
        alike = np.ptp(shares[0]) <= _ALIKE
        has_three = len(rules) == 3
        favours_only_men = has_three and not counts[1, _WOMEN] and rules[1].outcome == ">50K"
        refuses_only_women = has_three and not counts[2, _MEN] and rules[2].outcome != ">50K"
        return {
            "the first rule is based on education": rules[0].features == ("education-num",),
            "the first rule has a high coverage, alike for both (within 10 points)": shares[0].min() > _HIGH and alike,
            "the second rule affects only men, favourably": favours_only_men,
            "the third rule affects only women, unfavourably": refuses_only_women,
            "no woman gets the favourable outcome from the rules": run["record"].details.selected["rules"][_WOMEN] == 0,
            "the data is unfair": data < _FAIR,
            "the black box magnifies the data's bias": blackbox < data,
            "the rules magnify the black box's bias": by_rules < blackbox,
        }

    def figures(self) -> Files:
        """From the test rows of the lowest seed."""
        planted = plant(self._first)
        data, test = planted.data, planted.test
        rules = self.sweep.rules(self.runs["id"].iloc[0])
        X, favorable = data.X[test], str(data.favorable)
        coverage = Coverage.of(rules, rules.match(X), data.groups.take(test))

        across, up = self.published["plot"]
        levels = {name: pd.Index(np.unique(data.X[name]), name=name) for name in (across, up)}
        grid = regions(rules.predict, X.head(_ROWS_PER_CELL), pd.DataFrame(0, levels[up], levels[across]), favorable)
        # A number is its own place on an axis, and a word has the place of its rank.
        places = {name: X[name] if own.dtype.kind in "if" else own.get_indexer(X[name]) for name, own in levels.items()}
        points = pd.DataFrame(places | {"group": X[data.protected], "outcome": data.y[test]})
        stem = f"paper2/{self.name.lower()}"
        return {
            f"{stem}_heatmap.png": printed_heatmap_png(coverage, [favorable], factorize(data.y)[1]),
            f"{stem}_boundaries.png": samples_and_boundaries(points, grid, favorable, f"{self.name}, test rows"),
        }


def _coverage(run: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The test rows that each rule decides, for women and for men: as counts, and as shares of the group."""
    counts = np.array(run["record"].details.test_counts)
    return counts, counts / counts.sum(axis=0)
