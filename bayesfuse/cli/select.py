"""`bayesfuse select`: labelled scores of several systems in, those worth keeping out."""

from pathlib import Path
from typing import Annotated

import typer

from bayesfuse.cli.model_options import ModelOptions
from bayesfuse.cli.options import ScoreFiles, TrainingOptions, option_groups
from bayesfuse.cli.terminal import say, show, tell

_FILE_NAMES = ("selection.csv", "selection.png", "selection.pdf")


@option_groups
def select(
    *,
    files: ScoreFiles = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A folder for the table, as selection.csv, and its plot.", metavar="DIR"),
    ] = None,
    folds: Annotated[int | None, typer.Option(help="Groups of sources, or stratified folds.", metavar="N")] = None,
    resamples: Annotated[int | None, typer.Option(help="For the intervals: 1,000.", metavar="N")] = None,
    reading: TrainingOptions,
    choices: ModelOptions,
) -> None:
    """Find which systems to keep, by adding them one at a time."""
    import pandas as pd

    from bayesfuse import select_systems, write_table
    from bayesfuse.cli import inputs
    from bayesfuse.cli.models import fusion_options
    from bayesfuse.validation.selection import advice
    from bayesfuse.writing.atomic import check_output

    for name in _FILE_NAMES if output else ():
        check_output(Path(output or "", name), inputs.input_files(files, reading))
    trials = inputs.labelled_table(files, reading)
    table = select_systems(trials, folds=folds, resamples=resamples, **fusion_options(choices, trials.systems, reading))
    tell(*table.attrs["notes"])

    def interval(name: str) -> pd.Series:
        return table.apply(lambda row: f"{row[f'{name}_lower']:z.4f} to {row[f'{name}_upper']:z.4f}", axis=1)

    shown = {
        "Added": table["system"],
        "Cllr": table["cllr"].map("{:.4f}".format),
        "Gain": table["gain"].map("{:z.4f}".format),
        "95% interval": interval("gain"),
        "Worse than all by": interval("excess"),
        "Folds that agree": table["agreement"].map("{:.0%}".format),
    }
    show(f"{pd.DataFrame(shown).rename_axis(None).to_string()}\n\n{advice(table)}")
    if output is None:
        say("To save the table and its plot, give -o FOLDER.")
        return
    from bayesfuse import plots
    from bayesfuse.plots.selection_steps import selection_size
    from bayesfuse.plots.style import new_figure, save_figure

    write_table(table.reset_index(), output / "selection.csv")
    figure = new_figure(selection_size(len(table)))
    save_figure(plots.selection(table, figure.add_subplot()).figure, output / "selection")
    say(f"Saved {', '.join(_FILE_NAMES)} in {output}.")
