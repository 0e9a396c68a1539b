"""The commands that run and compare experiments."""

from importlib import import_module
from pathlib import Path

import click

from rulelens import studies

_config_dirs = click.option(
    "--config-dir",
    "-cd",
    "config_dirs",
    multiple=True,
    is_eager=True,
    metavar="DIR",
    help="A folder with groups and modules of your own.",
)


class _ListingChoices(click.Command):
    """Its help ends with the choices in each group, the user's own among them."""

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from rulelens.sweep.planning.catalogue import open_catalogue

        groups = ("experiment", "dataset", "perturbation", "blackbox", "mitigation", "extractor", "executor")
        with open_catalogue(ctx.params.get("config_dirs") or ()) as catalogue, formatter.section("Groups"):
            formatter.write_dl([(group, ", ".join(catalogue.choices(group))) for group in groups])


@click.command(cls=_ListingChoices)
@click.argument("overrides", nargs=-1)
@click.option("-m", "--multirun", is_flag=True, help="Sweep every combination of the listed values.")
@click.option("--dry-run", is_flag=True, help="Validate the plan and print its size.")
@click.option(
    "-c",
    "--cfg",
    type=click.Choice(["job", "all"]),
    is_flag=False,
    flag_value="job",
    help="Print the first run's configuration.",
)
@click.option("--resolve", is_flag=True, expose_value=False, hidden=True)  # Hydra's flag; --cfg always resolves.
@_config_dirs
def run(
    overrides: tuple[str, ...], multirun: bool, dry_run: bool, cfg: str | None, config_dirs: tuple[str, ...]
) -> None:
    """Make one run, or a sweep with -m. OVERRIDES use Hydra's syntax.

    \b
      rulelens run perturbation.rate=0.56 extractor=gridex
      rulelens run -m dataset=loan,adult extractor=cart,creepy 'seed=range(10)'
      rulelens run -m experiment=full_grid executor=slurm output_dir=/shared/grid
    """
    from rulelens.sweep.planning.plan import make_plan

    plan = make_plan(overrides, multirun, config_dirs)
    if cfg:
        return click.echo(plan.to_yaml(), nl=False)

    from rulelens.sweep.execution.executors.processes import head_start

    is_new = not (dry_run or plan.output_dir.exists())  # An earlier sweep may have left nothing to do.
    with head_start(plan.executor, plan.n_jobs, len(plan.runs) if is_new else 0):
        from rulelens.cli import summaries
        from rulelens.report.terminal import counted, say
        from rulelens.sweep.driver import Sweep

        sweep = Sweep.of(plan)
    for reason, count in sweep.skipped.items():
        say(f"Skipping {counted(count, 'run')}: {reason}", "yellow")
    if dry_run:
        return summaries.show_plan(sweep)
    outcome = sweep.run()
    summaries.show_outcome(sweep, outcome)
    if outcome.problem:
        raise click.ClickException(outcome.problem)
    return None


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("overrides", nargs=-1)
@_config_dirs
def rerun(folder: Path, overrides: tuple[str, ...], config_dirs: tuple[str, ...]) -> None:
    """Make a sweep's runs again in outputs/FOLDER-rerun, and tell of any difference.

    OVERRIDES, such as n_jobs=1 or executor=slurm, say how. It runs the code that the folder's configurations name.
    """
    from rulelens.cli import summaries
    from rulelens.sweep.replay import rerunning

    again = rerunning.rerun(folder, overrides, config_dirs)
    summaries.show_rerun(again)
    if len(again.differences):
        differing = again.differences["id"].nunique()
        raise click.ClickException(f"the rerun differs from {folder} in {differing:,} of its runs")
    if again.outcome.problem:
        raise click.ClickException(again.outcome.problem)


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=5000, show_default=True)
def ui(port: int) -> None:
    """Serve the MLflow UI on 127.0.0.1, and print a link to each sweep's runs."""
    from rulelens.sweep.store.ui import serve

    serve(port)


@click.command()
@click.option(
    "--seeds", type=click.IntRange(1, 10_000), help="Seeds per sweep, in place of 100 for Loan and 20 for Adult."
)
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default="results", show_default=True)
@click.argument("overrides", nargs=-1)
def reproduce(seeds: int | None, out: Path, overrides: tuple[str, ...]) -> None:
    """Reproduce both papers. OVERRIDES, such as n_jobs=1, go to every sweep."""
    click.echo("Reproducing both papers", err=True)  # before the imports, which take several seconds
    from rulelens.studies import pages
    from rulelens.studies.papers import reproduction

    click.echo(reproduction.write(pages.Runner(seeds, overrides), out))


@click.command()
@click.argument("name", type=click.Choice(studies.NAMES))
@click.option("--seeds", type=click.IntRange(1, 10_000), help="Seeds per sweep, in place of the study's own.")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default="results", show_default=True)
@click.argument("overrides", nargs=-1)
@_config_dirs
def study(name: str, seeds: int | None, out: Path, overrides: tuple[str, ...], config_dirs: tuple[str, ...]) -> None:
    """Run a study that goes past the papers, and write it to OUT/NAME. OVERRIDES go to its sweeps."""
    from rulelens.studies import pages

    outputs = pages.results_folder(out / name)
    runner = pages.Runner(seeds, overrides, config_dirs)
    pages.save(outputs, import_module(f"rulelens.studies.{name}.study").run(runner))
    click.echo(f"See {out / name / 'README.md'}")
