"""Run the sweeps behind a results page, and write the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from rulelens.errors import InputError
from rulelens.outputs import Outputs
from rulelens.report import tables
from rulelens.report.terminal import counted, say
from rulelens.rules import RuleList
from rulelens.sweep.comparison.leaderboard import Runs
from rulelens.sweep.driver import Sweep
from rulelens.sweep.planning.plan import make_plan
from rulelens.sweep.store.folder import Folder

Files = dict[str, bytes | str | pd.DataFrame]


@dataclass(frozen=True)
class FinishedSweep:
    """The runs of one experiment, and the folder that has their files."""

    runs: Runs
    folder: Folder

    @property
    def table(self) -> pd.DataFrame:
        """A row per run, with its record beside its figures."""
        return self.runs.table.assign(record=self.runs.table["id"].map(self.runs.records))

    def rules(self, run_id: str) -> RuleList:
        return self.folder.rules(run_id)


@dataclass(frozen=True)
class Runner:
    """Runs named experiments, each with these overrides and, if that is given, this number of seeds."""

    seeds: int | None
    overrides: Sequence[str]
    config_dirs: Sequence[str] = ()

    def __call__(self, experiment: str) -> FinishedSweep:
        seeds = [] if self.seeds is None else [f"seed=range({self.seeds})"]
        overrides = [f"experiment={experiment}", "compare=false", *seeds, *self.overrides]
        sweep = Sweep.of(make_plan(overrides, config_dirs=self.config_dirs))
        for reason, count in sweep.skipped.items():
            say(f"Skipping {counted(count, 'run')}: {reason}", "yellow", error=True)
        say(f"Running {experiment}: {counted(len(sweep.plan.runs), 'run')}", error=True)
        outcome = sweep.run()
        if any(record.error for record in outcome.records):
            raise InputError(f"{experiment}: {outcome.problem}")
        if outcome.problem:
            say(outcome.problem, "yellow", error=True)
        return FinishedSweep(Runs(outcome.records), sweep.folder)


def page(package: str, template: str = "page.md", /, **values: Any) -> str:
    """Fill in a Jinja template that lies in a study's package."""
    environment = Environment(
        loader=PackageLoader(package, "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["table"] = tables.markdown
    return environment.get_template(template).render(values)


def central(values: pd.Series, digits: int = 3) -> str:
    """The median, and the range of the central 95%."""
    median, low, high = values.astype(float).quantile([0.5, 0.025, 0.975])
    return tables.spread(median, low, high, digits)


def percentages(table: pd.DataFrame, decimals: int = 0) -> pd.DataFrame:
    """A table of shares as a page shows it, with its index as a column."""
    return table.map(f"{{:.{decimals}%}}".format).reset_index()


def results_folder(directory: Path) -> Outputs:
    """Refuses at once, before any sweep, a folder whose README.md is the user's."""
    outputs = Outputs(directory, {"README.md": "` writes this page"})
    outputs.check(["README.md"])
    directory.mkdir(parents=True, exist_ok=True)
    return outputs


def save(outputs: Outputs, files: Files) -> None:
    texts = {name: tables.csv(item) if isinstance(item, pd.DataFrame) else item for name, item in files.items()}
    outputs.write({name: text.encode() if isinstance(text, str) else text for name, text in texts.items()})
