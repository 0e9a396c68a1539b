"""What the commands print."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pandas as pd
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from rulelens.auditing.assembly import Audit
from rulelens.report.overview import NOTHING_FLAGGED, facts, laid_out

_COLOURS = {"flag": "bold red", "caution": "yellow", "note": "dim"}
_MOST_RULES = 10
_PAUSE = 1.0  # seconds between two lines of progress
_LOG_INTERVAL_SECONDS = 10  # between two copies of a progress bar, where it cannot be redrawn
_PIPED_WIDTH = 200  # characters; at the usual 80, a table in a file would be folded


def _text(text: object, style: str = "") -> Text:
    """Neither markup nor control characters from the data reach the terminal."""
    return Text("".join(c if c.isprintable() or c == "\n" else " " for c in str(text)), style)


def say(text: object = "", style: str = "", error: bool = False) -> None:
    Console(stderr=error).print(_text(text, style), soft_wrap=True)


def counted(count: int, noun: str, plural: str = "") -> str:
    """Such as "1 run" or "2,000 runs"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def show_table(rows: pd.DataFrame, title: str = "") -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in rows:
        table.add_column(_text(name), overflow="fold")
    for row in rows.itertuples(index=False):
        table.add_row(*map(_text, row))
    console = Console() if Console().is_terminal else Console(width=_PIPED_WIDTH)
    say(f"\n{title}" if title else "", "bold")
    console.print(table)


def show_audit(audit: Audit) -> None:
    """The report's first screen, and the rules."""
    say(audit.subject, "bold")
    for label, text in facts(audit.source, with_command=False):
        say(f"{label}: {text}", "dim")
    for note in audit.notes:
        say(note)

    lines = Table.grid(padding=(0, 2))
    for finding in audit.summary:
        lines.add_row(_text(finding.level, _COLOURS[finding.level]), _text(finding.text))
    say()
    if not audit.flagged:
        say(NOTHING_FLAGGED)
    Console().print(lines)
    if remedy := getattr(audit, "alternatives", None):
        say(f"\nAlternatives: {remedy.conclusion}")

    layout = laid_out(audit)
    if layout.checks:
        rows = [[check, *(row.statuses[check] for row in layout.rows)] for check in layout.checks]
        for row in rows:
            if row[0] in layout.shared and len(layout.rows) > 1:
                row[1:] = [f"{row[1]}, for all at once", *[""] * (len(layout.rows) - 1)]
        if audit.attributes:
            rows.append(["Lowest impact ratio", *(row.lowest_ratio for row in layout.rows)])
        show_table(pd.DataFrame(rows, columns=["Check", *(row.name for row in layout.rows)]))
    rules = str(audit.rules).split("\n")
    if len(rules) > _MOST_RULES:
        rules[_MOST_RULES:] = ["..."]
    say("\n" + "\n".join(rules))
    for verdict in audit.verdicts:
        if verdict.check.name == "fidelity":
            say(verdict.result.findings[-1].text, "dim")


def step_printer() -> Callable[[str], None]:
    """Prints the step that has begun, on standard error, but not so often that the lines cannot be read."""
    start = time.monotonic()
    last = -_PAUSE

    def announce(step: str) -> None:
        nonlocal last
        elapsed = time.monotonic() - start
        if elapsed - last >= _PAUSE:
            say(f"{elapsed:3.0f} s  {step}", "dim", error=True)
            last = elapsed

    return announce


@contextmanager
def progress(label: str, total: int, done: int) -> Iterator[Callable[[], None]]:
    """A progress bar; calling what it yields counts one more run. A log file gets a copy of it at intervals."""
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=2, disable=total <= 1) as bar:
        task = bar.add_task(label, total=total, completed=done)
        last_logged = time.monotonic()

        def advance() -> None:
            nonlocal last_logged
            bar.advance(task)
            is_due = time.monotonic() - last_logged >= _LOG_INTERVAL_SECONDS
            if is_due and not (bar.disable or bar.finished or bar.console.is_terminal):
                bar.console.print(bar.get_renderable())
                last_logged = time.monotonic()

        yield advance
