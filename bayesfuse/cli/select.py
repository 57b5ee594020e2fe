"""`bayesfuse select`: labelled scores of several systems in, those worth keeping out."""

from pathlib import Path
from typing import Annotated

import typer

from bayesfuse.cli.model_options import ModelOptions
from bayesfuse.cli.options import ScoreFiles, TrainingOptions, option_groups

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

    from bayesfuse.cli import inputs, models
    from bayesfuse.validation import selection
    from bayesfuse.writing.atomic import check_output
    from bayesfuse.writing.tables import write_table

    for name in _FILE_NAMES if output else ():
        check_output(Path(output or "", name), inputs.read_options(reading).with_files(files or ()))
    _, model = models.training_model(files, reading, choices)
    inputs.tell(model.notes())
    table = selection.select(model, folds, resamples)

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
    print(pd.DataFrame(shown).rename_axis(None).to_string(), selection.advice(table), sep="\n\n")
    if output is None:
        typer.echo("To save the table and its plot, give -o FOLDER.", err=True)
        return
    from bayesfuse import plots
    from bayesfuse.plots.selection_steps import selection_size
    from bayesfuse.plots.style import new_figure, save_figure

    write_table(table.reset_index(), output / "selection.csv")
    figure = new_figure(selection_size(len(table)))
    save_figure(plots.selection(table, figure.add_subplot()).figure, output / "selection")
    typer.echo(f"Saved {', '.join(_FILE_NAMES)} in {output}.", err=True)
