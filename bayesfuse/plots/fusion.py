"""The fusion paper's Figures 1 to 3."""

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.typing import LineStyleType

from bayesfuse.errors import InputError
from bayesfuse.plots.det_curves import HIGHEST, draw_curve, draw_point, fit_axes
from bayesfuse.plots.style import BLACK, GREY, PALETTE, RED, SMALL_TYPE, Drawing, axes_for, footnote
from bayesfuse.studies.fusion import BF, ML, FusionStudy, Outcome
from bayesfuse.text import only_if

FIGURE_SIZE = (7.6, 5.2)
COLOURS = tuple(colour for colour in PALETTE if colour != RED)
DASHES = ((0, (5, 2)), (0, (2, 1.5)), (0, (6, 1.5, 1, 1.5)))


def fusion_det(study: FusionStudy, figure: int = 1, *, ax: Axes | None = None) -> Drawing:
    """Test DET curves of all systems (figure 1), the least correlated (2) or the best (3), and fused.

    Parameters
    ----------
    study : FusionStudy
        From `fusion_study`.
    figure : 1, 2 or 3
    ax : Axes, optional
        By default, those of a new figure.

    Examples
    --------
    >>> import bayesfuse as bf
    >>> train, test = (table[::200] for table in bf.simulated_fusion_scores())
    >>> systems = ["sim11", "sim12"]
    >>> fusion = bf.Fusion(shape="linear").fit(train[systems], train.label)
    >>> fusion_det(bf.fusion_study(fusion, test[systems], test.label))
    Drawing(lines=['sim11', 'sim12', 'Fusion, maximum likelihood', 'Fusion, Bayes factor'])
    """
    if figure not in (1, 2, 3):
        raise InputError(f"The fusion paper has figures 1, 2 and 3, not {figure}.")
    selection = study.selections[figure - 1]
    ax = axes_for(ax, FIGURE_SIZE)
    # A system keeps its look from figure to figure, unless there are too many to tell apart.
    looks = [(colour, dashes) for dashes in DASHES for colour in COLOURS]
    order = list(study.alone if len(study.alone) <= len(looks) else selection.systems)
    crowded = len(order) > len(looks)
    curves: list[tuple[str, Outcome, str, LineStyleType, float]] = [
        (name, study.alone[name], *((GREY, DASHES[0]) if crowded else looks[order.index(name)]), 1.1)
        for name in selection.systems
    ]
    # The two fusions often coincide, so the first is drawn wider, to show on both sides of the second.
    for method, colour, width in ((ML, BLACK, 3.2), (BF, RED, 1.5)):
        if outcome := selection.fusions[method]:
            curves.append((f"Fusion, {method}", outcome, colour, "solid", width))
        else:
            footnote(ax, [f"No fusion by {method} exists: the training classes are separated."])
    lines = {}
    unmarked = 0
    for name, outcome, colour, dashes, width in curves:
        lines[name] = draw_curve(ax, outcome.det, name, outcome.eer, colour, dashes)
        lines[name].set_linewidth(width)
        if outcome.at_half and 100 * max(outcome.at_half) > HIGHEST:
            unmarked += 1
        elif outcome.at_half:
            draw_point(ax, *outcome.at_half, colour).set_markeredgewidth(max(width, 1.5))
    footnote(ax, [f"The Bayes factor is at {study.case_odds} case odds."])
    if unmarked:
        footnote(ax, [f"No + on {unmarked} of the curves: an error rate there is above {HIGHEST}%."])
    fit_axes(ax)
    entries = list(lines.values())
    if crowded:
        entries[: len(order)] = [Line2D([], [], color=GREY, linestyle=DASHES[0], label="Single systems")]
    entries.append(Line2D([], [], color=BLACK, marker="+", ms=11, linestyle="", label="Posterior of 0.5"))
    ax.legend(
        handles=entries,
        title="Convex-hull EER",
        loc="upper left",
        bbox_to_anchor=(1, 1),
        alignment="left",
        frameon=False,
        handlelength=2.8,
        fontsize=SMALL_TYPE,
        title_fontsize=SMALL_TYPE,
    )
    ax.set_title(f"Test trials, {selection.title} systems{only_if(study.simulated, ' (simulated scores)')}")
    return Drawing(ax, lines)
