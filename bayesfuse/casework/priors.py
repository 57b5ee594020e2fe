"""The same model under a narrower and a wider prior."""

from dataclasses import replace

from bayesfuse.model.model import Model
from bayesfuse.spec.priors import PyMCPrior

PRIOR_FACTOR = 2.0


def prior_variants(model: Model) -> dict[str, Model]:
    """The models "narrower" and "wider", whose prior's scale is halved and doubled.

    There are none if the model has no prior or the user's own, or if the model lacks the trials to be fitted again.
    """
    prior = model.spec.prior
    if not (model.spec.shape.has_weights and model.has_trials) or isinstance(prior, PyMCPrior):
        return {}
    factors = {"narrower": 1 / PRIOR_FACTOR, "wider": PRIOR_FACTOR}
    return {
        name: model.refit(spec=replace(model.spec, prior=prior.widened(factor)), quick=True)
        for name, factor in factors.items()
    }
