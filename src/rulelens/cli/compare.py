"""`rulelens compare`."""

from pathlib import Path

import click


@click.command()
@click.argument("output_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--metric",
    metavar="NAME",
    help="Rank by this metric of runs.csv; a yes or no also gets power curves.  [default: fidelity]",
)
@click.option("--reverse", is_flag=True, help="Rank the other way round.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["png", "pdf", "svg"], case_sensitive=False),
    default="png",
    show_default=True,
    help="The figures' format.",
)
def compare(output_dir: Path, metric: str | None, reverse: bool, form: str) -> None:
    """Rank a sweep's extractors, test their differences, and write figures and LaTeX tables."""
    from rulelens.cli.leaderboard import show_comparison
    from rulelens.report.terminal import say
    from rulelens.sweep.comparison.comparing import Request
    from rulelens.sweep.driver import compare_again
    from rulelens.sweep.store.folder import Folder

    comparison, fault = compare_again(Folder(output_dir.resolve()), request=Request(metric, reverse, form))
    show_comparison(comparison, output_dir)
    if fault:
        say(f"{fault}. Its copy of the comparison is not up to date.", "yellow", error=True)
