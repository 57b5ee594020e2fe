"""What a user of PyMC would type works."""

import numpy as np
import pymc as pm
import pytest

import bayesfuse as bf


@pytest.fixture(scope="module", params=["curved", "linear"])
def fusion(request, table):
    return bf.Fusion(shape=request.param, case_odds="design").fit(*table("three_systems_40_120"))


CASE = [1.5, 1.0, 0.5]


def test_pymcs_names_for_the_seed_and_the_progress(fusion):
    ours, theirs = fusion.sample(200, seed=3, progress=False), fusion.sample(200, random_seed=3, progressbar=False)
    assert ours.equals(theirs)
    first, again = (fusion.sample_augmented(CASE, 200, random_seed=np.random.default_rng(1))[0] for _ in range(2))
    assert first.equals(again)
    with pytest.raises(bf.InputError, match="one of them"):
        fusion.sample(seed=1, random_seed=2)


def test_a_label_may_be_1_or_0(fusion):
    labels = [fusion.pymc_model(CASE, label)["case_is_h1"].get_value() for label in (1, "H1", True, 0, "H2", False)]
    assert labels == [1, 1, 1, 0, 0, 0]
    for arguments in ((CASE, 2), (None, 0)):
        with pytest.raises(bf.InputError, match="label is"):
            fusion.pymc_model(*arguments)


def test_a_trace_with_an_unlabelled_case_gives_its_bayes_factor(fusion):
    trace = fusion.sample(8000, case=CASE, log_likelihood=True)
    estimate, exact = bf.bf_from_training(trace), fusion.evidence([CASE]).iloc[0]
    assert abs(estimate.log10 - exact.log10_bf) < 4 * estimate.error + exact.log10_bf_error
    assert estimate.case_odds == "design"
    assert trace.log_likelihood.sizes["trial"] == 160
    with pytest.raises(bf.InputError, match="bf_from_training"):
        bf.bf2(trace)


def test_it_mixes_the_kinds_of_h2(circumstances):
    frame, labels, kinds, _ = circumstances
    fusion = bf.Fusion(shape="linear").fit(frame[["voice"]], labels, kinds=kinds)
    estimate = bf.bf_from_training(fusion.sample(case=2.0))
    assert abs(estimate.log10 - fusion.log10_bf([2.0])[0]) < 4 * estimate.error + 0.005


@pytest.mark.parametrize(
    ("prior", "printed"),
    [(None, "Normal(0, 5)"), (bf.StudentT(4, 2), "StudentT(4, 0, 2)"), (bf.Normal((1, 2)), "Normal(0, f(prior_sd))")],
)
def test_the_papers_model_prints_its_prior(table, prior, printed):
    text = bf.Fusion(prior, shape="linear").fit(*table("small_20_20")).pymc_model(1.0, 1).str_repr()
    assert f"beta_standardised ~ {printed}" in text
    assert "<constant>" not in text


def test_the_free_variables_are_those_of_a_trace_and_can_be_set(fusion):
    graph = fusion.pymc_model()
    free = {variable.name: np.zeros(graph.eval_rv_shapes()[variable.name]) for variable in graph.free_RVs}
    assert set(free) <= set(fusion.sample(100).posterior)
    np.testing.assert_allclose(pm.draw(pm.do(graph, free)["llr"], mode="FAST_COMPILE"), 0)
