"""Detection error trade-off curves, in per cent on a probit scale."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator
from matplotlib.typing import LineStyleType
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from bayesfuse.arrays import Floats
from bayesfuse.metrics import Tally
from bayesfuse.metrics.curves import Curve, det_curve
from bayesfuse.plots.infinities import count_infinite
from bayesfuse.plots.style import PALETTE, SMALL_TYPE, Drawing, axes_for, plain

DASHES: tuple[LineStyleType, ...] = ("--", ":", "-.")
# Per cent, the roundest first: a tick is kept if there is room for it.
TICKS = (1, 10, 50, 0.1, 0.01, 1e-3, 1e-4, 1e-5, 1e-6, 90, 99, 20, 5, 2, 0.5, 0.2, 0.05, 0.02, 30, 70, 80, 95)
HIGHEST = 99
CURVE = "det-curve"
POINT = "det-point"


def det(
    labels: ArrayLike,
    scores: ArrayLike | Mapping[str, ArrayLike],
    *,
    name: str = "Scores",
    positive: object = None,
    ax: Axes | None = None,
) -> Drawing:
    """The detection error trade-off curve (Martin et al. 1997) of each system.

    A rate of 0, which a probit scale lacks, lies on the tick marked 0.

    Parameters
    ----------
    labels : (n,) array-like
    scores : (n,) array-like, or a mapping or DataFrame of them
        Higher scores favour H1.
    name : str
        What the legend calls a lone system.
    positive : optional
        The label that means H1, if the pair is not a known one.
    ax : Axes, optional
        By default, those of a new figure.

    Examples
    --------
    >>> det([1, 1, 0, 0], {"face": [1, 3, 0, 2], "voice": [2, 4, 3, 1]})
    Drawing(lines=['face', 'voice'])
    """
    systems = dict(scores.items()) if isinstance(scores, Mapping | pd.DataFrame) else {name: scores}
    tallies = {str(key): Tally.of(labels, values, positive=positive) for key, values in systems.items()}
    ax = axes_for(ax, (5.6, 5.2))
    lines = {}
    for system, tally in tallies.items():
        turn, colour = divmod(sum(line.get_gid() == CURVE for line in ax.lines), len(PALETTE))
        style = ("-", *DASHES)[turn % (len(DASHES) + 1)]
        lines[system] = draw_curve(ax, det_curve(tally), system, tally.eer(), PALETTE[colour], style)
        count_infinite(ax, tally, system)
    fit_axes(ax)
    ax.legend(title="Convex-hull EER", fontsize=SMALL_TYPE, title_fontsize=SMALL_TYPE, loc="best")
    return Drawing(ax, lines)


def draw_curve(ax: Axes, curve: Curve, name: str, eer: float, colour: str, style: LineStyleType) -> Line2D:
    label = f"{plain(name)}: {100 * eer:#.3g}%"
    return ax.plot(100 * curve.x, 100 * curve.y, color=colour, linestyle=style, label=label, gid=CURVE)[0]


def draw_point(ax: Axes, far: float, frr: float, colour: str) -> Line2D:
    """Mark an operating point with a plus sign."""
    return ax.plot(100 * far, 100 * frr, "+", color=colour, ms=11, mew=1.8, zorder=4, gid=POINT)[0]


def fit_axes(ax: Axes) -> None:
    """Scale the axes to every DET curve and operating point on them."""
    curves = [np.asarray(line.get_xydata()) for line in ax.lines if line.get_gid() == CURVE]
    points = [np.asarray(line.get_xydata()) for line in ax.lines if line.get_gid() == POINT]
    rates = np.concatenate(curves + points)
    # Show each curve while it has errors of both kinds, up to 50%; and always its EER and marked point.
    trading = rates[(rates > 0).all(axis=1)].clip(max=50)
    equal = [[np.interp(0, frr - far, frr)] * 2 for far, frr in (curve.T for curve in curves)]
    shown = np.vstack([trading, equal, *points])
    for k, (set_scale, axis) in enumerate([(ax.set_xscale, ax.xaxis), (ax.set_yscale, ax.yaxis)]):
        zero = min(rates[rates[:, k] > 0, k].min() / 2, 1.0)
        low, high = ndtri(np.array([zero, np.clip(shown[:, k].max(), 10 * zero, HIGHEST)]) / 100)
        margin = 0.04 * (high - low)
        # The axis starts below 0, so that its frame does not hide a curve that has no errors.
        scale = _ProbitScale(low, margin)
        set_scale("function", functions=(scale.forward, scale.inverse))
        ax.set(**{f"{'xy'[k]}lim": (-1, 100 * ndtr(high + margin))})
        ticks = _ticks(low, high + margin)
        axis.set_ticks(ticks, [_label(tick) for tick in ticks])
        axis.set_minor_locator(NullLocator())
    ax.set(xlabel="False acceptance rate (%)", ylabel="False rejection rate (%)")


class _ProbitScale:
    """Per cent to probits, continued downward so that 0 is at `low`, and −1 a margin below it."""

    def __init__(self, low: float, margin: float) -> None:
        self.low = low
        self.margin = margin

    def forward(self, percent: Floats) -> Floats:
        probits = ndtri(np.clip(percent / 100, ndtr(self.low), 1 - 1e-12))
        return np.asarray(probits + self.margin * np.minimum(percent, 0))

    def inverse(self, probits: Floats) -> Floats:
        return np.where(probits > self.low, 100 * ndtr(probits), (probits - self.low) / self.margin)


def _ticks(low: float, high: float) -> list[float]:
    """Round rates between two probits, far enough apart for their labels. The first is 0, at `low`."""
    character = (high - low) / 42
    taken = {0.0: low}
    for tick in TICKS:
        place = ndtri(tick / 100)
        if low < place < high and all(
            abs(place - there) >= character * (1.5 + len(_label(tick) + _label(other)) / 2)
            for other, there in taken.items()
        ):
            taken[tick] = place
    return sorted(taken)


def _label(tick: float) -> str:
    return np.format_float_positional(tick, trim="-")
