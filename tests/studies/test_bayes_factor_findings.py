"""The findings' tests and the quantile curves, on made-up results whose answers are known."""

import numpy as np
import pytest
from scipy import stats

from bayesfuse import plots
from bayesfuse.studies.bayes_factors import Study, check_findings, quartile_bands
from bayesfuse.studies.bayes_factors.results import empty_results


def made_up(study=None, shrink=2.0, rate=0.5, widths=(3, 2, 1, 2, 3), shift=0.0, gap=0.0, true_width=0.8, late=0.0):
    """Results with evenly spread errors, in which every finding is true until an argument breaks it."""
    study = study or Study(sampler="pymc")
    results = empty_results(study)
    truth, widths = results.log10_lr_true, results.case.copy(data=np.array(widths[: len(study.cases)]))

    def values(dim, n, width=1.0):
        count = results.sizes[dim]
        noise = results[dim].copy(data=stats.norm.ppf((np.arange(count) + 0.5) / count))
        return (truth * (1 - shrink / n) + 0.3 * width * widths * noise / n**rate).transpose("case", ..., dim)

    found = {
        "convergence": values("replicate", results["size"]) + shift * (truth == 0) / results["size"],
        "comparison": values("comparison_replicate", 750) - late * truth,
    }
    results["comparison_log10_bf_true"] = values("comparison_replicate", 750, true_width)
    for experiment, log10 in found.items():
        error = 0 * log10 + 0.001
        columns = {
            "bf_exact": log10,
            "bf1": log10,
            "bf2": log10 + gap,
            "bf1_error": error,
            "bf2_error": error,
            "lr_plugin": log10,
        }
        results.update({f"{experiment}_log10_{name}": column.copy() for name, column in columns.items()})
    return results


@pytest.mark.parametrize(
    ("change", "failing"),
    [
        ({"rate": 0.0}, [0]),
        ({"widths": (3, 0.5, 2, 2, 3)}, [1]),
        ({"shift": 3.0}, [2]),
        ({"shrink": -4.0, "late": -0.01}, [3, 7]),
        ({"gap": 0.01}, [4]),
        ({"true_width": 1.1}, [5]),
        ({"late": 0.2}, [6]),
    ],
)
def test_each_finding_fails_when_it_is_false(change, failing):
    verdicts = [finding.verdict for finding in check_findings(made_up(**change))]
    assert [place for place, verdict in enumerate(verdicts) if verdict == "does not hold"] == failing


def test_each_finding_holds_when_it_is_true_and_the_replicates_show_it():
    study = Study(sampler="pymc", sizes=(10, 20, 400, 5000), replicates=200, comparison_replicates=600)
    assert {finding.verdict for finding in check_findings(made_up(study, shrink=3.0, late=0.003))} == {"holds"}


def test_findings_that_a_run_cannot_test_say_so():
    findings = check_findings(made_up(Study(cases=(3.0,), sizes=(10,))))
    assert [place for place, finding in enumerate(findings) if finding.verdict == "not tested"] == [0, 1, 2, 4]


def test_an_effect_that_the_replicates_cannot_decide_is_inconclusive():
    """Without shrinkage the median is the true LR, so only chance puts it on one side."""
    for shrink in (0.01, -0.01):
        findings = check_findings(made_up(shrink=shrink))
        assert [(findings[place].verdict, findings[place].holds) for place in (3, 7)] == [("inconclusive", None)] * 2
    few = check_findings(made_up(Study(replicates=3, comparison_replicates=3)))
    assert {finding.verdict for finding in few} == {"inconclusive", "not tested"}


@pytest.mark.parametrize("sizes", [(10,), (10, 100), (5, 10, 20, 50, 100, 200, 500), (5, 6, 7, 5000), Study().sizes])
def test_the_bands_follow_the_replicates_at_any_sizes(sizes):
    results, rng = made_up(Study(sizes=sizes)), np.random.default_rng(0)
    values = rng.standard_t(4, (len(sizes), 30)) / np.sqrt(sizes)[:, None]
    values[0, 0] = -50
    results.convergence_log10_bf_exact[4] = values
    bands, expected = quartile_bands(results, 3.0), np.quantile(values, [0.25, 0.5, 0.75], axis=1)
    at_sizes = np.isin(bands.grid, sizes)
    np.testing.assert_allclose(bands.quartiles[:, at_sizes], expected, atol=1e-12)
    np.testing.assert_allclose(bands.fences[1, at_sizes], 2.5 * expected[2] - 1.5 * expected[0], atol=1e-12)
    assert -50 in bands.values[bands.outlying]
    # Between two sizes, the band is no wider and no narrower than at those two.
    after = np.searchsorted(sizes, bands.grid)
    ends, widths = np.ptp(expected, axis=0)[[np.maximum(after - 1, 0), after]], np.ptp(bands.quartiles, axis=0)
    assert ((ends.min(axis=0) - 1e-12 <= widths) & (widths <= ends.max(axis=0) + 1e-12)).all()


@pytest.mark.parametrize(
    ("sampler", "boxes", "words"), [("exact", 3, "exact route"), ("pymc", 4, "100,000 PyMC draws")]
)
def test_figure_has_a_row_for_each_case_and_names_its_route_and_prior(sampler, boxes, words):
    results = made_up(Study(sampler=sampler, prior_sd=2.5, sizes=(10, 100), replicates=5))
    results.comparison_log10_lr_plugin[4, :3] = np.nan
    figure = plots.bayes_factor_figure(results)
    left, right = figure.axes[-2:]
    labels = [label.get_text() for label in right.get_xticklabels()]
    assert (len(figure.axes), len(labels), left.get_xscale()) == (10, boxes, "log")
    assert "97 of 100" in labels[-1]
    assert words in figure.get_suptitle()
    assert "sd 2.5" in figure.get_suptitle()
    drawing = plots.comparison(results, 3.0, ax=right)
    assert drawing.ax is right
    assert drawing.lines["true LR"].get_ydata()[0] == pytest.approx(3.375 / np.log(10))
    assert drawing.lines["bf_true"].get_ydata()[0] == pytest.approx(results.comparison_log10_bf_true[4].median())
