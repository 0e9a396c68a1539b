"""The `audit` command."""

import io
import pkgutil
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rulelens.cli import options
from rulelens.errors import InputError, describe, unknown

if TYPE_CHECKING:
    from rulelens.auditing.source import Source
    from rulelens.report.audit import Report

FLAGGED = 3
_REMEDIES = ("alternatives.csv", "alternative.joblib")
_PASSED_ON = (
    *("protected", "favorable", "favorable_label", "cutoff", "control", "reference", "bands", "unknown", "min_cell"),
    *("categorical", "by", "baseline", "alternatives", "outcome_names", "label_names", "features", "total_rules"),
)
_NO_CHANGE = "--fail-on change needs --baseline, or --by with a column of dates or periods"
_MARKS = {
    "report.html": "Made by rulelens",
    "report.json": '"attributes"',
    "rules.pl": "% rulelens rule list",
    "rules.json": '"columns"',
}


def _pairs(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if any("=" not in value for value in values):
        raise click.BadParameter(f"it looks like {param.metavar}")
    pairs = dict(value.split("=", 1) for value in values)
    if len(pairs) < len(values):
        raise click.BadParameter("a column is named twice")
    return pairs


def _bands(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> dict[str, list[float]]:
    try:
        return {name: [float(edge) for edge in edges.split(",")] for name, edges in _pairs(ctx, param, values).items()}
    except ValueError:
        raise click.BadParameter("the edges must be numbers, as in age=25,60") from None


@click.command(cls=options.OnceEach)
@click.argument("file", type=click.Path(path_type=Path))
@options.protected
@options.favorable
@click.option("--decision", "--score", metavar="COL", help="The column of decisions, scores or amounts.")
@options.model()
@options.features
@click.option(
    "--rules", type=click.Path(path_type=Path), metavar="FILE.pl", help="A rule list, as Prolog or rules.json."
)
@options.cutoff
@click.option("--label", metavar="COL", help="The true outcomes or amounts, for errors and calibration.")
@click.option(
    "--favorable-label",
    multiple=True,
    metavar="VALUE",
    help="The favourable label, if it is not spelled as --favorable is.",
)
@click.option(
    "--control",
    multiple=True,
    metavar="COL",
    help="Compare people who are alike in this; repeat for more.  [default: every feature]",
)
@click.option("--weight", metavar="COL", help="Sampling weights.")
@click.option("--reference", multiple=True, callback=_pairs, metavar="COL=VALUE", help="The group to compare with.")
@click.option(
    "--bands", multiple=True, callback=_bands, metavar="COL=25,60", help="Where a numeric column's bands end."
)
@click.option(
    "--categorical",
    multiple=True,
    metavar="COL",
    help="A column of numeric codes, not amounts; repeat for more.",
)
@click.option(
    "--unknown",
    multiple=True,
    metavar="WORD",
    help="A protected value that names no group, in place of Unknown, Declined and the like.",
)
@click.option(
    "--min-cell",
    type=click.IntRange(1),
    metavar="N",
    help="Withhold the outcomes of groups under N people.  [default: 5]",
)
@click.option("--by", metavar="COL", help="Show the gaps along these dates, periods or segments.")
@click.option(
    "--baseline", type=click.Path(path_type=Path), metavar="report.json", help="An earlier report to compare with."
)
@click.option("--alternatives", is_flag=True, help="Refit the model in search of a less discriminatory one.")
@click.option(
    "--outcome-names", nargs=2, metavar="GOOD BAD", help="What the report calls the favourable decision and the other."
)
@click.option("--label-names", nargs=2, metavar="GOOD BAD", help="The same for the true outcomes.")
@click.option("--total-rules", is_flag=True, help="Extract rules that decide everyone, even if they are unfaithful.")
@click.option("--check", multiple=True, metavar="MODULE.NAME", help="A check of your own, from a file in this folder.")
@options.trust_model
@click.option("--fail-on-flag", is_flag=True, help=f"Exit with {FLAGGED} if anything is flagged.")
@click.option(
    "--fail-on", multiple=True, metavar="TOPIC", help="The same for one topic, such as change; repeat for more."
)
@options.reading
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default="audit", show_default=True)
def audit(file: Path, out: Path, **given: Any) -> None:
    """Audit the decisions in FILE (CSV, TSV, Parquet or Excel), or a model's or rule list's decisions on it."""
    if (given["decision"] and given["model"]) or not (given["decision"] or given["model"] or given["rules"]):
        raise InputError("give one of --decision, --model and --rules")

    from rulelens.api import audit as run_audit
    from rulelens.auditing.examination import with_built_in
    from rulelens.models.loading import load_model
    from rulelens.outputs import Outputs
    from rulelens.report.terminal import say, show_audit
    from rulelens.tables.reading import read_file

    # Rules that are audited where an earlier audit put them are the user's now, and stay as they are. So does a model.
    inputs = {Path(given[name]).resolve() for name in ("rules", "model") if given[name]}
    names = [*_MARKS, "heatmap.png", *(_REMEDIES if given["alternatives"] else ())]
    names = [name for name in names if (out / name).resolve() not in inputs]
    if given["baseline"] and given["baseline"].resolve() == (out / "report.json").resolve():
        raise InputError(f"this audit would replace its baseline, {given['baseline']}; give another --out")
    outputs = Outputs(out, _MARKS)
    outputs.check(names)

    checks = [_load_check(name) for name in given["check"]]
    topics = {check.topic or check.name for check in with_built_in(checks).values()}
    for topic in set(given["fail_on"]) - topics:
        raise unknown("topic", topic, sorted(topics))
    if "change" in given["fail_on"] and not (given["baseline"] or given["by"]):
        raise InputError(_NO_CHANGE)
    model = load_model(given["model"], given["trust_model"]) if given["model"] else None
    rules = _read_rules(given["rules"]) if given["rules"] else None
    columns = [
        *given["protected"],
        *given["control"],
        *filter(None, (given[role] for role in ("decision", "label", "weight", "by"))),
    ]
    result = run_audit(
        read_file(file, expect=columns, **options.reading_of(given)),
        model=model,
        rules=rules,
        checks=checks,
        decisions=given["decision"],
        labels=given["label"],
        weights=given["weight"],
        **{name: given[name] for name in _PASSED_ON if given[name] not in (None, ())},
    )
    if "change" in given["fail_on"] and all(own.change is None or not own.change.changes for own in result.attributes):
        raise InputError(f"{_NO_CHANGE}, and two groups with enough people at both times")
    result = replace(result, source=_source(result.source, file, given))
    files = _files(result)
    stale = [name for name in _REMEDIES if (out / name).resolve() not in inputs]
    outputs.write({name: files[name] for name in names if name in files}, obsolete=stale)
    show_audit(result)
    say(f"\nFull report, with all {len(result.findings)} findings: {out / 'report.html'}")
    failing = topics if given["fail_on_flag"] else given["fail_on"]
    if any(finding.level == "flag" and finding.topic in failing for finding in result.findings):
        raise click.exceptions.Exit(FLAGGED)


def _source(source: Source, file: Path, given: dict[str, Any]) -> Source:
    from rulelens.auditing.source import checksum
    from rulelens.mlflow_access import redact

    model = given["model"] or (None if given["decision"] else given["rules"])
    return replace(
        source,
        file=str(file),
        checksum=checksum(file),
        model=model and redact(str(model)),
        model_checksum=model and checksum(model),
        baseline=given["baseline"] and str(given["baseline"]),
        command=redact(shlex.join(["rulelens", *sys.argv[1:]])),
    )


def _files(result: Report) -> dict[str, bytes]:
    import joblib

    from rulelens.report import tables
    from rulelens.report.heatmap.raster import heatmap_png

    files = {
        "report.html": result.to_html().encode(),
        "report.json": result.to_json().encode(),
        "rules.pl": result.rules.to_prolog().encode(),
        "rules.json": result.rules.to_json().encode(),
        "heatmap.png": heatmap_png(result.heatmaps[0], result.favorables, result.outcomes),
    }
    if found := getattr(result, "alternatives", None):
        files["alternatives.csv"] = tables.csv(found.table).encode()
        if found.best:
            saved = io.BytesIO()
            joblib.dump(found.best.model, saved)
            files["alternative.joblib"] = saved.getvalue()
    return files


def _load_check(name: str) -> Any:
    sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:  # The user's module may raise anything as it is imported.
        raise InputError(f"cannot load the check {name}: {describe(error)}; name it as MODULE.FUNCTION") from None


def _read_rules(path: Path) -> Any:
    from rulelens.rules import RuleList

    try:
        text = path.read_text(encoding="utf-8-sig")
        return RuleList.from_json(text) if path.suffix.lower() == ".json" else RuleList.from_prolog(text)
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
