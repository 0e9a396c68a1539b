"""Which detector finds which kind of bias, when all of them are held to 5% false alarms."""

from dataclasses import dataclass, replace
from importlib.util import find_spec

import pandas as pd

from rulelens.errors import InputError
from rulelens.report.detection import who_finds_what
from rulelens.studies.detectors import alarms, scores
from rulelens.studies.detectors.alarms import AUDIT, FEWEST_CONTROLS
from rulelens.studies.pages import Files, FinishedSweep, Runner, page, percentages

DEVELOPED_ON = ("loan", "adult", "compas", "german")

_PEERS = ("fairlearn", "aif360")
_CONTROL_SEEDS = 20  # as in the controls' experiment, and so the fewest
_NOBODY = "nobody"
_RATE = "perturbation.rate"
_DESIGN = ("dataset", "perturbation", _RATE, "groups", "hide", "seed")
_ALIKE = [f"{check}_flagged" for check in ("treatment", "like_for_like", "calibration", "subgroups")]
_KINDS = {
    "flip": "the papers’ flip",
    "favour": "favouring the privileged",
    "noise": "label noise",
    "subgroup": "a subgroup",
    "intersection": "an intersection",
    "proxy": "a proxy",
    "joint_proxy": "a joint proxy",
    "sampling": "sampling bias",
    "mismeasure": "a mismeasured feature",
}


@dataclass(frozen=True, eq=False)
class Verdicts:
    """Black boxes, and whether each detector raises an alarm for each."""

    boxes: pd.DataFrame
    raised: pd.DataFrame

    def __getitem__(self, rows: pd.Series) -> Verdicts:
        return Verdicts(self.boxes[rows], self.raised[rows])

    def __len__(self) -> int:
        return len(self.boxes)

    @property
    def misses(self) -> pd.Series:
        return (~self.raised).sum()

    @property
    def best_other(self) -> str:
        return self.misses.drop(AUDIT).idxmin()

    def shares_by(self, key: pd.Series) -> pd.DataFrame:
        """The share that each detector finds, and that none does. Each row's name has its number of black boxes."""
        grouped = self.raised.assign(**{_NOBODY: ~self.raised.any(axis=1)}).groupby(key, observed=True)
        names = [f"{name} ({count})" for name, count in grouped.size().items()]
        return grouped.mean().set_axis(pd.Index(names, name=key.name))


def run(sweep: Runner) -> Files:
    peers = [name for name in _PEERS if find_spec(name)]
    controls, planted, detectors, within = _black_boxes(sweep, peers)
    if controls.groupby(within).size().min() < FEWEST_CONTROLS:
        raise InputError(
            f"holding a detector to 5% takes {FEWEST_CONTROLS} controls for each data set; give more seeds"
        )
    everything = Verdicts(planted, alarms.alarms(planted, controls, detectors, within))
    on_controls = Verdicts(controls, alarms.alarms(controls, controls, detectors, within))

    is_new = ~planted["dataset"].isin(DEVELOPED_ON)
    reported = is_new if is_new.any() else ~is_new
    is_biased = alarms.is_biased(planted)
    biased = everything[reported & is_biased]
    if not len(biased):
        raise InputError("no black box learned enough of the planted bias to count; try a higher perturbation.rate")
    their_controls = on_controls[controls["dataset"].isin(planted["dataset"][reported])]
    by_kind = _by_kind(biased)
    cases = {
        "biased black boxes": biased,
        "those that see the attribute": biased[~biased.boxes["hide"]],
        "those that do not": biased[biased.boxes["hide"]],
        "those with a random group, held against only such controls": _on_random(biased, controls, within),
        "every perturbed black box, biased or not": everything[reported],
        "biased black boxes on the development data sets": everything[~reported & is_biased],
    }
    text = page(
        __package__,
        datasets=list(dict.fromkeys(biased.boxes["dataset"])),
        is_held_out=is_new.any(),
        blackboxes=list(dict.fromkeys(planted["blackbox"])),
        missing=[name for name in _PEERS if name not in peers],
        biased=biased,
        misses=_misses({name: case for name, case in cases.items() if len(case)}),
        false_alarms={"controls": len(their_controls), "highest": their_controls.raised.mean().max()},
        unfound=_unfound(by_kind),
        by_rate=percentages(biased.shares_by(biased.boxes[_RATE].rename("rate"))),
        by_dataset=percentages(everything[is_biased].shares_by(planted["dataset"][is_biased].rename("data set"))),
        flags=percentages(_own_flags(biased.boxes, their_controls.boxes)),
    )
    caption = (
        "The share of biased black boxes for which each detector raises an alarm, when it is held to 5% false alarms. "
        f"Their numbers are in brackets. Data sets: {', '.join(dict.fromkeys(biased.boxes['dataset']))}."
    )
    return {
        "README.md": text,
        "who_finds_what.png": who_finds_what(by_kind, "Who finds what", caption),
        "blackboxes.csv": pd.concat([_listed(on_controls), _listed(everything)]),
    }


def _black_boxes(sweep: Runner, peers: list[str]) -> tuple[pd.DataFrame, pd.DataFrame, list[str], list[str]]:
    """The controls, the perturbed black boxes, the detectors, and the settings in which a control must be alike."""
    overrides = [*sweep.overrides, *(f"+metrics.{name}._target_={scores.__name__}.{name}" for name in peers)]
    for_controls = [line for line in overrides if not line.lstrip("+~").startswith("perturbation")]
    seeds = None if sweep.seeds is None else max(sweep.seeds, _CONTROL_SEEDS)
    if sweep.seeds is not None or any(line.startswith(("perturbation=", "seed=")) for line in overrides):
        # The kinds no longer have a seed each, so they are crossed with the seeds.
        overrides.append("zip=[groups,hide]")
        if not any(line.startswith("seed=") for line in overrides):
            sweep = replace(sweep, seeds=sweep.seeds or 1)
    planted = replace(sweep, overrides=overrides)("detectors_planted")
    controls = replace(sweep, seeds=seeds, overrides=for_controls)("detectors_controls")

    (control_boxes, detectors), (planted_boxes, _) = _scored(controls), _scored(planted)
    within = [key for key in controls.runs.context if key not in ("groups", "hide")]
    return control_boxes, planted_boxes, detectors, within


def _scored(sweep: FinishedSweep) -> tuple[pd.DataFrame, list[str]]:
    table = sweep.runs.table
    table = table.assign(blackbox_key=[sweep.runs.records[run_id].run.blackbox_key for run_id in table["id"]])
    boxes, detectors = alarms.blackboxes(table.astype({"hide": bool}), ["blackbox_key"])
    return boxes, detectors


def _by_kind(biased: Verdicts) -> dict[str, pd.DataFrame]:
    kinds = biased.boxes["perturbation"].replace(_KINDS)
    kinds = kinds.astype(pd.CategoricalDtype(list(dict.fromkeys([*_KINDS.values(), *kinds]))))
    sides = {"The black box sees the attribute": ~biased.boxes["hide"], "The attribute is hidden": biased.boxes["hide"]}
    return {name: biased[rows].shares_by(kinds[rows]) for name, rows in sides.items() if rows.any()}


def _on_random(biased: Verdicts, controls: pd.DataFrame, within: list[str]) -> Verdicts:
    """The best case for the detectors that compare raw rates."""
    boxes, alike = (table[table["groups"] == "random"] for table in (biased.boxes, controls))
    if alike.empty or alike.groupby(within).size().min() < FEWEST_CONTROLS:
        boxes = boxes.head(0)
    return Verdicts(boxes, alarms.alarms(boxes, alike, list(biased.raised), within))


def _misses(cases: dict[str, Verdicts]) -> pd.DataFrame:
    rows = [
        (name, len(case), case.misses[AUDIT], case.misses[case.best_other], case.best_other)
        for name, case in cases.items()
    ]
    return pd.DataFrame(rows, columns=["Of", "Number", "The audit misses", "The best other misses", "That is"])


def _unfound(by_kind: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Where at least a quarter of the black boxes raise no detector's alarm."""
    shares = pd.concat({name: table[_NOBODY] for name, table in by_kind.items()}, names=["Where", "Kind"])
    often = shares[shares >= 0.25].sort_values(ascending=False, kind="stable")
    return percentages(often.to_frame("Found by nobody"))


def _own_flags(biased: pd.DataFrame, controls: pd.DataFrame) -> pd.DataFrame:
    """The audit as users get it, with its own lines and no controls."""
    cases = {"biased black boxes": biased} | {f"{name} controls": own for name, own in controls.groupby("groups")}
    flags = {
        name: {
            "a check that compares alike people": own[_ALIKE].any(axis=1).mean(),
            "any check": own["audit_flagged"].mean(),
        }
        for name, own in cases.items()
    }
    return pd.DataFrame(flags).rename_axis("Flagged by")


def _listed(verdicts: Verdicts) -> pd.DataFrame:
    detectors = list(verdicts.raised)
    figures = verdicts.boxes[["harm", *detectors]].astype(float).round(4)
    return pd.concat(
        [verdicts.boxes[list(_DESIGN)], figures, verdicts.raised.astype(int).add_suffix(": alarm")], axis=1
    )
