"""An earlier report.json, of any release, as something to compare with."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rulelens.errors import InputError, describe
from rulelens.fairness.change import Level
from rulelens.fairness.gaps import Estimate
from rulelens.fairness.rates import Rate, Z
from rulelens.rules import Rule
from rulelens.rules.formats.json_format import read_rule
from rulelens.tables.columns import Value, letters
from rulelens.tables.groups import Grouping, edges_of
from rulelens.tables.spelling import get_group_key, key

FORMAT = 2  # of report.json: the one that is written, and the newest that can be read

GroupKey = frozenset[tuple[str, str]]  # a group's columns and values, however they are spelled or ordered
Standing = dict[str, dict[GroupKey, Level]]  # by measure, each group's level

_NO_GAP = Estimate(0, 0, math.inf)
_CHECKS_WITH_GAPS = ("amounts", "like_for_like", "calibration", "errors")


def group_key(columns: Sequence[str], label: Sequence[Value]) -> GroupKey:
    return frozenset(zip(map(letters, columns), map(get_group_key, label), strict=True))


def outcome_measure(outcome: Value) -> str:
    """The name of the measure that is the share who get one outcome. The quotes keep it from any other's."""
    return f"“{key(outcome)}”"


def standing_of(attribute: Mapping[str, Any]) -> Standing:
    """From one of a report's attributes. A measure that is only a gap has the reference at 0."""
    columns = attribute["columns"]
    standing: Standing = {"impact": {}, "wrongful_refusals": {}, "wrongful_approvals": {}}
    for group in attribute["groups"]:
        own = group_key(columns, group["group"])
        for measure, name in zip(standing, ("selection_rate", "tpr", "fpr"), strict=True):
            if group[name] is not None:
                rate = Rate.behind(group[name], group[f"{name}_interval"])
                standing[measure][own] = Rate(rate.total - rate.hits, rate.total) if name == "tpr" else rate

    gaps = [gap for name in _CHECKS_WITH_GAPS for gap in (attribute.get(name) or {}).get("gaps", ())]
    gaps += [
        gap | {"measure": outcome_measure(gap["measure"])} for gap in (attribute.get("classes") or {}).get("gaps", ())
    ]
    gaps += _treatment_gaps(attribute)
    reference = group_key(columns, attribute["reference"])
    for gap in gaps:
        if gap["gap"] is not None and not gap["measure"].startswith("wrongful"):
            low, high = gap["interval"] or (0, 0)
            levels = standing.setdefault(gap["measure"], {reference: _NO_GAP})
            levels[group_key(columns, gap["group"])] = Estimate(float(gap["gap"]), (high - low) / (2 * Z), math.inf)
    return standing


def _treatment_gaps(attribute: Mapping[str, Any]) -> list[dict[str, Any]]:
    treatment = attribute["treatment"]
    if treatment is None:
        return []
    if not treatment["reads"]:  # so it treats identical people alike
        return [
            {"measure": "treatment", "group": own["group"], "gap": 0, "interval": None} for own in attribute["groups"]
        ]
    gaps = [{**gap, "measure": "treatment"} for gap in treatment.get("amounts", ())]
    for flips in treatment["comparisons"]:
        gaps.append(
            {
                "measure": "treatment",
                "group": flips["group"],
                "gap": flips["decision_gap"],
                "interval": flips["decision_interval"],
            }
        )
    return gaps


@dataclass(frozen=True, eq=False)
class Baseline:
    """What an earlier audit found.

    Attributes
    ----------
    standings, edges
        By the `letters` of an attribute's columns: its groups' measures and, if it was banded, its bands' edges.
    sizes
        Of every group, even one whose outcomes were withheld.
    """

    rows: int
    task: str
    favorable: tuple[Value, ...]
    rules: tuple[Rule, ...]
    standings: dict[frozenset[str], Standing]
    edges: dict[str, list[float]]
    sizes: dict[GroupKey, int]

    @classmethod
    def read(cls, source: Any) -> Baseline:
        """From a report.json's path or content, or from what `audit` returned."""
        name = source if isinstance(source, str | Path) else "the baseline"
        try:
            if isinstance(source, str | Path):
                source = json.loads(Path(source).read_bytes())
            return cls._of(source.to_dict() if hasattr(source, "to_json") else source)
        except OSError as error:
            raise InputError(f"cannot read {name}: {error.strerror}") from None
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
            raise InputError(f"{name} is not a report.json as an audit writes it ({describe(error)})") from None

    @classmethod
    def _of(cls, report: Mapping[str, Any]) -> Baseline:
        attributes, favorable = report["attributes"], report["favorable"]
        if report["format"] > FORMAT:
            raise InputError(f"it has format {report['format']}, from a later release; upgrade rulelens to read it")
        singles = [own for own in attributes if len(own["columns"]) == 1]
        edges = {letters(own["columns"][0]): edges_of(group["group"][0] for group in own["groups"]) for own in singles}
        return cls(
            rows=int(report["rows"]),
            task=report.get("task", "classification"),
            favorable=tuple(favorable) if isinstance(favorable, list) else (favorable,),
            rules=tuple(map(read_rule, report["rules"])),
            standings={frozenset(map(letters, own["columns"])): standing_of(own) for own in attributes},
            edges={column: found for column, found in edges.items() if found},
            sizes={
                group_key(own["columns"], group["group"]): int(group["n"])
                for own in attributes
                for group in own["groups"]
            },
        )

    def standing(self, grouping: Grouping) -> Standing | None:
        return self.standings.get(frozenset(map(letters, grouping.columns)))

    def check(self, task: str, favorable: Sequence[Value], protected: Sequence[Grouping]) -> None:
        """Raise unless it can be compared with an audit of these, since a gate that compares nothing would pass."""
        if task != self.task or set(map(key, favorable)) != set(map(key, self.favorable)):
            then, now = (" or ".join(map(repr, values)) for values in (self.favorable, favorable))
            raise InputError(
                f"the baseline's favourable outcome is {then} and this audit's is {now}, so they cannot be compared"
            )
        if not protected:
            raise InputError("a baseline is compared group by group, so name a protected column")
        for grouping in protected:
            standing = self.standing(grouping)
            if standing is None:
                raise InputError(
                    f"the baseline has no attribute {grouping.name!r}; audit its table again with that one"
                )
            shared = {group_key(grouping.columns, label) for label in grouping.labels} & standing["impact"].keys()
            if len(shared) < 2:
                raise InputError(
                    f"the baseline has the outcomes of under two of these groups of {grouping.name}; "
                    "give both audits the same bands and spellings"
                )
