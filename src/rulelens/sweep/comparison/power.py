"""How often a yes or no says yes: its power where bias was planted, and its false alarms where none was."""

import pandas as pd

from rulelens.report import comparison as plots
from rulelens.sweep.comparison.blocks import names
from rulelens.sweep.comparison.leaderboard import Runs, about_folds, summarise

_RATE = "perturbation.rate"
_CONTROLS = ("shuffle", "correlated")  # perturbations that plant no bias, and so have no rate
_MOST_PANELS, _MOST_CURVES = 12, 8  # that can be read in one figure


def power_points(runs: Runs, metric: str) -> pd.DataFrame:
    """A row for each method, setting and rate. Methods are never pooled, since they may share a black box."""
    # As numbers, so that 0 and 0.0 are one rate.
    rates = pd.to_numeric(runs.finished[_RATE], errors="coerce")
    table = runs.finished.assign(**{_RATE: rates.astype(object).where(rates.notna(), "")})
    keys = list(dict.fromkeys(["dataset", "perturbation", *runs.setting, _RATE, *runs.compared]))
    points = summarise(table, keys, runs.scales_of(metric))
    points = points.rename(columns={f"{metric}_{end}": end for end in ("low", "high", "undefined")} | {metric: "share"})
    roles = map(_role, points["perturbation"], points[_RATE], strict=True)
    points.insert(len(keys), "measures", list(roles))
    return points


def _role(perturbation: str, rate: float | str) -> str:
    if perturbation in _CONTROLS or rate == 0:
        return "false alarms"
    return "unknown" if rate == "" else "power"  # A user's own perturbation with no rate may be either.


def power_figure(points: pd.DataFrame, runs: Runs, metric: str, form: str) -> bytes | None:
    """None if no point has both a share and a place on the axis."""
    placed = points[points["measures"] != "unknown"]
    if placed["share"].isna().all():
        return None
    caption = f"Shares of seeds, with Wilson's 95% intervals.{about_folds(points)} "
    caption += "Failed runs and undefined values are left out. "
    caption += "At rate 0, a flag is a false alarm only if the data has no bias of its own."

    placed = placed.assign(series=names(placed, runs.compared))
    setting = list(dict.fromkeys([*runs.setting, "perturbation", _RATE]))
    by_point = placed.groupby(setting, sort=False)["share"]
    methods = runs.table.groupby(runs.compared, sort=False).ngroups
    if methods > 1 and (by_point.size() == methods).all() and (by_point.nunique(dropna=False) == 1).all():
        # As it is when the metric belongs to the black box. The point with the fewest seeds claims the least.
        placed = placed.sort_values("seeds", kind="stable").drop_duplicates(setting).sort_index()
        placed = placed.assign(series="every method")

    drawn = _in_panels(placed, [key for key in setting if key != _RATE])
    for column, most, noun in [("panel", _MOST_PANELS, "settings"), ("series", _MOST_CURVES, "methods")]:
        found = drawn[column].unique()
        if len(found) > most:
            drawn = drawn[drawn[column].isin(found[:most])]
            caption += f" These are the first {most} of {len(found):,} {noun}; power.csv has them all."
    drawn = drawn.assign(x=pd.to_numeric(drawn[_RATE]), y=drawn["share"], y_low=drawn["low"], y_high=drawn["high"])
    words = plots.Words(f"Power and false alarms of {metric}", "perturbation rate", "share of runs flagged", caption)
    return plots.power(drawn, words, form)


def _in_panels(points: pd.DataFrame, setting: list[str]) -> pd.DataFrame:
    """A panel for each setting with rates. A control joins each panel whose other settings are its own."""
    perturbation = [key for key in setting if key.startswith("perturbation")]
    others = [key for key in setting if key not in perturbation]
    is_control = points["perturbation"].isin(_CONTROLS)
    curves, controls = points[~is_control], points[is_control]
    curves = curves.assign(panel=names(curves, others + perturbation), control="")
    controls = controls.assign(control=names(controls, perturbation))
    controls = controls.merge(curves[[*others, "panel"]].drop_duplicates(), on=others, how="left")
    controls["panel"] = controls["panel"].fillna(names(controls, others))
    return pd.concat([curves, controls], ignore_index=True)
