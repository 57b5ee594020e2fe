"""The Bayes factor paper's Figure 1, and its two kinds of panel."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from bayesfuse.errors import InputError
from bayesfuse.plots.style import BLACK, BLUE, GREY, SMALL_TYPE, Drawing, axes_for, new_figure
from bayesfuse.studies.bayes_factors.bands import quartile_bands
from bayesfuse.studies.bayes_factors.results import case_name, setting_in_words
from bayesfuse.text import only_if

# The paper's outliers are red. They are the only dots, so the colour carries nothing alone.
_OUTLIER = "#D62728"
_SHADE = "0.82"
_BOXES = {
    "exact": {"bf_true": r"BF$_\mathrm{TRUE}$", "bf_exact": "Exact BF", "lr_plugin": "Plug-in LR"},
    "pymc": {"bf_true": r"BF$_\mathrm{TRUE}$", "bf1": "BF$_1$", "bf2": "BF$_2$", "lr_plugin": "Plug-in LR"},
}


def convergence(results: xr.Dataset, case: float, *, ax: Axes | None = None) -> Drawing:
    """Algorithm 1 at one case: the Bayes factor's quartiles, fences and outliers against n.

    Parameters
    ----------
    results : Dataset
        From `run_study`.
    case : float
        One of the study's cases or, if they have several scores, its place from 0.
    ax : Axes, optional
        By default, those of a new figure.

    Examples
    --------
    >>> from bayesfuse.studies.bayes_factors import Study, run_study
    >>> study = Study(cases=(1.5,), sizes=(20,), replicates=2, counts=(20, 20), comparison_replicates=2)
    >>> convergence(run_study(study, jobs=1), 1.5)
    Drawing(lines=['true LR', 'median', 'lower fence', 'upper fence', 'outliers'])
    """
    ax = axes_for(ax)
    lines = {"true LR": _true_lr(results, case, ax)}
    bands = quartile_bands(results, case)
    lower, median, upper = bands.quartiles
    lone = "_" if len(bands.grid) == 1 else ""  # With one size there is no curve, only marks.
    ax.fill_between(bands.grid, lower, upper, color=_SHADE, label="Interquartile range")
    (lines["median"],) = ax.plot(bands.grid, median, color=BLACK, marker=lone, label="Median")
    fences = ax.plot(bands.grid, bands.fences.T, color=GREY, linewidth=0.9, marker=lone)
    lines["lower fence"], lines["upper fence"] = fences
    fences[0].set_label("Fences at 1.5 IQR")
    outliers = bands.sizes[bands.outlying], bands.values[bands.outlying]
    (lines["outliers"],) = ax.plot(*outliers, "o", color=_OUTLIER, markersize=3, label="Outliers")
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    if bands.grid[-1] >= 10 * bands.grid[0]:
        ax.xaxis.set_minor_formatter(NullFormatter())
    ax.set_xlabel("Trials in each class, $n = n_1 = n_2$")
    ax.set_ylabel(r"$\log_{10}$ " + ("BF$_1$" if results.sampler == "pymc" else "exact BF"))
    return Drawing(ax, lines)


def comparison(results: xr.Dataset, case: float, *, ax: Axes | None = None) -> Drawing:
    """Algorithm 2 at one case: a box for each value of evidence. Separated data have no plug-in LR.

    Parameters
    ----------
    results : Dataset
        From `run_study`.
    case : float
        One of the study's cases or, if they have several scores, its place from 0.
    ax : Axes, optional
        By default, those of a new figure.

    Examples
    --------
    >>> from bayesfuse.studies.bayes_factors import Study, run_study
    >>> study = Study(cases=(1.5,), sizes=(20,), replicates=2, counts=(20, 20), comparison_replicates=2)
    >>> comparison(run_study(study, jobs=1), 1.5)
    Drawing(lines=['true LR', 'bf_true', 'bf_exact', 'lr_plugin'])
    """
    ax = axes_for(ax)
    lines = {"true LR": _true_lr(results, case, ax)}
    columns, labels = [], []
    shown = dict(_BOXES[results.sampler])
    if results["comparison_log10_bf_true"].isnull().all():  # The scores are not Normal.
        del shown["bf_true"]
    for key, label in shown.items():
        values = results[f"comparison_log10_{key}"].sel(case=case).values
        found = values[~np.isnan(values)]
        columns.append(found)
        labels.append(label if len(found) == len(values) else f"{label}\n({len(found)} of {len(values)})")
    boxes = ax.boxplot(
        columns,
        tick_labels=labels,
        widths=0.55,
        patch_artist=True,
        boxprops={"facecolor": _SHADE, "edgecolor": GREY},
        medianprops={"color": BLACK, "linewidth": 1.5},
        whiskerprops={"color": GREY},
        capprops={"color": GREY},
        flierprops={"markerfacecolor": _OUTLIER, "markeredgecolor": _OUTLIER, "markersize": 3},
    )
    ax.grid(visible=False, axis="x")
    ax.set_xlabel(f"Value of evidence at $n_1$ = {results.n1:,}, $n_2$ = {results.n2:,}")
    ax.set_ylabel(r"$\log_{10}$ value")
    return Drawing(ax, lines | dict(zip(shown, boxes["medians"], strict=True)))


def bayes_factor_figure(results: xr.Dataset, *, figure: Figure | None = None) -> Figure:
    """A row for each case: convergence on the left, comparison on the right.

    Parameters
    ----------
    results : Dataset
        From `run_study`.
    figure : Figure, optional
        An empty one to draw in, which is resized to fit.

    Examples
    --------
    >>> from bayesfuse.studies.bayes_factors import Study, run_study
    >>> study = Study(cases=(1.5,), sizes=(20,), replicates=2, counts=(20, 20), comparison_replicates=2)
    >>> len(bayes_factor_figure(run_study(study, jobs=1)).axes)
    2
    """
    cases = results["case"].values.tolist()
    figure = new_figure() if figure is None else figure
    figure.set_size_inches(8.5, 1.45 + 2.05 * len(cases))
    figure.set_layout_engine("constrained")
    rows = figure.subplots(len(cases), 2, squeeze=False)
    for case, (left, right) in zip(cases, rows, strict=True):
        convergence(results, case, ax=left)
        comparison(results, case, ax=right)
    for ax in rows[:-1].flat:
        ax.set_xlabel("")
    figure.align_ylabels()
    method = (
        f"from {results.draws:,} PyMC draws under each label"
        if results.sampler == "pymc"
        else "by the exact route: importance sampling, no Markov chains"
    )
    figure.suptitle(
        f"Bayes factors of simulated scores, {method}\n{setting_in_words(results)}\nPrior: {results.prior}",
        fontsize=10,
    )
    handles, labels = rows[0, 0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=5, frameon=False, fontsize=SMALL_TYPE)
    return figure


def _true_lr(results: xr.Dataset, case: float, ax: Axes) -> Line2D:
    """Title the panel, and draw its dashed line."""
    if np.ndim(case) or case not in results["case"].values:
        numbered = only_if("case_scores" in results, " Cases of several scores go by their place.")
        raise InputError(f"The study has no case {case}; its cases are {results['case'].values.tolist()}.{numbered}")
    ax.set_title(f"$x^* = {case_name(results, case)}$", fontsize=10)
    true = float(results["log10_lr_true"].sel(case=case))
    return ax.axhline(true, color=BLUE, linestyle="--", linewidth=1.4, zorder=3, label="True LR")
