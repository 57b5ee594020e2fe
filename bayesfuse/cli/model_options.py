"""The options that choose a model."""

from dataclasses import dataclass
from typing import Annotated, Literal

import typer

from bayesfuse.cli.options import in_panel

_MODEL = "Model"

KindShares = Annotated[
    list[str] | None,
    in_panel(_MODEL, "KIND=SHARE", "A kind's share of H2, if not that of the training set. Repeat for several."),
]


@dataclass(frozen=True)
class PriorOptions:
    """The settings that the paper's model has too."""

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


@dataclass(frozen=True)
class ModelOptions(PriorOptions):
    """The settings of a model."""

    shape: Annotated[
        Literal["curved", "linear", "identity"],
        typer.Option(
            help="A learnt curve for each system, the paper's line, or one system's own likelihood ratios, unchanged.",
            rich_help_panel=_MODEL,
        ),
    ] = "curved"
    log_base: Annotated[
        Literal["e", "10", "2", "ratio"] | None,
        typer.Option(help="For identity: the base of the ratios' logs, or ratio for no logs.", rich_help_panel=_MODEL),
    ] = None
    kind_share: KindShares = None
    missingness: Annotated[
        Literal["random", "evidence"] | None,
        typer.Option(help="Whether a score's absence says something of the label.", rich_help_panel=_MODEL),
    ] = None
