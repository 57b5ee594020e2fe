"""Held-out Cllr against training size, a panel for each set."""

from pathlib import Path

import pandas as pd
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from bayesfuse.plots import style
from benchmarks.quality.methods import OURS
from benchmarks.quality.sets import BALANCED, UNBALANCED

_COLOURS = style.BLACK, style.RED, style.BLUE, style.SKY, style.GREEN, style.ORANGE, style.PURPLE, style.GREY


def draw(cllr: pd.DataFrame, path: Path) -> None:
    """`cllr` has a row for each set and size, and a column for each method."""
    figure, sizes = style.new_figure((12, 15)), [*BALANCED, *UNBALANCED]
    for ax, (name, table) in zip(figure.subplots(7, 3).flat, cllr.groupby("data", sort=False), strict=True):
        for part in (BALANCED, UNBALANCED):
            means, places = table.droplevel("data").reindex(part), [sizes.index(size) for size in part]
            for method, colour, marker in zip(cllr.columns, _COLOURS, "osv^<>Dx", strict=True):
                ours, label = method in OURS, f"bayesfuse, {method}" if method in OURS else method
                weight = {"curved": 2.4, "linear": 1.5}.get(method, 0.8)
                options = {"lw": weight, "ms": 3 + weight, "zorder": 2 + weight, "alpha": 1 if ours else 0.85}
                ax.plot(places, means[method], marker=marker, color=colour, label=label, **options)
        style.axes_for(ax).set(yscale="log", xlim=(-0.4, len(sizes) - 0.6))
        ax.set_title(str(name), fontsize=10)
        ax.axvline(len(BALANCED) - 0.5, color="0.7", lw=0.8)
        ax.set_xticks(range(len(sizes)), [f"{n1}\n{n2}" for n1, n2 in sizes])
        low, high = ax.get_ylim()
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)) if high > 5 * low else MaxNLocator(4))
        ax.yaxis.set_major_formatter("{x:g}")
        ax.yaxis.set_minor_formatter(NullFormatter())
        ax.tick_params(labelsize=8)
    handles, labels = (found[: len(cllr.columns)] for found in ax.get_legend_handles_labels())
    figure.legend(handles, labels, loc="outside upper center", ncols=len(labels), frameon=False, fontsize=9)
    figure.supxlabel("training trials: H1 above, H2 below", fontsize=10)
    figure.supylabel("mean held-out Cllr (lower is better)", fontsize=10)
    figure.savefig(path, dpi=100)
