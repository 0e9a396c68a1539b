"""The `explain` command."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rulelens.cli import options
from rulelens.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from rulelens.tables.reading import TableFile

_FILE_NAME = "explanations.csv"
_MARK = "decision,status,change,in_words"  # in the header of every file that this command writes
_SHOWN = 5  # rows in the terminal


@click.command(cls=options.OnceEach)
@click.argument("file", type=click.Path(path_type=Path))
@options.model(required=True)
@options.features
@options.favorable
@options.cutoff
@options.protected
@click.option("--fixed", multiple=True, metavar="COL", help="Another column that may not change; repeat for more.")
@click.option(
    "--allow", multiple=True, metavar="COL", help="A column that may change, although its name would hold it."
)
@click.option("--row", multiple=True, type=click.IntRange(1), metavar="N", help="Only this data row; repeat for more.")
@click.option("--id", "id_", metavar="COL", help="The column that names each person, to copy into the result.")
@click.option("--person", multiple=True, metavar="ID", help="Only the rows with this --id; repeat for more.")
@click.option(
    "--background",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The table to learn realistic values and rules from.  [default: FILE]",
)
@options.trust_model
@options.reading
@click.option(
    "--out", type=click.Path(path_type=Path), default="explain", show_default=True, help="A folder, or a .csv file."
)
def explain(file: Path, out: Path, **given: Any) -> None:
    """Give each row of FILE its deciding rule, and the smallest change found that the model would accept."""
    if given["person"] and not given["id_"]:
        raise InputError("--person needs --id, the column that names each person")

    from rulelens import explaining
    from rulelens.models.declarations import declared_names
    from rulelens.models.loading import load_model
    from rulelens.outputs import Outputs
    from rulelens.report.tables import csv
    from rulelens.report.terminal import say
    from rulelens.tables.columns import find_column
    from rulelens.tables.reading import read_file

    path = out if out.suffix.lower() == ".csv" else out / _FILE_NAME
    outputs = Outputs(path.parent, {path.name: _MARK})
    outputs.check([path.name])

    model = load_model(given["model"], given["trust_model"])
    id_columns = [given["id_"]] if given["id_"] else []
    fixed = [*given["fixed"], *id_columns]
    reading = options.reading_of(given)
    people = read_file(file, expect=[*given["protected"], *fixed], **reading)
    # Only the file's own columns are taken from the background, so it need not have those that are ignored.
    del reading["ignore"]
    background = read_file(given["background"], **reading) if given["background"] else None
    ids = _ids(people, find_column(given["id_"], people.table)) if id_columns else None
    features = given["features"] or None
    if features is None and ids is not None and declared_names(model) is None:
        features = [name for name in people.table if name != ids.name]

    reasons = explaining.explain(
        people,
        model=model,
        rows=_chosen(len(people.table), given["row"], ids, given["person"]),
        fixed=fixed,
        background=background,
        features=features,
        protected=[name for name in given["protected"] if name] if given["protected"] else None,
        **{name: given[name] for name in ("favorable", "cutoff", "allow")},
    )
    if ids is not None:
        reasons.insert(0, "id", ids.array.take(reasons.index))
    reasons.insert(0, "row", reasons.index + 1)
    changes = reasons["change"].map(_as_json, na_action="ignore")
    outputs.write({path.name: csv(reasons.assign(change=changes).round({"rule_agreement": 3})).encode()})
    _show(reasons)
    say(f"\nEvery row explained is in {path}")


def _ids(people: TableFile, name: str) -> pd.Series:
    """As the file writes them, so that 007 does not become 7."""
    if people.written is None:
        return people.table[name].astype("str")
    return people.written[name].str.strip()


def _chosen(count: int, rows: tuple[int, ...], ids: Any, persons: tuple[str, ...]) -> list[int] | None:
    """The positions of the rows that were asked for, or None for all."""
    if rows and max(rows) > count:
        raise InputError(f"there is no row {max(rows)}; the last data row is {count}")
    positions = [row - 1 for row in rows]
    for person in persons:
        own = ids.index[ids == person].tolist()
        if not own:
            raise InputError(f"no row has {person!r} in column {ids.name!r}")
        positions += own
    return list(dict.fromkeys(positions)) or None


def _as_json(change: dict[str, Any]) -> str:
    return json.dumps(change, ensure_ascii=False, default=str)


def _show(reasons: pd.DataFrame) -> None:
    from rulelens.auditing.wording import percents
    from rulelens.explaining.reasons import FAVORABLE, FOUND
    from rulelens.report.terminal import counted, say

    refused = reasons[reasons["status"] != FAVORABLE]
    say(f"{counted(len(reasons), 'row')} explained; {len(refused):,} without a favourable outcome", "bold")
    if len(refused):
        found = refused["status"] == FOUND
        share = percents([found.mean()])[0]
        say(f"A change was found for {found.sum():,} of those ({share}), and each was checked by asking the model.")
        say(f"A rule that agrees with the model's decision was found for {refused['rule'].count():,}.")
    by_reason: dict[str, list[str]] = {}
    for name, reason in reasons.attrs["held"].items():
        by_reason.setdefault(reason, []).append(name)
    for reason, names in by_reason.items():
        say(f"Never changed ({reason}): {', '.join(names)}")
    if not by_reason:
        say("Any column could change. Name those that must not with --protected or --fixed.")
    for note in reasons.attrs["notes"]:
        say(note)
    for row in (reasons if len(reasons) <= _SHOWN else refused.head(_SHOWN)).to_dict("records"):
        _show_row(row)


def _show_row(row: dict[str, Any]) -> None:
    import pandas as pd

    from rulelens.auditing.wording import percents
    from rulelens.explaining.reasons import FOUND
    from rulelens.report.terminal import say

    who = f" ({row['id']})" if "id" in row else ""
    say(f"\nRow {row['row']}{who}: {row['decision']}", "bold")
    if pd.isna(row["rule"]):
        say(f"  Rule:   {row['note']}")
    else:
        say(f"  Rule:   {row['rule']}")
    if not pd.isna(row["rule_agreement"]):
        say(f"          The model agrees on {percents([row['rule_agreement']])[0]} of the rows that meet this.", "dim")
    if row["status"] == FOUND:
        say(f"  Change: {row['in_words']}, which the model decides as {row['new_decision']}")
    else:
        say(f"  {row['status'].capitalize()}.")
