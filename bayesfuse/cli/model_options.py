"""The options that choose a model."""

from dataclasses import dataclass
from typing import Annotated, Literal

from bayesfuse.cli.options import Panel

_MODEL = Panel("Model")

KindShares = Annotated[
    list[str] | None, _MODEL("KIND=SHARE", "A kind's share of H2, if not that of the training set. Repeat for several.")
]


@dataclass(frozen=True)
class PriorOptions:
    """The settings that the paper's model has too."""

    prior: Annotated[
        Literal["normal", "student-t"] | None,
        _MODEL.with_default(
            "The prior on the standardised coefficients. By default normal; the curved shape learns its sds."
        ),
    ] = None
    prior_scale: Annotated[
        float | None, _MODEL("NUMBER", "The scale of a prior that is not learnt; 5 if not given.")
    ] = None
    prior_df: Annotated[float | None, _MODEL("NUMBER", "The degrees of freedom of student-t; 3 if not given.")] = None
    case_odds: Annotated[
        Literal["even", "design"], _MODEL.with_default("The case's prior odds: 1, or the training ratio n1/n2.")
    ] = "even"
    transform: Annotated[
        list[str] | None, _MODEL("[SYSTEM=]NAME", "logit, log or asinh, for one system or for all. Repeat for several.")
    ] = None


@dataclass(frozen=True)
class ModelOptions(PriorOptions):
    """The settings of a model."""

    shape: Annotated[
        Literal["curved", "linear", "identity"],
        _MODEL.with_default(
            "A learnt curve for each system, the paper's line, or one system's own likelihood ratios, unchanged."
        ),
    ] = "curved"
    log_base: Annotated[
        Literal["e", "10", "2", "ratio"] | None,
        _MODEL.with_default("For identity: the base of the ratios' logs, or ratio for no logs."),
    ] = None
    kind_share: KindShares = None
    missingness: Annotated[
        Literal["random", "evidence"] | None,
        _MODEL.with_default("Whether a score's absence says something of the label."),
    ] = None
