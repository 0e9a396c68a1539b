"""The options that `audit` and `explain` share."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import click

Decorator = Callable[[Any], Any]


class OnceEach(click.Command):
    """Refuses a second value for an option that takes one, where click would keep the last in silence."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for option, times in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if times > 1 and not option.multiple and not getattr(option, "is_flag", False):
                raise click.UsageError(f"{option.opts[0]} is given twice, and takes one value")
        return super().parse_args(ctx, args)


protected = click.option("--protected", multiple=True, metavar="COL", help="A protected column; repeat for more.")
favorable = click.option(
    "--favorable",
    multiple=True,
    required=True,
    metavar="VALUE",
    help="The outcome that people want; repeat for more. For scores or amounts, high or low.",
)
cutoff = click.option("--cutoff", type=float, help="Turns scores into decisions. Ties are selected.")
features = click.option(
    "--feature",
    "features",
    multiple=True,
    metavar="COL",
    help="An input of a model that does not name them; repeat, in its order.",
)
trust_model = click.option("--trust-model", is_flag=True, help="Load a model that runs code as it loads.")

_READING = [
    click.option("--ignore", multiple=True, metavar="COL", help="A column to leave out altogether."),
    click.option("--encoding", metavar="NAME", help="Of a text file that is not UTF-8, UTF-16 or Windows-1252."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if the file leaves it open."),
    click.option("--sheet", metavar="NAME", help="In a workbook with several."),
]


def model(required: bool = False) -> Decorator:
    return click.option(
        "--model",
        required=required,
        metavar="PATH",
        help="A skops, joblib, LightGBM, XGBoost, CatBoost or ONNX file, or an MLflow model URI.",
    )


def reading(command: Any) -> Any:
    """Add the options that say how to read the table."""
    for option in reversed(_READING):
        command = option(command)
    return command


def reading_of(given: Mapping[str, Any]) -> dict[str, Any]:
    """The values of those options, as the keywords of `read_file`."""
    return {name: given[name] for name in ("ignore", "encoding", "decimal", "sheet")}
