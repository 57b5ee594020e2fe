"""`bayesfuse fit`: labelled scores in, a saved model out."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bayesfuse.cli.model_options import ModelOptions
from bayesfuse.cli.options import MeasurementOptions, ScoreFiles, TrainingOptions, option_groups

if TYPE_CHECKING:
    from bayesfuse.model import Model
    from bayesfuse.reading.table import LabelledTable


@option_groups
def fit(
    *,
    files: ScoreFiles = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.", metavar="MODEL.nc")],
    trials: Annotated[
        bool,
        typer.Option(
            help="Keep the training trials, and any measurements, in the file. Without them it can be shared."
        ),
    ] = True,
    reading: TrainingOptions,
    measured: MeasurementOptions,
    choices: ModelOptions,
) -> None:
    """Fit a model to labelled scores, or to measurements, and save it."""
    from bayesfuse.cli import inputs, measurements, models
    from bayesfuse.progress import progress
    from bayesfuse.storing.model_file import save_model
    from bayesfuse.writing.atomic import check_output

    check_output(output, paths := inputs.read_options(reading).with_files(files or ()))
    if measurements.are_given(measured):
        model = measurements.training_model(files, measured, reading, choices)
        facts = measurements.facts(model)
    else:
        table, model = models.training_model(files, reading, choices)
        facts = _facts(table, model)
    with progress("Fitting"):
        summary, notes = _summary(facts, model), model.notes()
    inputs.tell(notes)
    save_model(model, output, paths, trials=trials)
    print(summary)
    typer.echo(f"Saved the model to {output}.", err=True)


def _facts(table: "LabelledTable", model: "Model") -> dict[str, str]:
    (n1, n2), (h1, h2), spec = table.trials.counts, table.labels, model.spec
    sources = [] if table.sources is None else list(table.sources.columns)
    used = {table.label, *table.sheet.systems.values(), *sources, *spec.context}
    shares = model.kind_shares
    return {
        "Scores": ", ".join(table.systems),
        "Labels": f"{table.label}: {n1:,} H1 trials ({h1}), {n2:,} H2 trials ({h2})",
        "Kinds of H2": ", ".join(f"{k} ({n:,} trials, share {shares[k]:.4g})" for k, n in model.training.kinds.items()),
        "Sources": ", ".join(sources) or "none; trials are taken as independent",
        "Other columns": ", ".join(name for name in table.sheet.columns if name not in used),
    }


def _summary(facts: dict[str, str], model: "Model") -> str:
    from bayesfuse.model.display import settings_in_words, weights_title

    facts, spec = facts | settings_in_words(model), model.spec
    lines = [f"{name + ':':<15}{value}" for name, value in facts.items() if value]
    if not spec.has_weights:
        return "\n".join(lines)
    transforms = {name: f"{transform}({name})" for name, transform in spec.transforms.items()}
    weights = model.weights().rename(columns={"lower": "2.5%", "upper": "97.5%"})
    weights = weights.rename(index=transforms, level=weights.index.nlevels - 1)
    weights = weights.drop(columns="standardised") if spec.shape == "curved" else weights
    title = f"{weights_title(model)}, with 95% intervals:"
    return "\n".join([*lines, "", title, weights.to_string(float_format="{:.4g}".format, col_space=10)])
