"""`bayesfuse fit`: labelled scores in, a saved model out."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bayesfuse.cli.model_options import ModelOptions
from bayesfuse.cli.options import ScoreFiles, TrainingOptions, option_groups

if TYPE_CHECKING:
    from bayesfuse.files.table import LabelledTable
    from bayesfuse.model import Model


@option_groups
def fit(
    *,
    files: ScoreFiles = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.", metavar="MODEL.nc")],
    reading: TrainingOptions,
    choices: ModelOptions,
) -> None:
    """Fit a model to labelled scores, and save it."""
    from bayesfuse.cli import inputs, models
    from bayesfuse.files.atomic import check_output

    check_output(output, inputs.read_options(reading).with_files(files or ()))
    table, model = models.training_model(files, reading, choices)
    summary = _summary(table, model)
    inputs.tell(model.notes())
    model.save(output, table.paths)
    print(summary)
    typer.echo(f"Saved the model to {output}.", err=True)


def _summary(table: "LabelledTable", model: "Model") -> str:
    (n1, n2), (h1, h2), settings = table.trials.counts, table.labels, model.settings
    transforms = {name: f"{transform}({name})" for name, transform in settings.transforms.items()}
    unused = [name for name in table.sheet.columns if name not in (table.label, *table.sheet.systems.values())]
    sources = [] if table.sources is None else list(table.sources.columns)
    facts = {
        "Scores": ", ".join(table.systems),
        "Labels": f"{table.label}: {n1:,} H1 trials ({h1}), {n2:,} H2 trials ({h2})",
        "Sources": ", ".join(sources) or "none; trials are taken as independent",
        "Other columns": ", ".join(name for name in unused if name not in sources),
        "Missing codes": ", ".join(f"{code:g}" for code in settings.missing_codes),
        "Prior": str(settings.prior),
        "Case odds": settings.case_odds,
    }
    weights = model.weights().rename(index=transforms, columns={"lower": "2.5%", "upper": "97.5%"})
    lines = [f"{name + ':':<15}{value}" for name, value in facts.items() if value]
    title = "Weights in the natural-log LLR, with 95% intervals:"
    return "\n".join([*lines, "", title, weights.to_string(float_format="{:.4g}".format, col_space=10)])
