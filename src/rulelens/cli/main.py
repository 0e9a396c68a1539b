"""The `rulelens` command."""

import atexit
import errno
import gc
import os
import sys

import click

from rulelens.cli.audit import audit
from rulelens.cli.compare import compare
from rulelens.cli.explain import explain
from rulelens.cli.sweeps import reproduce, rerun, run, study, ui
from rulelens.errors import InputError
from rulelens.version import __version__


@click.group(
    commands=[reproduce, run, rerun, compare, ui, audit, explain, study],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="rulelens")
def commands() -> None:
    """Find bias in black-box models by extracting readable if-then rules from them."""


def main() -> None:
    """Exit status: 1 if runs failed, differ or were not recorded, 2 for bad input, 3 for a flag with --fail-on-flag."""
    # Matplotlib must not look for a screen, and a terminal that lacks a character must not end the command.
    os.environ["MPLBACKEND"] = "agg"
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    # Importing the libraries makes millions of lasting objects, which the collector would scan again and again.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # and once more as the process ends
    try:
        sys.exit(commands(prog_name="rulelens", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except InputError as error:
        _fail(str(error), 2)
    except click.Abort, KeyboardInterrupt:
        _fail("interrupted; what was finished is kept, and the same command does the rest", 130)
    except OSError as error:
        message = str(error.strerror or error)
        if error.filename:
            message += f": {error.filename}"
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            message += "; free some space, and the same command does the rest"
        _fail(message, 1)


def _fail(message: str, status: int) -> None:
    click.echo(f"error: {' '.join(message.split())}", err=True)
    sys.exit(status)
