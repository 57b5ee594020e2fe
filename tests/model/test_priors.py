"""A prior that the user states holds, and only the default one is learnt."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, log_expit, softmax

import bayesfuse as bf

LABELS = np.repeat([1, 0], [150, 300])
RNG = np.random.default_rng(0)
SCORES = pd.DataFrame({"voice": RNG.normal(1.5 * LABELS), "face": RNG.normal(0.7 * LABELS)})
CHANNELS = RNG.choice(list("abcdef"), len(LABELS))
CASE = {"voice": [2.5], "face": [1.0]}


def line_by_quadrature(sd, case):
    """The log10 Bayes factor of voice alone, under Normal priors with this sd on the standardised coefficients."""
    shares = np.where(LABELS, 0.5 / 150, 0.5 / 300)
    centre = shares @ SCORES.voice
    scale = np.sqrt(shares @ (SCORES.voice - centre) ** 2)
    axis = np.linspace(-10 * sd, 10 * sd, 101)
    intercepts, weights = (each.ravel() for each in np.meshgrid(axis, axis))
    log_odds = intercepts[:, None] + np.outer(weights, (SCORES.voice - centre) / scale) + np.log(0.5)
    log_prior = -(intercepts**2 + weights**2) / 2 / sd**2
    posterior = softmax(log_expit(np.where(LABELS, log_odds, -log_odds)).sum(axis=1) + log_prior)
    chance = posterior @ expit(intercepts + weights * (case - centre) / scale)
    return np.log10(chance / (1 - chance))


@pytest.mark.parametrize("sd", [0.02, 0.1])
def test_a_narrow_prior_holds_a_curve_as_it_holds_the_line(sd):
    fusion = bf.Fusion(bf.Normal(sd)).fit(SCORES[["voice"]], LABELS)
    assert fusion.log10_bf([2.0])[0] == pytest.approx(line_by_quadrature(sd, 2.0), abs=0.03)
    spelled_out = bf.Fusion(bf.Normal((sd, sd))).fit(SCORES[["voice"]], LABELS)
    assert fusion.log10_bf([2.0]) == spelled_out.log10_bf([2.0])


@pytest.mark.parametrize("prior", [bf.Normal(0.05), bf.Normal(0.05, raw=True)], ids=str)
@pytest.mark.parametrize("shape", ["curved", "linear"])
def test_the_effects_of_conditions_do_not_get_round_it(shape, prior):
    fusion = bf.Fusion(prior, shape=shape, conditions="channel")
    fusion.fit(SCORES[["voice"]].assign(channel=CHANNELS), LABELS)
    # The data alone give 1.2. Each channel's effects have a prior as wide as the weight's, which adds a little.
    assert fusion.log10_bf({"voice": [2.5], "channel": ["a"]})[0] < 0.35


def test_the_default_says_that_it_is_learnt_and_gives_the_sds(tmp_path):
    fusion = bf.Fusion().fit(SCORES, LABELS)
    fusion.save(tmp_path / "model.nc", trials=False)
    loaded = bf.load(tmp_path / "model.nc")
    assert "learnt from the training trials (intercept 5, weights " in fusion._repr_html_()
    assert loaded._repr_html_() == fusion._repr_html_()
    assert loaded.prior is None
    stated = bf.Fusion(bf.Normal(5)).fit(SCORES, LABELS)
    assert "Prior: Normal(mean 0, sd 5) on standardised coefficients" in stated._repr_html_()
    assert stated.model_.fingerprint() != fusion.model_.fingerprint()


def test_a_sweep_multiplies_the_sds_that_were_learnt():
    fusion = bf.Fusion().fit(SCORES[["voice"]], LABELS)
    values = bf.prior_scale_sweep(fusion, [2.5], factors=[1e-3, 1 / 64, 1]).iloc[0]
    # At a thousandth the weight's sd is about 0.004, which 450 trials cannot move.
    assert values[1e-3] == pytest.approx(0, abs=0.005)
    assert values[1 / 64] < values[1] / 2


@pytest.mark.parametrize("shape", ["curved", "linear"])
@pytest.mark.parametrize("named", [dict, pd.Series])
def test_values_with_names_are_matched_by_name(named, shape):
    sds = named({"face": 5, "voice": 0.05, "intercept": 2})
    means = named({"voice": 0.1, "intercept": 0, "face": 1})
    by_name = bf.Fusion(bf.Normal(sds, means), shape=shape).fit(SCORES, LABELS)
    in_order = bf.Fusion(bf.Normal((2, 0.05, 5), (0, 0.1, 1)), shape=shape).fit(SCORES, LABELS)
    assert by_name.log10_bf(CASE) == in_order.log10_bf(CASE)
    assert by_name.model_.fingerprint() == in_order.model_.fingerprint()
    assert bf.StudentT(scale=sds).widened(2).scale == {"face": 10, "voice": 0.1, "intercept": 4}


def test_a_series_with_no_names_is_read_in_order():
    assert bf.Normal(pd.Series([5, 1, 2])) == bf.Normal((5, 1, 2))


@pytest.mark.parametrize(
    ("sds", "message"),
    [
        ({"intercept": 5, "voice": 1}, "must name .*face"),
        ({"intercept": 5, "voice": 1, "face": 1, "gait": 1}, "but it names .*gait"),
        (pd.Series([5, 1, 1], ["intercept", "voice", "voice"]), "twice"),
        ({"intercept": 5, "voice": 1, "face": -1}, "above 0"),
    ],
)
def test_names_that_do_not_fit_are_refused(sds, message):
    with pytest.raises(bf.InputError, match=message):
        bf.Fusion(bf.Normal(sds)).fit(SCORES, LABELS)
