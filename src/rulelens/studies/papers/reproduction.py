"""`rulelens reproduce`: both papers, from sweeps to claims."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import yaml

from rulelens.studies.pages import Files, Runner, page, results_folder, save
from rulelens.studies.papers.claims import DATA, HELD, INFERRED, STATED, VERDICTS
from rulelens.studies.papers.paper1 import Paper1
from rulelens.studies.papers.paper2 import CaseStudy

_USUAL_SEEDS = 100
_BASES = {DATA: "facts about the data", STATED: "results as stated", INFERRED: "results under inferred settings"}


def write(sweep: Runner, out: Path) -> str:
    """Write the results, and return a line that sums them up."""
    outputs = results_folder(out)
    published = yaml.safe_load(Path(__file__).with_name("published.yaml").read_text(encoding="utf-8"))
    first = Paper1(sweep("paper1"), published["paper1"])
    loan, adult = (
        CaseStudy(name, sweep(f"paper2_{name.lower()}"), published["paper2"][name]) for name in ("Loan", "Adult")
    )
    stated = CaseStudy("Adult", sweep("paper2_adult_stated"), published["paper2"]["Adult"])
    as_stated = replace(stated.listing, title=f"{stated.listing.title}, set up as stated")

    claims = pd.DataFrame([claim.judged() for source in (first, loan, adult) for claim in source.claims()])
    for pattern, text in published["notes"].items():
        claims.loc[claims["claim"].str.contains(pattern) & ~claims["verdict"].isin(HELD), "note"] = text
    on_adult = {
        name: [claim.judged()["verdict"] in HELD for claim in study.claims() if claim.basis == INFERRED]
        for name, study in [("inferred", adult), ("stated", stated)]
    }
    numbers = pd.DataFrame([*loan.rows(), *adult.rows(), stated.ours("Adult, ours, as stated")])
    tables = {"table2": first.table(2), "table4": first.table(4)}
    counts = pd.crosstab(claims["basis"], claims["verdict"]).reindex(index=list(_BASES), columns=VERDICTS, fill_value=0)
    held = [f"{row[HELD].sum()} of {row.sum()} {_BASES[basis]}" for basis, row in counts.iterrows()]
    summary = f"Of the papers' claims, these hold: {held[0]}, {held[1]}, and {held[2]}."
    if sweep.seeds is not None and sweep.seeds < _USUAL_SEEDS:
        summary += " With few seeds the ranges are narrow, and more claims differ."
    seeds = {"loan": first.listings[0].seeds, "adult": adult.listing.seeds}
    files: Files = {
        "README.md": page(
            __package__,
            summary=summary,
            claims=claims,
            counts=counts.rename(_BASES).rename_axis("claims").reset_index(),
            on_adult=on_adult,
            numbers=numbers,
            seeds=seeds,
            adult=adult.listing,
            as_stated=as_stated,
            **tables,
        ),
        "claims.csv": claims,
        "listings.md": page(
            __package__, "listings.md", papers={1: first.listings, 2: [loan.listing, adult.listing, as_stated]}
        ),
        **{f"paper1/{name}.csv": table for name, table in tables.items()},
        "paper1/figure1.png": first.figure(),
        "paper2/numbers.csv": numbers,
        **loan.figures(),
        **adult.figures(),
    }
    save(outputs, files)
    return f"{summary} See {out / 'README.md'}"
