"""How often the audit finds planted bias, and how often it flags none that is there."""

import pandas as pd

from rulelens.data import load_dataset
from rulelens.fairness.groups import FOUR_FIFTHS
from rulelens.fairness.proxies import rank_proxies
from rulelens.fairness.rates import Rate
from rulelens.report.comparison import Words, lines
from rulelens.studies.audit import chance
from rulelens.studies.pages import Files, Runner, central, page, percentages

_AS_IN_THE_PAPER = {"cart": "CART, depth 2", "gridex": "GridEx, depth 1", "creepy": "CReEPy, depth 3"}
_DEEPER = {"cart": "CART, depth 5", "rulesearch": "RuleSearch, 5 rules"}
_PROXIES_NAMED = 3


def run(sweep: Runner) -> Files:
    shallow, deeper = sweep("audit_power").table, sweep("audit_power_deeper").table
    shuffled, planted = sweep("audit_shuffled").table, sweep("audit_planted").table
    tables = sweep.seeds or chance.TABLES

    power, alarms = _power(shallow, deeper), _alarms(shuffled)
    found = _subgroups_found(planted[planted["perturbation"] == "subgroup"])
    hidden = planted[planted["perturbation"] == "proxy"]
    by_chance = chance.false_flags(tables)
    adult = load_dataset("adult")
    text = page(
        __package__,
        power=percentages(power.pivot_table("flagged", "method", "rate", sort=False).rename(columns="{:.0%}".format)),
        alarms=percentages(alarms.sort_index()),
        hidden={
            "runs": len(hidden),
            "first": (hidden["proxy_rank"] == 1).sum(),
            "flagged": hidden["treatment_flagged"].sum(),
        },
        found=found,
        by_chance=percentages(by_chance.set_index("groups"), decimals=1),
        random={"tables": tables, "rows": chance.ROWS, "rates": chance.RATES},
        proxies=rank_proxies(adult.X, adult.groups)[:_PROXIES_NAMED],
        seeds=[table["seed"].nunique() for table in (shallow, shuffled, planted)],
    )
    return {
        "README.md": text,
        "power.png": _power_curves(power, shallow["seed"].nunique()),
        "power.csv": power.round(3),
        "chance.csv": by_chance,
        "shuffled.csv": alarms.reset_index(),
        "planted.csv": found,
    }


def _power(shallow: pd.DataFrame, deeper: pd.DataFrame) -> pd.DataFrame:
    """For each method and rate, the share of seeds in which the bias is found."""
    blackboxes = shallow[shallow["extractor"] == "cart"].set_index("perturbation.rate")  # each of them once
    verdicts = {
        "audit: treatment flagged": blackboxes["treatment_flagged"],
        "black box DI < 0.8": blackboxes["di_blackbox"] < float(FOUR_FIFTHS),
    }
    for table, names in [(shallow, _AS_IN_THE_PAPER), (deeper, _DEEPER)]:
        for extractor, own in table.set_index("perturbation.rate").groupby("extractor"):
            verdicts[f"Gender decides in {names.get(extractor, extractor)}"] = own["uses_protected"]
    rows = []
    for method, flagged in verdicts.items():
        for rate, seeds in flagged.groupby(level=0):
            interval = Rate(seeds.sum(), len(seeds)).interval or ()
            rows.append((method, rate, seeds.mean(), *interval))
    return pd.DataFrame(rows, columns=["method", "rate", "flagged", "low", "high"])


def _power_curves(power: pd.DataFrame, seeds: int) -> bytes:
    points = power.set_axis(["series", "x", "y", "y_low", "y_high"], axis=1).assign(panel="Loan, paper 1’s forest")
    words = Words(
        title="How often the bias is found",
        x="share of approved women’s labels flipped",
        y="share of seeds flagged",
        caption=f"{seeds} seeds per rate, with Wilson’s 95% intervals.",
    )
    return lines(points, words)


def _alarms(shuffled: pd.DataFrame) -> pd.DataFrame:
    alarms = shuffled.pivot_table("treatment_flagged", "dataset", "blackbox")
    compas = shuffled[shuffled["dataset"] == "compas"]
    alarms.loc["compas, African-American only"] = compas.groupby("blackbox")["treatment_flagged_unprivileged"].mean()
    return alarms


def _subgroups_found(runs: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "women with": where,
            "black box": name,
            "Jaccard overlap": central(own["subgroup_jaccard"], 2),
            "treatment flagged": f"{own['treatment_flagged'].mean():.0%}",
        }
        for (where, name), own in runs.groupby(["perturbation.where", "blackbox"])
    )
