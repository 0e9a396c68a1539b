"""Paper 1: its Tables 1, 2 and 4, listings, statements and Figure 1."""

from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from rulelens.data import load_dataset
from rulelens.report.papers import Panel, figure_one
from rulelens.studies.pages import FinishedSweep, central
from rulelens.studies.papers.claims import DATA, INFERRED, STATED, Claim, statement
from rulelens.studies.papers.listings import Listing, counterpart
from rulelens.sweep.execution.fitting import fit_blackbox

NAMES = {"cart": "CART", "gridex": "GridEx", "creepy": "CReEPy"}


class Paper1:
    def __init__(self, sweep: FinishedSweep, published: dict[str, Any]) -> None:
        self.sweep, self.published, self.data = sweep, published, load_dataset("loan")
        self._runs = dict(iter(sweep.table.groupby(["perturbation.rate", "extractor"])))
        self.listings: list[Listing] = [
            counterpart(
                f"Listing {item['number']}: {NAMES[item['extractor']]} at {rate:.0%}",
                item["rules"],
                self.runs(rate, item["extractor"]),
                sweep,
                self.data.X,
            )
            for item in published["listings"]
            for rate in item["rates"]
        ]

    def runs(self, rate: float, extractor: str = "cart") -> pd.DataFrame:
        return self._runs[rate, extractor]

    def _table2(self) -> Iterator[tuple[str, dict[str, str], dict[str, pd.Series]]]:
        for source, name in [("data", "Data"), ("blackbox", "Forest")]:
            for rate, published in self.published["table2"][source].items():
                runs = self.runs(rate)
                details = [record.details for record in runs["record"]]
                sizes = pd.DataFrame([own.sizes for own in details], columns=["women", "men"])
                approved = pd.DataFrame([own.selected[source] for own in details], columns=["women", "men"])
                ours = {}
                for group in ("men", "women"):
                    ours[f"{group} approved"] = approved[group]
                    ours[f"{group} refused"] = sizes[group] - approved[group]
                ours["DI"] = runs[f"di_{source}"]
                if source == "blackbox":
                    ours["accuracy"] = runs["accuracy_blackbox"]
                yield f"{name} at {rate:.0%}", dict(zip(ours, published.split(), strict=True)), ours

    def _table4(self) -> Iterator[tuple[str, dict[str, str], dict[str, pd.Series]]]:
        for rate, extractors in self.published["table4"].items():
            for extractor, published in extractors.items():
                runs = self.runs(rate, extractor)
                ours = {
                    "fidelity": runs["fidelity"],
                    "rules": runs["n_rules"],
                    "Gender decides": runs["uses_protected"],
                }
                yield (f"{NAMES[extractor]} at {rate:.0%}", dict(zip(ours, published.split(), strict=True)), ours)

    def table(self, number: int) -> pd.DataFrame:
        """Each published figure, with ours beside it."""
        rows = []
        for name, published, ours in self._table2() if number == 2 else self._table4():
            rows.append({"row": name})
            for column, text in published.items():
                if column == "Gender decides":
                    text = "yes" if text == "1" else "no"
                    shown = f"{ours[column].mean():.0%} of seeds"
                else:
                    shown = central(ours[column], len(text.partition(".")[2]))
                rows[-1] |= {f"{column}, published": text, f"{column}, ours": shown}
        return pd.DataFrame(rows)

    def claims(self) -> Iterator[Claim]:
        X, y = self.data.X, self.data.y
        facts = {"rows": len(load_dataset("loan", complete=False).X), "complete rows": len(X), "features": X.shape[1]}
        facts |= {f"{end} {name}": X[name].agg(end) for name in X.select_dtypes("number") for end in ("min", "max")}
        facts |= {"loan terms": X["Loan_Amount_Term"].nunique()}
        for gender, name in [("Male", "men"), ("Female", "women")]:
            facts |= {
                name: (X["Gender"] == gender).sum(),
                f"share of {name} approved": (y[X["Gender"] == gender] == "Y").mean(),
            }
        yield from (
            Claim(1, DATA, f"Data set: {name}", text, [facts[name]]) for name, text in self.published["facts"].items()
        )
        for number, rows in [(2, self._table2()), (4, self._table4())]:
            for name, published, ours in rows:
                for column, text in published.items():
                    is_statement = column in ("Gender decides", "rules")
                    yield Claim(1, _basis(name), f"Table {number}, {name}: {column}", text, ours[column], is_statement)
        for listing in self.listings:
            yield statement(1, _basis(listing.title), f"{listing.title}: the same decisions", listing.alike)
        yield from self._statements()

    def _statements(self) -> Iterator[Claim]:
        for rate in self.published["table4"]:
            # The paper finds the data unfair at any rate, and the forest only at the two highest.
            for source, name, fair in [("data", "data", rate == 0), ("blackbox", "forest", rate < 0.5)]:
                holds = (self.runs(rate)[f"di_{source}"] > 0.8) == fair
                text = f"The {name} at {rate:.0%} is {'fair' if fair else 'unfair'} by the 0.8 line"
                yield statement(1, DATA if source == "data" else STATED, text, holds)
        for rate, feature in self.published["first_test"].items():
            holds = [self.sweep.rules(i)[0].features[:1] == (feature,) for i in self.runs(rate)["id"]]
            yield statement(1, STATED, f"CART at {rate:.0%} tests {feature} first", holds)

    def figure(self) -> bytes:
        """From the lowest seed."""
        rows: dict[str, list[Panel]] = {}
        for rate in self.published["table4"]:
            fitted = fit_blackbox(self.runs(rate)["record"].iloc[0].run).whole
            X, approved = fitted.data.X, fitted.data.y == "Y"
            counts = [
                side.groupby([X["Gender"], X["Credit_History"].astype(int)]).sum().unstack()
                for side in (approved, ~approved)
            ]
            rows.setdefault("Data", []).append(Panel(f"Data, {rate:.0%} perturbed", *counts))
            models = {"Forest": fitted.model} | {
                name: self.sweep.rules(self.runs(rate, key)["id"].iloc[0]) for key, name in NAMES.items()
            }
            for name, model in models.items():
                rows.setdefault(name, []).append(
                    Panel(f"{name}, {rate:.0%}", regions(model.predict, X, counts[0], "Y"))
                )
        return figure_one(list(rows.values()), ("approved", "refused"))


def _basis(row: str) -> str:
    """Of a table's row or a listing, by its name. The paper gives every setting but CReEPy's relevance threshold."""
    return DATA if row.startswith("Data") else INFERRED if "CReEPy" in row else STATED


def regions(
    predict: Callable[[pd.DataFrame], Any], X: pd.DataFrame, grid: pd.DataFrame, favorable: str
) -> pd.DataFrame:
    """For each cell of the grid, the share of X that is selected when given that cell's two values."""
    cells = pd.MultiIndex.from_product([grid.index, grid.columns]).to_frame(index=False)
    rows = cells.merge(X.drop(columns=cells.columns), how="cross")
    shares = (predict(rows[X.columns]) == favorable).reshape(*grid.shape, -1).mean(axis=2)
    return pd.DataFrame(shares, grid.index, grid.columns)
