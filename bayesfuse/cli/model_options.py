"""The options that choose a model."""

from dataclasses import dataclass
from typing import Annotated, Literal

import typer

from bayesfuse.cli.options import in_panel

_MODEL = "Model"


@dataclass(frozen=True)
class ModelOptions:
    """The settings of a model."""

    prior: Annotated[
        Literal["normal", "student-t"],
        typer.Option(help="The prior on the standardised coefficients.", rich_help_panel=_MODEL),
    ] = "normal"
    prior_scale: Annotated[float, typer.Option(help="Its scale: for normal, the sd.", rich_help_panel=_MODEL)] = 5.0
    prior_df: Annotated[
        float | None, in_panel(_MODEL, "NUMBER", "The degrees of freedom of student-t; 3 if not given.")
    ] = None
    case_odds: Annotated[
        Literal["even", "design"],
        typer.Option(help="The case's prior odds: 1, or the training ratio n1/n2.", rich_help_panel=_MODEL),
    ] = "even"
    transform: Annotated[
        list[str] | None,
        in_panel(_MODEL, "[SYSTEM=]NAME", "logit, log or asinh, for one system or for all. Repeat for several."),
    ] = None
