"""What every extractor works on: a table as a grid of ranks, and the way from boxes on that grid back to rules."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from rulelens.errors import InputError
from rulelens.models.blackbox import BlackBox
from rulelens.rules import Condition, Rule
from rulelens.rules.rule import Outcome
from rulelens.search.axes import Axis, MissingAxis, encode
from rulelens.search.sample import Box, Sample
from rulelens.tables.columns import MAX_CLASSES, Column, Value, factorize, plain
from rulelens.tables.readability import MIN_CELL

MAX_ROWS = 200_000  # Beyond this a random sample gives the same short list, in bounded time.
_TOY_ROWS = 50  # In a smaller table every value is rare, and there would be no rules without them.
_OUTCOME_DIGITS = 4  # An amount keeps this many digits after the first digit of the outputs' spread.
_CONSTANT_SPREAD = 1e-8  # stands in for a spread of zero, which has no first digit
_RELEVANCE_DECIMALS = 9  # Relevance is rounded so that ties stay ties, whichever way the machine sums.
# These keep divisors above zero.
_TINY = 1e-300
_LEAST_UNEXPLAINED = 1e-9


class Space:
    """A table and the black box's outputs for it, with every value replaced by its rank in its column.

    An extractor therefore never meets text, missing values or scale. It finds boxes of ranks, which `rule` and
    `tiling` turn into rules on the table's own columns. A box is a dict from the number of an axis to its lowest
    and highest rank.

    Parameters
    ----------
    X, outputs
        The table, and the black box's answer for each row.
    regression
        Whether the outputs are amounts, not classes.
    blackbox
        The model that labels synthetic rows, if there is one.
    ignore
        Columns that get no axis, so that no rule can test them.
    min_cell
        Rules name no value that fewer rows hold. By default it is 5, or 1 in a table under 50 rows.

    Attributes
    ----------
    axes : list of Axis
        One for each usable column that varies, and one more after a numeric column that has missing values.
    data : Sample
        The table's own rows.
    classes : list
        The black box's labels, which `data.y` indexes. It is empty for a regressor.
    columns : tuple of Column
        The description of each column that a `RuleList` needs.

    Examples
    --------
    >>> X = pd.DataFrame({"age": [60, 20, 45, 30]})
    >>> space = Space(X, np.array(["yes", "no", "yes", "no"]), regression=False)
    >>> space.data.ranks.tolist(), space.data.y.tolist(), space.classes
    ([[3, 0, 2, 1]], [1, 0, 1, 0], ['no', 'yes'])
    >>> print(space.rule({0: (2, 3)}, "yes").premise)
    age > 40
    """

    def __init__(
        self,
        X: pd.DataFrame,
        outputs: np.ndarray,
        regression: bool,
        blackbox: BlackBox | None = None,
        ignore: Sequence[str] = (),
        min_cell: int | None = None,
    ) -> None:
        self.X = X
        self.outputs = outputs
        self.regression = regression
        self.blackbox = blackbox
        self.ignore = ignore
        default_min_cell = MIN_CELL if len(X) >= _TOY_ROWS else 1
        self.min_cell = min_cell or default_min_cell
        y, self.classes = _encode_outputs(outputs, regression)

        self.axes: list[Axis] = []
        columns, ranks = [], []
        for name, values in X.items():
            if name in ignore:
                columns.append(Column(name, "unused"))
                continue
            column, axes = encode(values, y, len(self.classes), self.min_cell)
            columns.append(column)
            for axis, axis_ranks in axes:
                if len(axis) > 1:
                    self.axes.append(axis)
                    ranks.append(axis_ranks)
        self.columns = tuple(columns)
        self.data = Sample(np.array(ranks, dtype=np.int32).reshape(-1, len(y)), y)

    def take(self, rows: np.ndarray) -> Space:
        """Return a new space, with ranks of its own, for the rows at these positions."""
        return Space(self.X.iloc[rows], self.outputs[rows], self.regression, self.blackbox, self.ignore, self.min_cell)

    def centre(self, y: np.ndarray) -> float:
        """Return the best single output for a sample's `y`: the number of the majority class, or the mean."""
        return float(y.mean()) if self.regression else int(np.bincount(y).argmax())

    def error(self, y: np.ndarray, centre: float | None = None) -> float:
        """Measure how badly one output fits some rows.

        Parameters
        ----------
        y
            The rows' outputs, as in `Sample.y`.
        centre
            The output to give them all. By default it is their own centre.

        Returns
        -------
        float
            The share of rows in another class, or the mean absolute error.
        """
        if centre is None:
            centre = self.centre(y)
        if self.regression:
            return float(np.abs(y - centre).mean())
        return float(np.count_nonzero(y != centre) / len(y))

    def targets(self, y: np.ndarray) -> np.ndarray:
        """Return a vector for each output in `y`, whose variance measures impurity: one-hot, or a standard score."""
        if self.regression:
            standardised = (y - self.data.y.mean()) / (self.data.y.std() or 1)
            return standardised[:, None]
        return np.eye(len(self.classes))[y]

    def outcome(self, centre: float) -> Value:
        """Return what a rule says for a centre: the label, or the amount to a ten-thousandth of the outputs' spread."""
        return round(float(centre), self._decimals) if self.regression else self.classes[int(centre)]

    @cached_property
    def _decimals(self) -> int:
        spread = self.data.y.std() or _CONSTANT_SPREAD
        return _OUTCOME_DIGITS - int(np.floor(np.log10(spread)))

    def relevance(self, sample: Sample) -> np.ndarray:
        """Return each axis's F statistic against the sample's outputs, scaled so that the highest is 1."""
        targets = self.targets(sample.y)
        if self.regression:
            targets = targets - targets.mean()
        norms = np.maximum((targets**2).sum(axis=0), _TINY)
        explained = np.zeros(len(self.axes))  # the share of variance that each axis and the outputs have in common
        for i, axis in enumerate(self.axes):
            x = axis.positions[sample.ranks[i]]
            span = np.ptp(x)
            if span > 0:
                x = (x - x.mean()) / span
                explained[i] = ((x @ targets) ** 2 / norms).sum() / (x @ x)
        f_statistics = explained / np.maximum(1 - explained, _LEAST_UNEXPLAINED)
        highest = f_statistics.max(initial=0) or 1
        return np.round(f_statistics / highest, _RELEVANCE_DECIMALS)

    def ends(self, box: Box, axis: int) -> tuple[int, int]:
        """Return the box's lowest and highest rank on an axis, or the axis's own if the box does not bound it."""
        return box.get(axis, (0, len(self.axes[axis]) - 1))

    def condition(self, axis: int, low: int, high: int) -> Condition:
        """Return the condition on an axis's column that passes the ranks from `low` to `high`, both included."""
        allowed = np.zeros(len(self.axes[axis]), dtype=bool)
        allowed[low : high + 1] = True
        return self.axes[axis].condition(allowed)

    def rule(self, box: Box, outcome: Outcome) -> Rule:
        """Return the rule that gives `outcome` inside the box. An axis that the box spans needs no condition."""
        bounded = {axis: ends for axis, ends in box.items() if ends != self.ends({}, axis)}
        conditions = tuple(self.condition(axis, low, high) for axis, (low, high) in bounded.items())
        return Rule(conditions, outcome)

    def tiling(self, tiles: Iterable[tuple[Box, Outcome]]) -> list[Rule]:
        """Turn boxes that do not overlap into rules.

        Parameters
        ----------
        tiles
            Each box with its outcome. They need not cover every row.

        Returns
        -------
        list of Rule
            The shortest come first. The last is a default with the commonest class or the mean, and boxes
            with that outcome get no rule of their own.
        """
        default = self.outcome(self.centre(self.data.y))
        rules = [self.rule(box, outcome) for box, outcome in tiles if outcome != default]
        rules.sort(key=lambda rule: len(rule.conditions))
        return [*rules, Rule((), default)]

    def ask(self, ranks: np.ndarray) -> Sample:
        """Have the black box label synthetic rows. It sees only values that the table holds, in the table's dtypes.

        Parameters
        ----------
        ranks
            The rows, shaped (axes, rows), such as `neighbours` and `fill` make.

        Returns
        -------
        Sample
            The rows with their outputs, less any given a class that no real row has. Without a model it is empty.
        """
        if self.blackbox is None or ranks.shape[1] == 0:
            return self.data[np.arange(0)]
        table, ranks = self._decode(ranks)
        answers = self.blackbox.predict(table)
        if self.regression:
            return Sample(ranks, answers.astype(float))
        codes, seen = pd.factorize(answers)
        labels = [plain(label) for label in seen]
        class_numbers = np.array([self.classes.index(label) if label in self.classes else -1 for label in labels])
        y = class_numbers[codes]
        return Sample(ranks, y)[y >= 0]

    def _decode(self, ranks: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
        """A table with these ranks, and the ranks again with each missing number moved to its usual place."""
        ranks = ranks.astype(np.int32)
        # Each value is copied from a real row. Columns without an axis take the real rows in turn.
        in_turn = np.arange(ranks.shape[1]) % len(self.X)
        source_rows = dict.fromkeys(self.X, in_turn)
        for i, axis in enumerate(self.axes):
            rows = axis.examples[ranks[i]]
            follows_its_numbers = i > 0 and self.axes[i - 1].column == axis.column
            if isinstance(axis, MissingAxis) and follows_its_numbers:
                missing = ranks[i] == 1
                rows = np.where(missing, rows, source_rows[axis.column])
                ranks[i - 1, missing] = self.data.ranks[i - 1, axis.examples[1]]
            source_rows[axis.column] = rows
        columns = {name: self.X[name].iloc[rows].reset_index(drop=True) for name, rows in source_rows.items()}
        return pd.DataFrame(columns), ranks

    def neighbours(self, sample: Sample, count: int, rng: np.random.Generator, swap: float) -> np.ndarray:
        """Make synthetic rows near a sample. Each is one of its rows, with some values taken from others.

        Parameters
        ----------
        sample, count, rng
            The rows to mix, how many to make, and the source of the random draws.
        swap
            The chance that each value comes from another row.

        Returns
        -------
        ndarray
            Ranks for `ask`, shaped (axes, count).
        """
        shape = (len(self.axes), count)
        swapped = rng.random(shape) < swap
        other_rows = rng.integers(len(sample), size=shape)
        base_rows = rng.integers(len(sample), size=count)
        return np.take_along_axis(sample.ranks, np.where(swapped, other_rows, base_rows), axis=1)

    def fill(self, box: Box, count: int, rng: np.random.Generator) -> np.ndarray:
        """Make synthetic rows inside a box. Each is a real row, with any rank outside the box redrawn evenly from it.

        Parameters
        ----------
        box, count, rng
            The box to fill, how many rows to make, and the source of the random draws.

        Returns
        -------
        ndarray
            Ranks for `ask`, shaped (axes, count).
        """
        ranks = self.data.ranks[:, rng.integers(len(self.data), size=count)]
        for axis, (low, high) in box.items():
            outside = (ranks[axis] < low) | (ranks[axis] > high)
            ranks[axis, outside] = rng.integers(low, high + 1, size=outside.sum())
        return ranks


def _encode_outputs(outputs: np.ndarray, regression: bool) -> tuple[np.ndarray, list[Value]]:
    """The outputs as numbers, and the classes that they index, if any."""
    if regression:
        y = np.asarray(outputs, dtype=float)
        if not np.isfinite(y).all():
            raise InputError("the outputs to explain must be finite numbers")
        return y, []
    y, classes = factorize(outputs)
    if len(classes) > MAX_CLASSES:
        raise InputError(f"there are {len(classes):,} classes and the limit is {MAX_CLASSES}; give amounts as floats")
    return y, classes
