"""What `run` and `rerun` print when they end."""

import pandas as pd

from rulelens.cli.leaderboard import show_comparison
from rulelens.outputs import near
from rulelens.report.tables import figure
from rulelens.report.terminal import counted, say, show_table
from rulelens.sweep.driver import Outcome, Sweep
from rulelens.sweep.execution.building import recordable_checks
from rulelens.sweep.replay.rerunning import DIFFERENCES, Rerun
from rulelens.sweep.runs import Record
from rulelens.sweep.trials import best_trials

_MOST_SEARCHES = 20  # that are listed


def show_plan(sweep: Sweep) -> None:
    runs, search = sweep.plan.runs, sweep.plan.search
    if search is not None:
        return say(f"{counted(len(runs), 'search', 'searches')} of {counted(search.trials, 'trial')} each")
    blackboxes = counted(len({run.blackbox_key for run in runs}), "black box", "black boxes")
    return say(
        f"{counted(len(runs), 'run')} on {blackboxes}; {len(sweep.done()):,} are already in {near(sweep.folder.path)}"
    )


def show_outcome(sweep: Sweep, outcome: Outcome) -> None:
    _show_results(sweep, outcome)
    if outcome.directions:
        say(outcome.directions)


def _show_results(sweep: Sweep, outcome: Outcome) -> None:
    records, folder = outcome.records, sweep.folder
    if len(records) == 1:
        if records[0].error is None:
            _show_run(records[0])
            say(f"\nHeatmap and rules: {near(folder.artifacts(records[0].run.id))}")
        return
    _show_best_trials(records)
    if outcome.comparison:
        show_comparison(outcome.comparison, folder.path)
    for note in dict.fromkeys(note for record in records for note in record.details.notes):
        say(note, "yellow")
    say(f"{len(records):,} runs ({outcome.reused:,} were already done) are in {near(folder.path / 'runs.csv')}")


def show_rerun(again: Rerun) -> None:
    if again.versions:
        say(f"The sweep was made with {'; '.join(again.versions)}.", "yellow")
    if again.differences.empty:
        runs = counted(len(again.outcome.records), "run")
        return say(f"No difference in {runs}: the data, rules and metrics are the same. See {near(again.folder.path)}")
    first = again.differences.groupby("what", sort=False).agg(
        runs=("id", "size"), **{"the first": ("run", "first")}, recorded=("recorded", "first"), now=("now", "first")
    )
    show_table(first.reset_index(), "What differs")
    return say(f"\nEvery difference is in {near(again.folder.path / DIFFERENCES)}")


def _show_best_trials(records: list[Record]) -> None:
    rows = []
    for record in sorted(best_trials(records), key=lambda record: record.run.name):
        objective = record.run.setting("objective")
        rows.append([record.run.name, objective, figure(record.metrics[f"validation_{objective}"])])
    if rows:
        table = pd.DataFrame(rows[:_MOST_SEARCHES], columns=["run", "objective", "on validation rows"])
        show_table(table, "The best trial of each search; runs.csv marks them all in its column `best`")


def _show_run(record: Record) -> None:
    metrics, details = record.metrics, record.details
    say(record.run.name, "bold")
    say(f"\n{details.rules}")

    families = {"disparate impact": "di", "test accuracy": "accuracy"}
    if "di_data" not in metrics:
        families = {"gap in group means": "mean_gap", "test R²": "accuracy"}
    rows = []
    for label, family in families.items():
        names = [f"{family}_{source}" for source in ("data", "blackbox", "rules")]
        rows.append([label, *(figure(metrics[name]) if name in metrics else "" for name in names)])
    show_table(pd.DataFrame(rows, columns=["", "data", "black box", "rules"]), details.compares)

    say(f"\nFidelity on test rows: {figure(metrics['fidelity'])}")
    say(f"The protected column decides in the rules: {'yes' if metrics['uses_protected'] else 'no'}")
    if metrics.get("treatment_flagged") is not None:
        say(f"Differential treatment: {'flagged' if metrics['treatment_flagged'] else 'not flagged'}")
    _show_checks(metrics)
    for name in details.own_metrics:
        say(f"{name}: {_spell(metrics[name], record.scales[name].kind)}")
    for line in (*details.findings, *details.notes):
        say(line, "yellow")


def _show_checks(metrics: dict[str, float | None]) -> None:
    """A pass of the treatment test alone must not read as a pass of the audit."""
    others = [check.name for check in recordable_checks() if check.name != "treatment"]
    if flagged := [name for name in others if metrics.get(f"{name}_flagged")]:
        say(f"Flagged by other checks: {', '.join(flagged)}")
    if "audit_flagged" not in metrics:
        say("Not every check was run; extra_checks=all, with no skip, runs the rest.")


def _spell(value: float | None, kind: str) -> str:
    if value is not None and kind == "yes_no":
        return "yes" if value else "no"
    return figure(value, digits=0 if kind == "count" else 3)
