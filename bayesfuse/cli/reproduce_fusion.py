"""`bayesfuse reproduce fusion`: the fusion paper's figures and error rates, on any scores."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bayesfuse.cli.evaluate import CostOptions
from bayesfuse.cli.model_options import ModelOptions, PriorOptions
from bayesfuse.cli.options import TrainingOptions, option_groups
from bayesfuse.cli.terminal import say, show, tell
from bayesfuse.errors import InputError
from bayesfuse.text import all_true

if TYPE_CHECKING:
    from bayesfuse import Fusion
    from bayesfuse.reading.table import LabelledTable
    from bayesfuse.studies.fusion import FusionStudy

_COLUMNS = {
    "eer_convex_hull": ("EER hull", ".2%"),
    "eer_empirical": ("EER empir.", ".2%"),
    "cllr": ("Cllr", ".4f"),
    "far_at_half": ("FAR at +", ".2%"),
    "frr_at_half": ("FRR at +", ".2%"),
    "act_dcf": ("DCF", ".3f"),
}


@option_groups
def fusion(
    *,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.", metavar="DIR")],
    train: Annotated[
        list[Path] | None,
        typer.Option(help="The training table. Repeat for one file a system.", metavar="FILE"),
    ] = None,
    test: Annotated[
        list[Path] | None, typer.Option(help="The test table. Repeat for one file a system.", metavar="FILE")
    ] = None,
    test_key: Annotated[
        Path | None, typer.Option(help="The test trials' key, if not that of --key.", metavar="FILE")
    ] = None,
    k: Annotated[
        int | None,
        typer.Option("--k", "-k", help="Systems in Figures 2 and 3: 3, or 2 if there are only three."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Of the simulated scores.", min=0)] = 0,
    decisions: CostOptions,
    reading: TrainingOptions,
    priors: PriorOptions,
) -> None:
    """The fusion paper's Figures 1 to 3 and an EER table. With no files, on simulated scores."""
    from bayesfuse import Fusion, fusion_study, simulated_fusion_scores, write_table
    from bayesfuse.cli import inputs
    from bayesfuse.cli.models import fusion_options
    from bayesfuse.plots.fusion import FIGURE_SIZE, fusion_det
    from bayesfuse.plots.style import new_figure, save_figure
    from bayesfuse.writing.atomic import check_output

    costs = decisions.costs()
    choices = ModelOptions(**vars(priors), shape="linear", missingness="random")
    if reading.h1 or reading.h2:
        raise InputError("This study takes tables: give --train and --test, not --h1 and --h2.")
    if bool(train) != bool(test) or (not train and (test_key or reading != TrainingOptions())):
        raise InputError("Give both --train and --test; or, for simulated scores, no option on files at all.")
    sources = inputs.input_files([*(train or ()), *(test or ()), *filter(None, [test_key])], reading)
    for name in ("eer.csv", "ranking.csv"):
        check_output(output / name, sources)
    if train and test:
        training = inputs.labelled_table(train, reading)
        fitted = Fusion(**fusion_options(choices, training.systems, reading)).fit(training)
        table = _test_table(test, replace(reading, key=test_key or reading.key), fitted)
        scores = table.scores
        labels = table.is_h1
    else:
        simulated, scores = simulated_fusion_scores(seed)
        is_h1 = simulated.pop("label")
        labels = scores.pop("label").to_numpy() == 1
        fitted = Fusion(**fusion_options(choices, list(simulated.columns), reading)).fit(simulated, is_h1)
    tell(*fitted.model_.notes())
    study = fusion_study(fitted, scores, labels, k=k, costs=costs, positive=True, simulated=not train)
    for number in (1, 2, 3):
        drawing = fusion_det(study, number, ax=new_figure(FIGURE_SIZE).add_subplot())
        save_figure(drawing.figure, output / f"figure{number}")
    write_table(study.table(), output / "eer.csv", sources)
    write_table(study.ranking_table(), output / "ranking.csv", sources)
    show(_text(study))
    say(f"Saved Figures 1 to 3 as PNG and PDF, eer.csv and ranking.csv in {output}.")


def _test_table(paths: list[Path], reading: TrainingOptions, fitted: "Fusion") -> "LabelledTable":
    """Read as the training table was, and checked for failure codes as any cases are."""
    from bayesfuse.cli import inputs
    from bayesfuse.validation.overlap import check_overlap

    model = fitted.model_
    table = inputs.labelled_table(
        paths, replace(reading, sources=None, independent=True), systems=model.systems, test=True
    )
    model.value(table.cases)
    try:
        check_overlap(model.trials, table.trials)
    except InputError as overlap:
        tell(f"The error rates will be too good. {overlap}")
    return table


def _text(study: "FusionStudy") -> str:
    table = study.table()
    shown = table[["systems", "method"]].assign(
        **{title: table[name].map(f"{{:{form}}}".format, "ignore") for name, (title, form) in _COLUMNS.items()}
    )
    ranked = ", ".join(f"{name} {weight:.2f}" for name, weight in study.ranking.items())
    lines = [
        *all_true({"Simulated scores, not the paper's NIST'99 data.": study.simulated}),
        *study.notes,
        "",
        shown.to_string(index=False, na_rep="–"),
        "",
        *(f"{row.systems}, {row.method}: {row.note}." for row in table[table["note"] != ""].itertuples()),
        f"+ is a posterior of 0.5 at the training odds. DCF is normalised, at {study.costs}.",
        *(f"The {each.title}, on training data: {', '.join(each.systems)}." for each in study.selections[1:]),
        f"Standardised weights ({study.ranking.name}): {ranked}.",
    ]
    return "\n".join(lines)
