"""Plots of the tables of `compare_routes` and `prior_scale_sweep`, and the demo's figure."""

import textwrap
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from bayesfuse.plots.style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PALETTE,
    RED,
    SMALL_TYPE,
    Drawing,
    axes_for,
    footnote,
    new_figure,
    plain,
)

_ESTIMATES = {"bf1": ("BF$_1$", "o", ORANGE), "bf2": ("BF$_2$", "s", GREEN)}
_VALUES = {
    "log10_bf": ("BF", "-", BLACK),
    "log10_bf_true": (r"BF$_\mathrm{TRUE}$", "-.", GREY),
    "log10_lr_plugin": ("Plug-in LR", ":", RED),
    "log10_lr_true": ("True LR", "--", BLUE),
}

_FOOTNOTE_WIDTH = 56  # characters. A wider one would squeeze the axes.


def route_values(table: pd.DataFrame, *, ax: Axes | None = None) -> Drawing:
    """Every value of evidence in a table of `compare_routes` for one system, against the case's score.

    Parameters
    ----------
    table : DataFrame
        From `compare_routes`.
    ax : Axes, optional
        By default, those of a new figure.

    Examples
    --------
    >>> from bayesfuse import Fusion, compare_routes
    >>> fusion = Fusion(shape="linear").fit([1.0, 2.0, 4.0, -1.0, 0.0, 1.5], [1, 1, 1, 0, 0, 0])
    >>> table = compare_routes(fusion, [2.0], draws=400, tune=100)
    >>> route_values(table)
    Drawing(lines=['log10_bf', 'log10_lr_plugin', 'bf1', 'bf2'])
    """
    ax = axes_for(ax)
    lines = {}
    table = table.sort_index()
    for column, (label, style, colour) in _VALUES.items():
        if column in table and table[column].notna().any():
            (lines[column],) = ax.plot(table.index, table[column], style, color=colour, label=label)
    for size, (name, (label, marker, colour)) in zip((10, 4), _ESTIMATES.items(), strict=True):
        values = table[f"log10_{name}"]
        (lines[name],) = ax.plot(table.index, values, marker, color=colour, markersize=size, label=label)
    ax.set_xlabel(f"Case, {plain(table.index.name)}")
    ax.set_ylabel(rf"$\log_{{10}}$ value ({table['case_odds'].iloc[0]} case odds)")
    ax.legend(fontsize=SMALL_TYPE)
    return Drawing(ax, lines)


def route_agreement(table: pd.DataFrame, *, ax: Axes | None = None) -> Drawing:
    """BF1 and BF2 less `log10_bf`, with two standard errors. A cross marks a flagged estimate.

    Parameters
    ----------
    table : DataFrame
        From `compare_routes`.
    ax : Axes, optional
        By default, those of a new figure.

    Examples
    --------
    >>> from bayesfuse import Fusion, compare_routes
    >>> fusion = Fusion(shape="linear").fit([1.0, 2.0, 4.0, -1.0, 0.0, 1.5], [1, 1, 1, 0, 0, 0])
    >>> table = compare_routes(fusion, [2.0], draws=400, tune=100)
    >>> list(route_agreement(table).lines)[:3]
    ['exact', 'bf1', 'bf2']
    """
    ax = axes_for(ax)
    places = np.arange(len(table))
    lines = {"exact": ax.axhline(0, color=BLACK, linewidth=1, label="BF, within its error")}
    ax.bar(places, 2 * table["log10_bf_error"], 0.5, -table["log10_bf_error"], color="0.85", zorder=1)
    ax.use_sticky_edges = False
    flagged: list[tuple[float, float]] = []
    for shift, (name, (label, marker, colour)) in zip((-0.12, 0.12), _ESTIMATES.items(), strict=True):
        gaps = table[f"log10_{name}"] - table["log10_bf"]
        errors = 2 * table[f"log10_{name}_error"]
        bars = ax.errorbar(places + shift, gaps, errors, fmt=marker, color=colour, capsize=3, label=f"{label} ± 2 SE")
        lines[name] = bars.lines[0]
        rows = ~table[f"{name}_reliable"].to_numpy(dtype=bool)
        flagged += zip(places[rows] + shift, gaps[rows], strict=True)
    if flagged:
        (lines["flagged"],) = ax.plot(
            *np.transpose(flagged), "x", color=BLACK, markersize=11, zorder=3, label="Not reliable"
        )
    ax.set_xticks(places, [_name(case) for case in table.index])
    ax.set_xlabel(f"Case, {plain(table.index.name)}" if table.index.name != "case" else "Case")
    ax.set_ylabel(r"$\log_{10}$ estimate − $\log_{10}$ BF")
    ax.legend(fontsize=SMALL_TYPE)
    return Drawing(ax, lines)


def prior_scale(table: pd.DataFrame, *, ax: Axes | None = None) -> Drawing:
    """A curve for each case in a table of `prior_scale_sweep`.

    Parameters
    ----------
    table : DataFrame
        From `prior_scale_sweep`.
    ax : Axes, optional
        By default, those of a new figure.

    Examples
    --------
    >>> from bayesfuse import Fusion, prior_scale_sweep
    >>> fusion = Fusion(shape="linear").fit([1.0, 2.0, 4.0, -1.0, 0.0, 1.5], [1, 1, 1, 0, 0, 0])
    >>> prior_scale(prior_scale_sweep(fusion, [0.0, 3.0], factors=[0.5, 1]))
    Drawing(lines=['0.0', '3.0'])
    """
    ax = axes_for(ax)
    factors = table.columns.to_numpy(dtype=float)
    lines: dict[str, Line2D] = {}
    for (case, values), colour, marker in zip(table.iterrows(), cycle(PALETTE), cycle("osD^vP*"), strict=False):
        label = f"{plain(table.index.name)} {_name(case)}"
        (lines[str(case)],) = ax.plot(factors, values, marker=marker, markersize=4, color=colour, label=label)
    ax.axvline(1, color=GREY, linewidth=0.8, zorder=1)
    ax.set_xscale("log")
    ax.set_xticks(factors, [f"{factor:g}" if factor >= 1 else f"1/{1 / factor:.3g}" for factor in factors])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.set_xlabel("Multiple of the prior's scale")
    ax.set_ylabel(rf"$\log_{{10}}$ BF ({table.attrs['case_odds']} case odds)")
    footnote(ax, textwrap.wrap(f"At 1: {table.attrs['prior']}", _FOOTNOTE_WIDTH))
    ax.legend(fontsize=SMALL_TYPE, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return Drawing(ax, lines)


def demo_figure(table: pd.DataFrame) -> Figure:
    figure = new_figure((9.5, 4.8))
    left, right = figure.subplots(1, 2)
    route_values(table, ax=left).ax.set_title("Values of evidence")
    route_agreement(table, ax=right).ax.set_title("Draws against the exact route")
    figure.supxlabel(table.attrs["setting"], fontsize=SMALL_TYPE)
    return figure


def _name(case: object) -> str:
    return f"{case:g}".replace("-", "−") if isinstance(case, float) else plain(case)
