"""The command line. Commands import the heavy libraries only when they run, so that --help is quick."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from bayesfuse import __version__
from bayesfuse.cli import reproduce
from bayesfuse.cli.apply import apply
from bayesfuse.cli.case import case
from bayesfuse.cli.demo import demo
from bayesfuse.cli.evaluate import evaluate
from bayesfuse.cli.fit import fit
from bayesfuse.cli.select import select
from bayesfuse.cli.terminal import replace_unprintable, say, show, warnings_as_notes
from bayesfuse.cli.validate import validate
from bayesfuse.errors import InputError, command_line

app = typer.Typer(
    help="Formal Bayes factors from the scores of one or more comparison systems.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(demo)
app.command()(fit)
app.command()(apply)
app.command()(evaluate)
app.command()(validate)
app.command()(select)
app.command()(case)
app.add_typer(reproduce.app, name="reproduce")


def _print_version(asked: bool) -> None:
    if asked:
        show(f"bayesfuse {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    context.with_resource(command_line())
    context.with_resource(warnings_as_notes())


def main() -> None:
    """Run a command. A user's mistake is one plain message and exit status 2."""
    # The libraries make a million lasting objects. Searching those for garbage takes a fifth of a small command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    replace_unprintable()
    try:
        app()
    except (InputError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(2)
