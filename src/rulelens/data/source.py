"""The definition of a built-in data set: the location of its table, its recoding and its columns' roles."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path

import pandas as pd

from rulelens.data.download import RemoteFile, fetch_file
from rulelens.tables.columns import Value


@dataclass(frozen=True, eq=False)
class Source:
    """A table and its columns' usual roles, which are as in `Dataset`.

    Attributes
    ----------
    complete
        Whether rows with a missing value are dropped by default.
    leaks
        Columns that give the label away. They are features only if they are asked for by name.
    reader
        Returns the table, for a data set that is not a CSV file.
    remote_file
        The CSV file to download and cache as NAME.csv. By default the packaged built_in/NAME.csv.gz is read.
    dropped_columns
        Columns of the file to remove, such as identifiers.
    value_labels
        For each coded column of the file, the label of every code.
    """

    name: str
    label: str
    protected: str
    unprivileged: Value
    privileged: Value
    favorable: Value | None = None
    bands: Sequence[float] | None = None
    complete: bool = False
    leaks: tuple[str, ...] = ()
    reader: Callable[[], pd.DataFrame] | None = None
    remote_file: RemoteFile | None = None
    dropped_columns: tuple[str, ...] = ()
    value_labels: Mapping[str, Mapping[Value, str]] = field(default_factory=dict)

    def read_table(self) -> pd.DataFrame:
        """Return the recoded table. Stored sweeps hold `Dataset.checksum`, so its values and dtypes must not change."""
        if self.reader is not None:
            return self.reader()
        file = (
            Path(__file__).with_name("built_in") / f"{self.name}.csv.gz"
            if self.remote_file is None
            else BytesIO(fetch_file(self.remote_file, f"{self.name}.csv"))
        )
        table = pd.read_csv(file, keep_default_na=False, na_values=[""]).drop(columns=list(self.dropped_columns))
        return table.assign(**{column: table[column].map(labels) for column, labels in self.value_labels.items()})
