"""Load a built-in data set, or a user's file in the same form."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rulelens.data.datasets import ROW, Dataset
from rulelens.data.source import Source
from rulelens.discovery import parts_in
from rulelens.errors import InputError, unknown
from rulelens.tables.columns import Value, find_column, find_columns
from rulelens.tables.readability import is_serial_number, unreadable
from rulelens.tables.reading import read_file
from rulelens.tables.spelling import get_group_key, unify

_ROLES = ("protected", "unprivileged", "privileged", "favorable", "bands")


def load_dataset(
    name: str,
    *,
    label: str | None = None,
    complete: bool | None = None,
    columns: Sequence[str] | None = None,
    **roles: Any,
) -> Dataset:
    """Load a built-in data set.

    "bank", "credit", "oulad", "student" and "crime" are downloaded on first use. They are cached in the directory
    that the environment variable `RULELENS_DATA_HOME` names, or else in the user's cache directory.

    Parameters
    ----------
    name : str
        "loan", "adult", "compas", "german", "bank", "credit", "oulad", "student", "crime" or, for
        regression, "diabetes".
    label : str, optional
        Another column to predict, in which case the usual label is left out. Give its `favorable` value, unless it
        is an amount.
    complete : bool, optional
        Drop the rows that have a missing value. By default only Loan does, as in the papers.
    columns : list of str, optional
        Keep only these features. If the protected column is not among them, it is hidden from the black box.
    roles
        Another `protected`, `unprivileged`, `privileged`, `favorable` or `bands` than the usual; see `Dataset`.

    Returns
    -------
    Dataset

    Raises
    ------
    InputError
        If the download fails, or the cached file has the wrong checksum. The message gives the URL and the path.

    Examples
    --------
    >>> loan = load_dataset("loan")
    >>> loan.X.shape, loan.protected, loan.favorable
    ((480, 11), 'Gender', 'Y')
    """
    sources = {source.name: source for source in parts_in("rulelens.data.built_in", Source)}
    if name not in sources:
        raise unknown("data set", name, sources)
    if stray := roles.keys() - _ROLES:
        raise unknown("parameter", min(stray), _ROLES)
    source = sources[name]
    given = {role: value for role, value in roles.items() if value is not None}
    has_other_groups = given.get("protected", source.protected) != source.protected or "bands" in given
    usual = {role: getattr(source, role) for role in (("protected", "favorable") if has_other_groups else _ROLES)}

    table = source.read_table()
    if source.complete if complete is None else complete:
        table = table.dropna().reset_index(drop=True)
    label = find_column(label or source.label, table)
    if label != source.label:
        usual["favorable"] = None
    leaks = source.leaks if columns is None else ()
    X = table.drop(columns=[source.label, label, *leaks])
    return _select(Dataset.of(X, table[label], **usual | given), columns)


def load_file(
    path: str,
    label: str,
    protected: str,
    favorable: Value | None = None,
    unprivileged: Value | None = None,
    privileged: Value | None = None,
    bands: Sequence[float] | None = None,
    columns: Sequence[str] | None = None,
    categorical: str | Sequence[str] | None = None,
    **reading: Any,
) -> Dataset:
    """Load a table of your own, without its unlabelled rows and its identifier, free-text and date columns.

    Parameters
    ----------
    path : str
        A file that `read_table` reads.
    label : str
        The column to predict.
    protected, favorable, unprivileged, privileged, bands
        As in `Dataset.of`.
    columns : list of str, optional
        Keep only these features.
    categorical : str or list of str, optional
        Columns whose numbers are codes, and not amounts. They become text.
    reading
        Options for `read_table`, such as `sheet` or `encoding`.

    Returns
    -------
    Dataset
        Its `notes` say what was left out.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "hiring.csv")
    ...     _ = path.write_text("sex,years,hired\\nF,3,no\\nF,9,yes\\nM,3,yes\\nM,9,yes\\n")
    ...     data = load_file(path, label="hired", protected="sex", favorable="yes")
    >>> data.unprivileged, data.privileged
    ('F', 'M')
    """
    file = read_file(path, expect=[label, protected], **reading)
    categorical = find_columns(categorical, file.table)
    table = file.to_frame(categorical, numeric=[label, protected] if bands else [label])
    label, protected = find_column(label, table), find_column(protected, table)
    if label == protected:
        raise InputError(f"column {label!r} cannot be both the label and protected")
    if protected in categorical:
        if bands:
            raise InputError(f"column {protected!r} cannot be both categorical and cut into bands")
        bands = ()
    table = table.assign(**{name: table[name].convert_dtypes().astype("str") for name in categorical})
    table = table.assign(**{label: unify(table[label]), protected: unify(table[protected], get_key=get_group_key)})
    y = table[label].dropna()
    X = table.loc[y.index].drop(columns=label)
    if len(y) < len(table):  # `Dataset.of` keeps an index of this name, so that messages can give a row's number.
        X = X.rename_axis(ROW)
    unfit = [
        name for name, values in X.items() if name != protected and (unreadable(values) or is_serial_number(values))
    ]
    data = Dataset.of(X.drop(columns=unfit), y, protected, unprivileged, privileged, favorable, bands)
    notes = list(table.attrs.get("notes", ()))
    if unlabelled := len(table) - len(y):
        rows = f"{unlabelled:,} of the {len(table):,} rows of {Path(path).name}"
        notes.append(f"Left out {rows}, where {label} is missing.")
    if unfit:
        notes.append(f"Left out as names, identifiers, free text or dates: {', '.join(unfit)}.")
    return _select(replace(data, notes=tuple(notes)), columns)


def _select(data: Dataset, columns: Sequence[str] | None) -> Dataset:
    if columns is None:
        return data
    names = find_columns(columns, data.X)
    if data.protected in names:
        return replace(data, X=data.X[names])
    return replace(data, X=data.X[[*names, data.protected]], hidden=True)
