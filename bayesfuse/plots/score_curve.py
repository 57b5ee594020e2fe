"""Score against Bayes factor, with the plug-in LR beside it."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.errors import InputError
from bayesfuse.logs import LN10
from bayesfuse.model import Model
from bayesfuse.model.parts import Part
from bayesfuse.model.valuation import Group
from bayesfuse.plots.curves import keep_near, model_of
from bayesfuse.plots.style import (
    BLACK,
    GREY,
    H1_COLOUR,
    H2_COLOUR,
    ORANGE,
    SMALL_TYPE,
    Drawing,
    axes_for,
    footnote,
    score_label,
)
from bayesfuse.trials.record import Cases, some_of_each_class

if TYPE_CHECKING:
    from bayesfuse.estimator import Fusion

POINTS = 80
RUG_MARKS = 300


def score_to_bf(fitted: "Fusion | Model", system: str | None = None, *, ax: Axes | None = None) -> Drawing:
    """The log10 Bayes factor and plug-in LR over the training range, with the training scores as ticks.

    A model of several systems is drawn at training trials, against the posterior median of their ratio. Name a
    `system` to see how a case with only that system's score is valued. With conditions or quality, each point is
    a training trial in its own circumstances; `system_curves` draws those apart.

    Parameters
    ----------
    fitted : Fusion
        It must hold its training trials.
    system : str, optional
    ax : Axes, optional
        By default, those of a new figure.

    Examples
    --------
    >>> from bayesfuse import Fusion
    >>> fusion = Fusion(shape="linear").fit([1.0, 2.0, 4.0, -1.0, 0.0, 1.5], [1, 1, 1, 0, 0, 0])
    >>> score_to_bf(fusion)
    Drawing(lines=['bf', 'plugin', 'H1', 'H2'])
    """
    model = model_of(fitted)
    if system is None and len(model.systems) == 1:
        system = model.systems[0]
    usable, is_h1 = _training_cases(model)
    training, x, cases = _fused(model, usable) if system is None else _single(model, usable, system)
    evidence = model.value(cases, explain=True).table()
    ax = axes_for(ax)
    joined = system is not None and not model.spec.context
    bf = ax.plot(x, evidence["log10_bf"], "-" if joined else "o", color=BLACK, ms=3, label="Bayes factor")
    lines = {"bf": bf[0]}
    if evidence["log10_lr_plugin"].notna().any():
        plugin = evidence["log10_lr_plugin"]
        lines["plugin"] = ax.plot(x, plugin, "--" if joined else "x", color=ORANGE, ms=4, label="Plug-in LR")[0]
    elif model.spec.shape.learns:
        footnote(ax, ["There is no plug-in LR: the training classes are separated."])
    for name, rows, height, colour in (("H1", is_h1, 0.975, H1_COLOUR), ("H2", ~is_h1, 0.025, H2_COLOUR)):
        scores = training[rows & ~np.isnan(training)]
        # One mark stands for all the scores that would be drawn on top of it.
        cells = np.digitize(scores, np.linspace(x[0], x[-1], RUG_MARKS))
        marks = scores[np.unique(cells, return_index=True)[1]]
        lines[name] = ax.plot(
            marks,
            np.full(len(marks), height),
            "|",
            color=colour,
            transform=ax.get_xaxis_transform(),
            label=f"{name} training scores",
        )[0]
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=1)
    ax.margins(y=0.1)
    keep_near(ax, bf)
    ax.set_xlabel("Posterior median of the fused log₁₀ LR" if system is None else score_label(system))
    ax.set_ylabel(f"log₁₀ value ({model.spec.case_odds} case odds)")
    ax.legend(fontsize=SMALL_TYPE, loc="best", borderaxespad=1.8)
    return Drawing(ax, lines)


def _training_cases(model: Model) -> tuple[Cases, Bools]:
    """The training trials, with NaN for each score that is infinite or would be no evidence in a case."""
    trials = model.trials
    unusable = model.screen(trials.cases).far | np.isinf(trials.scores)
    return Cases(np.where(unusable, np.nan, trials.scores), trials.context), trials.is_h1


def _single(model: Model, training: Cases, system: str) -> tuple[Floats, Floats, Cases]:
    """The training scores, some scores over their range, and those as cases that lack the other systems."""
    if system not in model.systems:
        raise InputError(f"The model has no system {system!r}; its systems are {list(model.systems)}.")
    column = model.systems.index(system)
    scores = training.scores[:, column]
    context = None
    if training.context is None:
        # Quantiles fill in where the curve bends within a narrow range of scores.
        even = np.linspace(np.nanmin(scores), np.nanmax(scores), POINTS)
        grid = np.union1d(even, np.nanquantile(scores, np.linspace(0, 1, POINTS // 2)))
    else:
        rows = _spread(scores, 3 * POINTS)
        grid = scores[rows]
        context = training.context.iloc[rows]
    cases = np.full((len(grid), len(model.systems)), np.nan)
    cases[:, column] = grid
    return scores, grid, Cases(cases, context)


def _fused(model: Model, training: Cases) -> tuple[Floats, Floats, Cases]:
    """Training trials' posterior median log10 ratios; and those of trials spread along them, with the trials."""
    complete = np.flatnonzero(~np.isnan(training.scores).any(axis=1))
    rows = complete[np.concatenate(some_of_each_class(model.trials.is_h1[complete], RUG_MARKS))]
    screened = model.screen(training.take(rows))
    shares = zip(model.submodels(), model.mixture.values(), strict=True)
    parts = [Part(submodel, share, model.systems, screened.scores, screened.context) for submodel, share in shares]
    medians = np.full(len(training), np.nan)
    medians[rows] = Group(rows, parts).mixed(lambda part: part.ratio_quantiles([0.5])[:, 0]) / LN10
    shown = _spread(medians, POINTS)
    return medians, medians[shown], training.take(shown)


def _spread(values: Floats, count: int) -> Ints:
    """Up to so many rows, in order, whose values lie about evenly over the range of all."""
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    return order[np.unique(np.searchsorted(values[order], np.linspace(values[order[0]], values[order[-1]], count)))]
