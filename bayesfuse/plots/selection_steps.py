"""The steps of a forward selection of systems."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayesfuse.plots.style import BLUE, GREY, SMALL_TYPE, Drawing, axes_for, plain


def selection_size(steps: int) -> tuple[float, float]:
    return 7.0, 1.5 + 0.27 * steps


def selection(table: pd.DataFrame, ax: Axes | None = None) -> Drawing:
    """Each step's gain in held-out Cllr, with its 95% interval, and beside it the Cllr that is reached.

    The first gains are far greater than the last, so the axis is logarithmic beyond 0.001 on either side of 0.

    Parameters
    ----------
    table : DataFrame
        From `select_systems`.
    ax : Axes, optional
    """
    ax = axes_for(ax, selection_size(len(table)))
    steps = np.arange(len(table))
    lines = {}
    ax.set_xscale("symlog", linthresh=0.001)
    for name, rows, colour, marker in (("Keep", table["keep"], BLUE, "o"), ("Not needed", ~table["keep"], GREY, "s")):
        if rows.any():
            ax.hlines(steps[rows], table["gain_lower"][rows], table["gain_upper"][rows], color=colour)
            [lines[name]] = ax.plot(table["gain"][rows], steps[rows], marker, color=colour, markersize=5, label=name)
    ax.axvline(0, color="black", linewidth=0.8)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set_yticks(steps, [plain(f"+ {name}" if step else name) for step, name in enumerate(table["system"])])
    ax.set(xlabel="Gain in held-out Cllr, with its 95% interval", ylim=(len(table) - 0.5, -0.5))
    reached = ax.secondary_yaxis("right")
    reached.set_yticks(steps, [f"{cllr:.4f}" for cllr in table["cllr"]])
    reached.set_ylabel("Cllr reached")
    ax.legend(fontsize=SMALL_TYPE, loc="best")
    return Drawing(ax, lines)
