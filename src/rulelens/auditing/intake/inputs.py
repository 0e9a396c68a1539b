"""Sort what the user brought into features, groups, decisions, labels and weights, and check each."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rulelens.auditing.intake.cutoffs import is_side
from rulelens.errors import InputError
from rulelens.fairness.groups import UNLABELLED
from rulelens.models.blackbox import is_continuous
from rulelens.models.declarations import declared_names
from rulelens.tables.code_detection import infer_edges
from rulelens.tables.columns import (
    Value,
    aligned,
    as_frame,
    check_size,
    decimals,
    factorize,
    find_column,
    find_columns,
    is_numeric,
    letters,
    numbers,
    plain,
    stray_words,
)
from rulelens.tables.groups import MAX_CROSSED, Bands, Grouping, group_name, unknown_words
from rulelens.tables.periods import Periods, periods_of
from rulelens.tables.spelling import NO_VALUE, find_value, key, unify

MAX_PROTECTED = 6
BLANK = "blank"
_LABELS_NAMED = 6  # in a message
_STRAY = 0.05  # With so few other outcomes beside them, favourable and empty cells may well be ticks.


class Inputs:
    """Each role is a column's name, the values themselves, or None.

    Attributes
    ----------
    table
        The rows that have a decision, with the `features` and the protected columns.
    members
        The same rows' protected values.
    titles
        By role, the name of the column or the Series that has it.
    categorical
        The columns whose values are category codes, even if they are numbers.
    notes
        What the report should say about how the input was read.
    """

    def __init__(
        self,
        X: Any,
        protected: Any,
        features: Sequence[str] | None,
        model: Any,
        categorical: str | Sequence[str] | None = None,
        **roles: Any,
    ) -> None:
        table = as_frame(X)
        check_size(table)
        self.notes: list[str] = list(table.attrs.get("notes", []))
        named = {role: find_column(value, table) for role, value in roles.items() if isinstance(value, str)}
        series = {role: value.name for role, value in roles.items() if isinstance(value, pd.Series)}
        # A Series such as X["age"] > 40 has the name of a column that it is not.
        self.titles = {
            role: name for role, name in series.items() if isinstance(name, str) and name not in table
        } | named
        self._given: dict[str, pd.Series] = {}
        for role, value in roles.items():
            if value is not None:
                values = table[named[role]].array if role in named else value
                self._given[role] = aligned(values, X, role).rename(self.titles.get(role) or series.get(role) or role)
        # A model may read the very column that weights the rows, such as the amount of a loan.
        read = set(map(letters, declared_names(model) or ()))
        claimed = [
            name for role, name in named.items() if role != "by" and (role != "weights" or letters(name) not in read)
        ]
        unclaimed = [name for name in table if name not in claimed]
        self.features = unclaimed if features is None else [find_column(name, table) for name in features]
        self.members = _protected(table, X, protected)
        if clash := set(self.members) & set(named.values()):
            raise InputError(f"column {clash.pop()!r} cannot be both protected and the decision, label, weight or --by")
        # Groups may be given in words beside a model's own codes for them, and then the model keeps its codes.
        table = table[[name for name in table if name in self.features or name in self.members]]
        self.table = table.assign(**{name: values.array for name, values in self.members.items() if name not in table})
        by_column = [self._given["by"].name] if "by" in self._given else []
        self.categorical = find_columns(categorical, dict.fromkeys([*self.table, *named.values(), *by_column]))
        self._edges: dict[str, Sequence[float]] = dict.fromkeys(self.categorical, ())
        self._groupable_columns = list(dict.fromkeys([*self.members, *by_column]))
        for name, values in self.table.items():
            if name not in self.categorical and (strays := stray_words(values)):
                self.notes.append(f"{name} is read as text: it has {strays}.")

    def decisions(self, favorable: Sequence[Value], as_scores: bool) -> np.ndarray:
        """Rows that have none are left out from here on."""
        values = self._given["decisions"]
        if is_side(favorable) and find_value(favorable[0], factorize(values.drop_duplicates())[1]) is None:
            as_scores = as_scores or is_numeric(values)
        decisions = unify(values, NO_VALUE) if as_scores else self._outcomes(values, favorable)
        decided = decisions.notna().to_numpy()
        if not decided.any():
            raise InputError(f"{decisions.name!r} is empty")
        outcomes = decimals(decisions)[decided] if as_scores else pd.Series(decisions[decided].to_numpy())
        if not decided.all():
            self.notes.append(f"{(~decided).sum():,} rows have no decision and are left out.")
            self.table, self.members = self.table[decided], self.members[decided]
            self._given = {role: values[decided] for role, values in self._given.items()}
        if as_scores:
            return outcomes
        # Blank cells make a column of whole numbers floats; without them it is whole again.
        outcomes = outcomes.infer_objects().to_numpy()
        return outcomes.astype(int) if outcomes.dtype.kind == "f" and not is_continuous(outcomes) else outcomes

    def _outcomes(self, values: pd.Series, favorable: Sequence[Value]) -> pd.Series:
        """Decisions or labels in one spelling each, and missing where there is none."""
        wanted = set(map(key, favorable))
        values = unify(values, [word for word in NO_VALUE if word not in wanted])
        counts = values.value_counts()
        others = counts[[key(value) not in wanted for value in counts.index]].sum()
        if not values.hasnans or counts.empty:
            return values
        # People tick those who got the outcome, and leave the rest empty.
        if (counts > 0).sum() == 1 or not others:
            self.notes.append(f"{values.name} is read as ticks: an empty cell is the outcome “{BLANK}”.")
            return values.convert_dtypes().astype(object).fillna(BLANK)
        if others < _STRAY * min(counts.sum(), values.isna().sum()):
            raise InputError(
                f"nearly every cell of {values.name!r} is favourable or empty; if an empty one is a refusal, write "
                "that in, and if it is no decision, remove its row"
            )
        return values

    def attributes(self, bands: Bands, unknown: Sequence[Any], earlier: Bands | None = None) -> list[Grouping]:
        """The groups of each protected column. `earlier` are a baseline's bands, by the `letters` of the column."""
        if not isinstance(bands, Mapping):
            raise InputError("bands are by column, as in bands={'age': [40]}")
        for typed_name, edges in bands.items():
            name = find_column(typed_name, self._groupable_columns)
            if name in self.categorical:
                raise InputError(f"column {name!r} cannot be both categorical and cut into bands")
            self._edges[name] = edges
        for name, values in self.members.items():
            if name not in self._edges and earlier and letters(name) in earlier:
                self._edges[name] = earlier[letters(name)]
                self.notes.append(f"{name} is banded as in the baseline.")
            elif name not in self._edges:
                self._infer_grouping(values, unknown)
            if words := unknown_words(values, unknown):
                quoted = ", ".join(f"“{word}”" for word in words)
                self.notes.append(f"In {name}, these count as unknown and not as a group: {quoted}.")
        return [Grouping.of(values, self._edges.get(name), unknown) for name, values in self.members.items()]

    def _infer_grouping(self, values: pd.Series, unknown: Sequence[Any]) -> None:
        """Record whether a protected column with many distinct numbers is banded or categorical."""
        name, edges = str(values.name), infer_edges(values, unknown)
        if edges is None:
            return
        self._edges[name] = edges
        if edges:
            self.notes.append(
                f"{name} is banded near its quartiles; state other bands if the law or your policy draws the "
                "lines elsewhere."
            )
        else:
            self.categorical.append(name)
            self.notes.append(f"Each number in {name} is read as the code of a group; state bands if it is an amount.")

    def audited_intersections(self, singles: list[Grouping], crossed: list[Grouping]) -> list[Grouping]:
        """The intersection of all the attributes or, if that has too many groups or none, their pairs."""
        if len(singles) <= 1 or (crossed and len(crossed[-1].columns) == len(singles)):
            return crossed[-1:]
        pairs = [grouping for grouping in crossed if len(grouping.columns) == 2]
        instead = f"; {', '.join(pair.name for pair in pairs)} stand in for it" if pairs else ""
        name = " × ".join(grouping.name for grouping in singles)
        self.notes.append(f"{name} is not audited, as it has over {MAX_CROSSED} groups or none{instead}.")
        return pairs

    def references(self, groupings: Sequence[Grouping], reference: Mapping[str, Any]) -> dict[tuple[str, ...], int]:
        """The code of each attribute's reference group, by its columns, where the user named one."""
        if not isinstance(reference, Mapping):
            raise InputError("the reference is by column, as in reference={'sex': 'M'}")
        named = {find_column(name, self.members): value for name, value in reference.items()}
        references = {}
        for grouping in groupings:
            if not named.keys() >= set(grouping.columns):
                continue
            values = [named[name] for name in grouping.columns]
            code = grouping.find(*values)
            if not grouping.sizes[code]:
                raise InputError(f"the reference group {group_name(values)!r} has no rows")
            references[grouping.columns] = code
        return references

    def weights(self) -> np.ndarray | None:
        if "weights" not in self._given:
            return None
        values = self._given["weights"]
        weights = numbers(values if is_numeric(values) else pd.to_numeric(values, errors="coerce"))
        for is_invalid, problem in [
            (values.isna().to_numpy(), "is empty"),
            (np.isnan(weights), "is not a number"),
            (np.isinf(weights), "is infinite"),
            (weights < 0, "is negative"),
        ]:
            if is_invalid.any():
                cell = f"column {values.name!r} {problem} in data row {values.index[is_invalid.argmax()] + 1}"
                raise InputError(f"weights must be numbers of 0 or more, but {cell}")
        if not weights.any():
            raise InputError(f"every weight in {values.name!r} is 0")
        self.notes.append("Every rate, gap and share is weighted. Counts are of rows, and are not.")
        return weights

    def periods(self) -> Periods | None:
        if "by" not in self._given:
            return None
        periods = periods_of(self._given["by"], self._edges.get(self._given["by"].name))
        self.notes.append(periods.note)
        if missing := int((periods.grouping.codes < 0).sum()):
            self.notes.append(f"{missing:,} rows have no {periods.grouping.name}, so they count only in the totals.")
        return periods

    def values(self, role: str) -> pd.Series | None:
        """Those of a role, such as the labels, as they were given."""
        return self._given.get(role)

    def controls(self, names: Sequence[str] | str | None) -> tuple[str, ...] | None:
        if names is None:
            return None
        return tuple(dict.fromkeys(find_column(str(name), self.table) for name in listed(names, "control")))

    def amounts(self) -> np.ndarray | None:
        """The labels, if they are amounts."""
        values = self._given.get("labels")
        if values is None or not is_numeric(values) or values.nunique() <= 2:
            return None
        amounts = numbers(values)
        return np.where(np.isfinite(amounts), amounts, np.nan)

    def labels(self, favorable: Sequence[Value], outcomes: list[Any]) -> np.ndarray | None:
        """1 for a favourable label, 0 for another, and UNLABELLED for none."""
        if "labels" not in self._given:
            return None
        codes, levels = factorize(self._outcomes(self._given["labels"], favorable))
        found = [level for level in levels if find_value(level, favorable) is not None]
        if not found and any(find_value(level, outcomes) is None for level in levels):
            seen = ", ".join(map(str, levels[:_LABELS_NAMED]))
            wanted = " or ".join(map(repr, favorable))
            raise InputError(f"the labels ({seen}) never say {wanted}; name the favourable one with --favorable-label")
        return np.array([*(level in found for level in levels), UNLABELLED])[codes]


def listed(values: Any, name: str) -> tuple[Value, ...]:
    """An argument that may be one value or several."""
    is_several = np.iterable(values) and not isinstance(values, str)
    found = tuple(map(plain, values)) if is_several else (plain(values),)
    if not found:
        raise InputError(f"{name} must hold at least one value")
    return found


def _protected(table: pd.DataFrame, X: Any, protected: Any) -> pd.DataFrame:
    """The protected columns, from their names or their values."""
    if protected is None or (isinstance(protected, list | tuple) and not protected):
        return table[[]]
    if isinstance(protected, Mapping):
        protected_columns = pd.DataFrame(
            {str(name): aligned(values, X, str(name)) for name, values in protected.items()}
        )
    elif _are_names(protected, table):
        names = list(protected) if np.iterable(protected) and not isinstance(protected, str) else [protected]
        protected_columns = table[
            list(dict.fromkeys(find_column(str(name), table) for name in names[: MAX_PROTECTED + 1]))
        ]
    else:
        given = pd.DataFrame(protected.to_pandas() if hasattr(protected, "to_pandas") else protected)
        indexed = isinstance(protected, pd.Series | pd.DataFrame)
        protected_columns = pd.DataFrame()
        for position, (name, values) in enumerate(given.items(), 1):
            # pandas numbers unnamed columns, and a number must not be taken for the table's column of that name.
            if not name or not isinstance(name, str):
                name = "protected" if given.shape[1] == 1 else f"protected {position}"
                name += " (given)" if name in table else ""
            protected_columns[name] = aligned(values if indexed else values.array, X, name)
    if not 1 <= protected_columns.shape[1] <= MAX_PROTECTED:
        raise InputError(f"name from 1 to {MAX_PROTECTED} protected columns, or give their values as a Series")
    return protected_columns


def _are_names(protected: Any, table: pd.DataFrame) -> bool:
    """A list or an array holds values if it has one for each row."""
    if isinstance(protected, pd.Series | pd.DataFrame) or hasattr(protected, "to_pandas"):
        return False
    if isinstance(protected, str) or not hasattr(protected, "__len__") or len(protected) != len(table):
        return not hasattr(protected, "shape") or len(protected) <= MAX_PROTECTED
    return all(isinstance(name, str) and name in table for name in protected)
