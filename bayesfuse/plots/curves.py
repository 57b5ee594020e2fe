"""What each system's score adds to the log ratio, with its posterior band."""

from collections.abc import Iterable
from itertools import cycle, product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError
from bayesfuse.logs import LN10
from bayesfuse.model import Model
from bayesfuse.model.parts import Part
from bayesfuse.model.submodel import Submodel
from bayesfuse.plots.style import GREY, PALETTE, SMALL_TYPE, Drawing, axes_for, footnote, plain, score_label
from bayesfuse.spec.observations import Grid
from bayesfuse.text import all_true
from bayesfuse.trials.record import rows_of

if TYPE_CHECKING:
    from bayesfuse.estimator import Fusion

_POINTS = 60
_STYLES = [(colour, dashes) for dashes in ("-", "--") for colour in PALETTE]
_PANEL = (3.5, 2.9)  # inches
_MOST_COLUMNS = 3
_HEADROOM = 2.0  # in log10
_TICK_ROOM = 0.16  # a share of the axis
_LONG_TAILS = 40  # a range this many times the narrower class's width would squeeze a linear axis


def system_curves(fitted: "Fusion | Model", *, prob: float = 0.9, figure: Figure | None = None) -> Figure:
    """A `system_curve` for every system, by each condition and quality measure, and against each kind of H2.

    Parameters
    ----------
    fitted : Fusion
        Of any shape. It need not hold its training trials.
    prob : float
        The posterior probability in each band.
    figure : Figure
        An empty one to draw in, which is resized to fit.

    Examples
    --------
    >>> from bayesfuse import Fusion
    >>> fusion = Fusion(shape="linear").fit([1.0, 2.0, 4.0, -1.0, 0.0, 1.5], [1, 1, 1, 0, 0, 0])
    >>> len(system_curves(fusion).axes)
    1
    """
    model = model_of(fitted)
    context = model.spec.context
    kinds: list[str | None] = list(model.training.kinds) if context else []
    panels = list(product(kinds or [None], context or [None], model.systems))
    if figure is None:
        import matplotlib.pyplot as plt

        figure = plt.figure(layout="constrained")
    columns = 2 if 4 in (len(panels), len(model.systems)) or len(model.systems) == 2 else _MOST_COLUMNS
    columns = min(columns, len(panels))
    medians: list[Line2D] = []
    rows = -(-len(panels) // columns)
    figure.set_size_inches(max(columns, 1.6) * _PANEL[0], max(rows, 1.4) * _PANEL[1])
    for place, (kind, by, system) in enumerate(panels):
        ax = figure.add_subplot(rows, columns, place + 1, sharey=figure.axes[0] if place else None)
        medians += _draw(model, system, by, kind, prob, axes_for(ax)).lines.values()
        ax.set_ylabel("" if place % columns else ax.get_ylabel())
    keep_near(figure.axes[0], medians)
    figure.supxlabel(_caption(model, prob), fontsize=SMALL_TYPE, wrap=True)
    return figure


def system_curve(
    fitted: "Fusion | Model",
    system: str | None = None,
    *,
    by: str | None = None,
    kind: str | None = None,
    prob: float = 0.9,
    ax: Axes | None = None,
) -> Drawing:
    """The posterior median and band of the log10 likelihood ratio along one system's score, before any bound.

    The other systems stay at their middle scores, and the other circumstances at their commonest.

    Parameters
    ----------
    fitted : Fusion
    system : str
        By default the first.
    by : str
        A condition, with a curve for each category, or a quality measure, with one at each of its quartiles and
        ends. By default the model's first.
    kind : str
        One kind of H2, by default each.
    prob : float
        The posterior probability in the band.

    Examples
    --------
    >>> from bayesfuse import Fusion
    >>> fusion = Fusion(shape="linear").fit([1.0, 2.0, 4.0, -1.0, 0.0, 1.5], [1, 1, 1, 0, 0, 0])
    >>> system_curve(fusion)
    Drawing(lines=['score1'])
    """
    model = model_of(fitted)
    choices = ("system", system, model.systems), ("by", by, model.spec.context), ("kind", kind, model.training.kinds)
    for name, given, known in choices:
        if given is not None and given not in known:
            raise InputError(f"The model has no {given!r} to give as {name}=; it has {list(known) or 'none'}.")
    by = by or next(iter(model.spec.context), None)
    drawing = _draw(model, system or model.systems[0], by, kind, prob, axes_for(ax))
    keep_near(drawing.ax, drawing.lines.values())
    footnote(drawing.ax, _caption(model, prob).replace(". ", ".\n").splitlines())
    return drawing


def model_of(fitted: "Fusion | Model") -> Model:
    return fitted if isinstance(fitted, Model) else fitted.directed_model()


def keep_near(ax: Axes, lines: Iterable[Line2D]) -> None:
    """Cut off whatever lies far above or below these lines, and would flatten them."""
    heights = np.concatenate([[0], *(line.get_ydata() for line in lines)])
    low, high = ax.get_ylim()
    ax.set_ylim(max(low, heights.min() - _HEADROOM), min(high, heights.max() + _HEADROOM))


def _draw(model: Model, system: str, by: str | None, kind: str | None, prob: float, ax: Axes) -> Drawing:
    if not 0 < prob < 1:
        raise InputError(f"prob must lie between 0 and 1, not {prob}.")
    submodels = [each for each in model.submodels() if kind in (None, each.key.kind) and system in each.form.systems]
    curves = [(each, *setting) for each in submodels for setting in _circumstances(model, each, by).items()]
    lines = {}
    for (submodel, label, circumstance), (colour, dashes) in zip(curves, cycle(_STYLES), strict=False):
        form = submodel.form
        column = submodel.form.systems.index(system)
        grid = _grid(submodel, column, ax)
        context = rows_of(circumstance, np.zeros(len(grid), int))
        held = model.held(np.tile(grid[:, None], len(model.systems)), context)
        scores = np.tile([spline.middle_score for spline in form.splines], (len(grid), 1))
        scores[:, column] = held[:, model.systems.index(system)]
        part = Part(submodel, 1.0, form.systems, scores, context)
        low, median, high = part.ratio_quantiles([(1 - prob) / 2, 0.5, (1 + prob) / 2]).T / LN10
        name = (
            ", ".join(filter(None, [label, submodel.key.kind if kind is None and model.training.kinds else None]))
            or system
        )
        ax.fill_between(grid, low, high, color=colour, alpha=0.25 / len(curves) ** 0.5, linewidth=0)
        (lines[name],) = ax.plot(grid, median, dashes, color=colour, label=plain(name))
    if not curves:
        ax.text(0.5, 0.6, "Constant in training", ha="center", transform=ax.transAxes)
    elif by or model.training.kinds:
        title = plain(by or "Against")
        ax.legend(title=title, fontsize=SMALL_TYPE - 1, title_fontsize=SMALL_TYPE, ncols=-(-len(curves) // 6))
    if kind is not None:
        ax.set_title(f"Against {plain(kind)}", fontsize=SMALL_TYPE + 1)
    transform = model.spec.transforms.get(system, model.spec.shape.scale_name)
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=1)
    ax.set_xlabel(f"{transform} of {plain(system)}" if transform else score_label(system))
    ax.set_ylabel("log₁₀ likelihood ratio")
    return Drawing(ax, lines)


def _grid(submodel: Submodel, column: int, ax: Axes) -> Floats:
    """Scores over the training range. Long tails get a logarithmic axis."""
    spline = submodel.form.splines[column]
    low, high = submodel.span[:, column]
    knots = np.array([low, high])
    if not spline.is_straight:
        grid = Grid.of(spline, steps=1)
        knots = grid.scores(grid.numbers.astype(float))
    inner = spline.widths.min()
    if len(knots) > 2 and high - low > _LONG_TAILS * inner and ax.get_xscale() == "linear":
        if low > 0:
            ax.set_xscale("log")
        else:
            ax.set_xscale("asinh", linear_width=inner / 5)
            ax.set_xticks(_spaced_ticks(ax, low, high))
    axis = ax.xaxis.get_transform()
    first, last = axis.transform(np.array([low, high]))
    even = axis.inverted().transform(np.linspace(first, last, _POINTS))
    return np.union1d(even, knots).clip(low, high)


def _spaced_ticks(ax: Axes, low: float, high: float) -> list[float]:
    """Those of an asinh axis that leave room for their labels. Matplotlib's own crowd around 0."""
    ticks = np.array([tick for tick in ax.xaxis.get_major_locator().tick_values(low, high) if low <= tick <= high])
    transform = ax.xaxis.get_transform().transform
    room = _TICK_ROOM * np.ptp(transform(np.array([low, high])))
    kept: list[float] = []
    for tick in sorted(ticks, key=abs):
        if np.all(np.abs(transform(np.array(kept)) - transform(np.array([tick]))) > room):
            kept.append(tick)
    return sorted(kept)


def _circumstances(model: Model, submodel: Submodel, by: str | None) -> dict[str, pd.DataFrame | None]:
    """For each curve's label, one row of conditions and quality."""
    if by is None:
        return {"": None}
    spec = model.spec
    strata = submodel.form.strata
    known = model.training.categories
    cells = strata.combinations[np.argsort(-submodel.form.counts.min(axis=1), stable=True)]
    usual = {name: float(np.median(anchors)) for name, anchors in zip(spec.quality, strata.anchors, strict=True)}

    def row(codes: Floats, measures: dict[str, float]) -> pd.DataFrame:
        coded = zip(spec.conditions, codes, strict=True)
        return pd.DataFrame({name: pd.Categorical.from_codes([c], pd.Index(known[name])) for name, c in coded}).assign(
            **{name: [value] for name, value in measures.items()}
        )

    if by in spec.quality:
        return {f"{at:.4g}": row(cells[0], usual | {by: at}) for at in strata.anchors[spec.quality.index(by)]}
    codes, largest = np.unique(cells[:, spec.conditions.index(by)], return_index=True)
    return {known[by][code]: row(cells[cell], usual) for code, cell in zip(codes, largest, strict=True)}


def _caption(model: Model, prob: float) -> str:
    sentences = {
        f"Posterior median and {prob:.0%} band, before any bound.": True,
        "Other systems are at their middle scores.": len(model.systems) > 1,
        "Other circumstances are at their commonest.": len(model.spec.context) > 1,
    }
    return " ".join(all_true(sentences))
