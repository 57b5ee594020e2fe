"""What the performance plots draw, read back from their lines."""

import io

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtri

import bayesfuse as bf
from bayesfuse import metrics, plots
from bayesfuse.plots.style import new_figure

LN10 = np.log(10)
PLOTS = [plots.det, plots.tippett, plots.ece, plots.pav, plots.bayes_error]


@pytest.fixture
def ax():
    return new_figure().add_subplot()


def gaussian(count):
    rng = np.random.default_rng(0)
    labels = rng.random(count) < 0.3
    return labels, rng.normal(4 * labels - 2, 2) * 1.3


def svg_text(drawing):
    buffer = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        drawing.figure.savefig(buffer, format="svg")
    return buffer.getvalue()


@pytest.mark.parametrize("plot", PLOTS)
def test_light_on_many_trials_and_leaves_settings_alone(plot):
    plt.get_backend()
    before = dict(mpl.rcParams)
    drawing = plot(*gaussian(400_000))
    plt.close(drawing.figure)
    assert dict(mpl.rcParams) == before
    assert 0 < sum(len(line.get_xdata()) for line in drawing.ax.lines) < 10_000
    assert drawing.ax.get_xlabel() and drawing.ax.get_ylabel()


@pytest.mark.parametrize("plot", PLOTS)
def test_infinite_values_are_counted(plot, ax):
    drawing = plot([1, 1, 1, 1, 0, 0, 0], [np.inf, np.inf, 1, -1, 0, -2, -np.inf], ax=ax)
    assert drawing.ax is ax
    assert "2 H1 at +∞, 1 H2 at −∞" in svg_text(drawing)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("plot", PLOTS)
@pytest.mark.parametrize("llr", [[0, 0], [np.inf, -np.inf], [-np.inf, np.inf], [-1e6, 1e6]])
def test_degenerate_values_give_finite_axes(plot, llr, ax):
    plot([1, 0], llr, ax=ax).figure.draw_without_rendering()
    assert np.isfinite([ax.get_xlim(), ax.get_ylim()]).all()


def test_det_is_in_per_cent_on_a_probit_scale(ax):
    far, frr = plots.det(*gaussian(200_000), ax=ax).lines["Scores"].get_data()
    middle = (far > 2) & (frr > 2)
    # Equal-variance Gaussians two standard deviations apart give a straight line.
    assert ndtri(far[middle] / 100) + ndtri(frr[middle] / 100) == pytest.approx(-2, abs=0.05)
    assert ax.xaxis.get_transform().transform([2.5, 50]) == pytest.approx([-1.96, 0], abs=1e-3)


def test_det_axes_follow_every_curve_on_them(ax):
    labels, scores = gaussian(5_000)
    plots.det(labels, scores + 9 * labels, name="strong", ax=ax)
    assert ax.get_ylim()[1] < 30
    plots.det(labels, scores - 5 * labels, name="weak", ax=ax)
    assert ax.get_ylim()[1] > 50
    assert len({line.get_color() for line in ax.lines}) == 2


def test_names_stay_text(ax):
    labels, scores = gaussian(50)
    names = [r"$\nosuch$", "_hidden", "$1 or $2"]
    text = svg_text(plots.det(labels, pd.DataFrame(dict.fromkeys(names, scores)), ax=ax))
    assert all(f"{name}: " in text for name in names)


def test_tippett_keeps_infinite_values_in_its_shares_and_ends_at_each_classs_values(ax):
    lines = plots.tippett([1, 1, 1, 1, 0, 0], np.array([-np.inf, 1, 2, np.inf, -1, 1]) * LN10, ax=ax).lines
    assert lines["H1"].get_xdata() == pytest.approx([1, 1, 2])
    assert lines["H1"].get_ydata().tolist() == [25, 50, 75]
    assert lines["H2"].get_xdata() == pytest.approx([-1, -1, 1])
    assert lines["H2"].get_ydata().tolist() == [100, 50, 0]


def test_ece_matches_its_definition(ax):
    labels, llr = gaussian(20_000)
    llr[:20] *= 100
    lines = plots.ece(labels, llr, ax=ax).lines
    for name, values in {"actual": llr, "pav": metrics.pav_llr(labels, llr), "neutral": 0 * llr}.items():
        for log10_odds, drawn in lines[name].get_xydata()[::15]:
            odds = log10_odds * LN10
            h1, h2 = np.logaddexp(0, -values[labels] - odds), np.logaddexp(0, values[~labels] + odds)
            assert drawn == pytest.approx((expit(odds) * h1.mean() + expit(-odds) * h2.mean()) / np.log(2), abs=1e-4)


def test_bayes_error_is_the_dcf_at_each_prior(ax):
    labels, llr = gaussian(2_000)
    lines = plots.bayes_error(labels, llr, ax=ax).lines
    for name, dcf in {"actual": metrics.act_dcf, "pav": metrics.min_dcf}.items():
        for log10_odds, drawn in lines[name].get_xydata()[::50]:
            assert drawn == pytest.approx(dcf(labels, llr, p_target=expit(log10_odds * LN10)))


def test_pav_puts_infinite_blocks_on_marked_ticks(ax):
    x, y = plots.pav([0, 1, 0, 1], np.array([-2, -1, 1, 2]) * LN10, ax=ax).lines["pav"].get_data()
    ticks = {label.get_text(): label.get_position()[1] for label in ax.get_yticklabels()}
    assert x == pytest.approx([-2, -2, -1, 1, 2, 2])
    assert y == pytest.approx([ticks["−∞"]] * 2 + [0, 0] + [ticks["+∞"]] * 2)


def test_score_curve_is_the_models_evidence(ax):
    labels, scores = gaussian(60)
    model = bf.Fusion().fit(scores, labels)
    lines = plots.score_to_bf(model, ax=ax).lines
    x = lines["bf"].get_xdata()
    assert (x[0], x[-1]) == (scores.min(), scores.max())
    expected = model.evidence(x)
    np.testing.assert_allclose(lines["bf"].get_ydata(), expected.log10_bf)
    np.testing.assert_allclose(lines["plugin"].get_ydata(), expected.log10_lr_plugin)


@pytest.mark.parametrize("system", [None, "a"])
def test_score_curve_draws_no_plug_in_on_separated_classes(system, ax):
    model = bf.Fusion().fit(pd.DataFrame({"a": [1, 2, 3, 5, 6, 7], "b": [2, 1, 4, 3, 6, 5]}), [0] * 3 + [1] * 3)
    drawing = plots.score_to_bf(model, system, ax=ax)
    assert "plugin" not in drawing.lines
    assert "no plug-in LR" in svg_text(drawing)
