"""The log ratio g of a `Form` and its priors, in PyMC. All of this is called inside a model."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.linalg import block_diag

from bayesfuse.sampling.functions import call_prior, call_shape
from bayesfuse.sampling.names import BEND, BENDS, COEFFICIENT, EFFECT, EFFECTS, PART, RAW, STANDARDISED
from bayesfuse.sampling.records import effect_sds
from bayesfuse.spec.form import VARYING_BENDS, Form, coefficient_names
from bayesfuse.spec.priors import Normal, PyMCPrior
from bayesfuse.spec.regression import Regression

type Tensor = pt.TensorVariable


def log_ratio(regression: Regression, scores: Tensor, strata: Tensor | None, shares: Tensor | None) -> Tensor:
    """g for each row of (rows, d) `scores`. With conditions or quality, a row has `shares` in its `strata`.

    All that the training trials fix is `pm.Data`, so that one compiled model serves every fold.
    """
    form, shape = regression.form, regression.spec.shape
    if callable(shape):
        return call_shape(shape, _standardised(form, scores))
    beta = _coefficients(form)
    straight = all(curve.is_straight for curve in form.curves)
    features = _standardised(form, scores) if straight else _ramps(form, scores)
    if strata is None:
        return beta[0] + pt.dot(features, beta[1:] if straight else beta[1:][_owners(form)] * _rises(form)[0])
    levels, rises = _by_stratum(form, beta, straight)
    return (shares * (levels[strata] + (features[:, None, :] * rises[strata]).sum(axis=-1))).sum(axis=-1)


def _coefficients(form: Form) -> Tensor:
    """The standardised β. The prior is on that or on the raw β, and the other is a Deterministic."""
    prior, size = form.prior, len(form.systems) + 1
    name = RAW if prior.raw else STANDARDISED
    if isinstance(prior, PyMCPrior):
        given = pm.Deterministic(name, call_prior(prior, tuple(coefficient_names(form.systems))), dims=COEFFICIENT)
    else:
        family, df = (pm.Normal, {}) if isinstance(prior, Normal) else (pm.StudentT, {"nu": prior.df})
        given = family(name, mu=np.array(prior.mean), sigma=np.array(prior.scale), **df, shape=size, dims=COEFFICIENT)
    if prior.raw:
        return pm.Deterministic(STANDARDISED, pm.Data("from_raw", form.from_raw) @ given, dims=COEFFICIENT)
    pm.Deterministic(RAW, pm.Data("to_raw", form.to_raw) @ given, dims=COEFFICIENT)
    return given


def _standardised(form: Form, scores: Tensor) -> Tensor:
    centre, scale = np.reshape([(curve.middle, curve.scale) for curve in form.curves], (-1, 2)).T
    return pt.specify_shape((scores - pm.Data("centre", centre)) / pm.Data("scale", scale), (None, len(centre)))


def _owners(form: Form) -> np.ndarray:
    """The system of each segment, with all curves' segments in a row."""
    return np.repeat(np.arange(len(form.curves)), [len(curve.rises) for curve in form.curves])


def _ramps(form: Form, scores: Tensor) -> Tensor:
    """(rows, segments): how much of each segment lies between the curve's middle and the row's score."""
    segments = [(curve.knots[:-1], np.diff(curve.knots), -curve.ramps(curve.knots[:1])[0]) for curve in form.curves]
    table = pm.Data("segments", np.hstack(segments))
    return pt.clip((scores[:, _owners(form)] - table[0]) / table[1], 0, 1) - table[2]


def _rises(form: Form) -> tuple[Tensor, Tensor, Tensor]:
    """Each segment's rise; its exp(δ); and the root of δ's covariance."""
    root = block_diag(*(curve.root for curve in form.curves))
    bends, root = pm.Normal(BENDS, shape=root.shape[1], dims=BEND), pm.Data("bend_root", root)
    factors = pt.exp(root @ bends)
    return pm.Data("typical_rises", np.concatenate([curve.rises for curve in form.curves])) * factors, factors, root


def _by_stratum(form: Form, beta: Tensor, straight: bool) -> tuple[Tensor, Tensor]:
    """Each stratum's intercept, and what it multiplies each feature by."""
    size, sds = len(form.systems) + 1, effect_sds(form)
    effects = pm.Normal(EFFECTS, sigma=pm.Data("effect_sd", sds), shape=sds.shape, dims=(EFFECT, PART))
    departures = pm.Data("stratum_effects", form.effects) @ effects
    levels = beta[0] + departures[:, 0]
    if straight:
        return levels, beta[1:] + departures[:, 1:size]
    rises, common, root = _rises(form)
    varying = np.flatnonzero(np.concatenate([np.arange(curve.root.shape[1]) < VARYING_BENDS for curve in form.curves]))
    own = pt.exp(departures[:, size:] @ root[:, varying].T)
    weights = pm.Data("steepness_weights", block_diag(*(curve.steepness_weights for curve in form.curves)).T)
    slopes = beta[1:] * (common @ weights) + departures[:, 1:size]
    return levels, (slopes / ((common * own) @ weights))[:, _owners(form)] * rises * own
