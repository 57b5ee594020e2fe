"""The graph of curves, conditions and quality is held to a plain reference, and the compiled density to the graph."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bayesfuse as bf
from bayesfuse.engines.draws.parameters import heights_and_betas
from bayesfuse.engines.draws.stand_in import StandIn
from bayesfuse.sampling import pymc_model
from bayesfuse.sampling.bounded import BoundedSampler
from bayesfuse.sampling.records import CaseRow
from bayesfuse.spec import Spec
from bayesfuse.spec.regression import Regression
from bayesfuse.trials.context import context_frame
from bayesfuse.trials.record import Trials

SPECS = {
    "curved": Spec(prior=bf.StudentT(4, (2.0, 3.0, 4.0), 0.5)),
    "curved by condition and quality": Spec(conditions=("channel",), quality=("duration",), case_odds="design"),
    "raw line by condition": Spec(prior=bf.Normal(2.0, raw=True), conditions=("channel",)),
}


def evaluator(model):
    outputs = [model.logp(), *model.replace_rvs_by_values([model["case_llr"]] if "case_llr" in model else [])]
    return model.compile_fn(outputs, inputs=model.value_vars, mode="FAST_COMPILE", on_unused_input="ignore")


def in_the_graph(sampler, model, thetas):
    """The graph's log density at each θ, times the Jacobian of θ's change of variables, found numerically."""
    layout, form, evaluate = sampler.near.layout, sampler.near.form, evaluator(model)
    size, last_bend, values = len(form.systems) + 1, layout.starts[1, -1], []
    for theta in thetas:
        beta, *moved = heights_and_betas(layout, theta + 1e-5 * np.eye(size + 1, len(theta), -1))[1]
        effects = theta[last_bend:].reshape(form.effect_spreads.shape)
        point = {
            "beta": form.to_raw @ beta,
            "beta_standardised": beta,
            "bends": theta[size:last_bend],
            "effects": effects,
        }
        log_density = evaluate({each.name: point[each.name] for each in model.value_vars})[0]
        values.append(log_density + np.linalg.slogdet(moved - beta)[1])
    return np.array(values)


def near_the_mode(sampler, count):
    return sampler.density.thetas(np.random.default_rng(0).normal(size=(count, len(sampler.near.gaussian.mean))))


def test_curved_graph_is_the_reference(regression):
    reference = runpy.run_path(str(Path(__file__).with_name("curved_reference.py")))
    training, rng = regression("three_systems_40_120", shape="curved"), np.random.default_rng(0)
    scores, case = training.trials.scores, np.array([9.0, 1.0, -0.5])
    theirs = evaluator(reference["model"](scores, training.trials.is_h1, case[None]))
    ours = evaluator(pymc_model(training, CaseRow.of(training, case)))
    for _ in range(4):
        beta, bends = rng.normal(1, 1, 4), [rng.normal(size=len(curve.rises)) for curve in training.form.curves]
        point = {"beta": beta}
        for k, (curve, own) in enumerate(zip(training.form.curves, bends, strict=True)):
            # The reference takes another root of the same covariance, which only rotates the bends.
            point[f"bend{k}"] = np.linalg.solve(np.linalg.cholesky(curve.root @ curve.root.T), curve.root @ own)
        found = ours({"beta_standardised": beta, "bends": np.concatenate(bends)})
        np.testing.assert_allclose(np.hstack(found), np.hstack(theirs(point)), rtol=1e-7)


@pytest.mark.parametrize(("name", "label"), [*zip(SPECS, (None, True, False), strict=True), ("curved", False)])
def test_compiled_density_is_the_graphs(circumstances, name, label):
    (frame, labels, _, sources), spec = circumstances, SPECS[name]
    context = context_frame(frame, spec.conditions, spec.quality)
    trials = Trials(
        frame[["voice", "face"]].to_numpy(), labels == 1, ("voice", "face"), sources[:, None].repeat(2, 1), context
    )
    training = Regression.build(trials, spec)
    assert training.weights.min() < 0.9
    spreads = np.random.default_rng(1).uniform(0.2, 0.6, (len(training.form.strata.factors), 3))
    training = replace(training, form=replace(training.form, spreads=spreads))
    case = CaseRow.of(training, np.array([2.5, 30.0]), training.placement.take(slice(7, 8)))
    case = None if label is None else replace(case, is_h1=label)
    sampler = BoundedSampler(training)
    density = replace(
        sampler.with_case(case), stand_in=StandIn.exact(sampler.near.likelihood, sampler.near.residuals.whole)
    )
    thetas = near_the_mode(sampler, 5)
    # The compiled density sums its rows in single precision.
    assert (
        np.ptp([density.at(theta)[0] for theta in thetas] - in_the_graph(sampler, pymc_model(training, case), thetas))
        < 1e-3
    )


def test_compressed_likelihood_is_the_graphs_within_its_tolerance():
    rng, is_h1 = np.random.default_rng(2), np.arange(40_000) < 15_000
    training = Regression.build(Trials(rng.normal(1.5 * is_h1)[:, None], is_h1, ("score",)), Spec())
    sampler = BoundedSampler(training)
    assert len(sampler.density.stand_in) < len(is_h1) / 2
    thetas = near_the_mode(sampler, 12)
    errors = [sampler.density.at(theta)[0] for theta in thetas] - in_the_graph(sampler, pymc_model(training), thetas)
    assert errors.std() < 0.03
