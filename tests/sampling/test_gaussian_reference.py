import numpy as np
import pytest
from scipy import stats

import bayesfuse as bf


def test_true_lr_is_the_ratio_of_the_densities():
    cases = np.array([-3.0, 0.25, 7.0])
    expected = np.log10(stats.norm.pdf(cases, -1, 2) / stats.norm.pdf(cases, 1.5, 2))
    np.testing.assert_allclose(bf.lr_true(cases, means=(-1, 1.5), sigma=2).log10, expected, atol=1e-12)
    assert bf.lr_true(0.75).log10 == 0


@pytest.mark.parametrize("case", [-2.0, 0.4, 5.0])
def test_bf_true_is_a_ratio_of_marginal_likelihoods(case):
    sigma, nu, h1, h2 = 1.7, 0.6, [2.0, 0.3, 1.1], [-0.5, 0.9, -2.0, 0.1, 0.0]

    def marginal(scores, mean):
        """With their mean integrated out, a class's scores are jointly Normal."""
        covariance = sigma**2 * (np.eye(len(scores)) + nu)
        return stats.multivariate_normal.pdf(scores, np.full(len(scores), mean), covariance)

    expected = marginal([*h1, case], 1) * marginal(h2, -1) / (marginal(h1, 1) * marginal([*h2, case], -1))
    found = bf.bf_true(case, h1, h2, sigma=sigma, prior_means=(1, -1), nu=nu).log10
    assert isinstance(found, float)
    assert found == pytest.approx(np.log10(expected), abs=1e-12)


def test_unequal_variances_and_several_dimensions():
    rng, nu = np.random.default_rng(0), 2.0
    assert bf.lr_true(-1.0, sigma=(2, 1)).log10 == pytest.approx(
        np.log10(stats.norm.pdf(-1, 1.5, 2) / stats.norm.pdf(-1))
    )
    covs, means = np.array([[[2, 0.8], [0.8, 1]], [[1, -0.3], [-0.3, 0.5]]]), np.array([[1, 2], [0, -1]])
    cases, h1, h2 = rng.normal(size=(3, 4, 2))
    first, second = map(stats.multivariate_normal, means, covs)
    assert bf.lr_true(cases, means, cov=covs).log10 == pytest.approx(np.log10(first.pdf(cases) / second.pdf(cases)))

    def marginal(rows, k):
        joint = np.kron(np.eye(len(rows)) + nu, covs[k])
        return stats.multivariate_normal.logpdf(np.ravel(rows), np.tile(means[k], len(rows)), joint)

    expected = marginal([*h1, cases[0]], 0) + marginal(h2, 1) - marginal(h1, 0) - marginal([*h2, cases[0]], 1)
    assert bf.bf_true(cases[0], h1, h2, prior_means=means, nu=nu, cov=covs).log10 == pytest.approx(
        expected / np.log(10)
    )


def test_a_bare_number_is_refused_with_what_to_use():
    draws = np.random.default_rng(0).normal(size=(4, 100))
    for value in (bf.lr_true(1.0), bf.bf1(draws + 1, draws)):
        with pytest.raises(TypeError, match=r"Use \.log10"):
            float(value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sigma": 0}, "sigma"),
        ({"nu": -1}, "nu"),
        ({"prior_means": (1.0,)}, "two means"),
        ({"case": np.nan}, "case must be finite"),
        ({"h1_scores": ["high"]}, "h1_scores must be numbers"),
        ({"h2_scores": np.ones((3, 2))}, "of the same systems"),
        ({"sigma": (1, 2, 3)}, "one or two numbers"),
        ({"sigma": "wide"}, "sigma must be numbers"),
        ({"nu": (1, 2)}, "one number"),
        ({"cov": [[-1.0]]}, "positive definite"),
        ({"cov": np.eye(2)}, "1 × 1"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(bf.InputError, match=message):
        bf.bf_true(**{"case": 1.0, "h1_scores": [1.0], "h2_scores": [0.0]} | options)
