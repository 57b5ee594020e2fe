"""What every shape that learns has in common."""

from bayesfuse.engines.posterior import fit_posterior
from bayesfuse.spec.regression import Regression
from bayesfuse.spec.settings import Posterior, Shape


class RegressionShape(Shape):
    """A logistic regression of the labels on the scores."""

    log_base = None

    def fit(self, regression: Regression, *, quick: bool) -> Posterior:
        """By the engine, or by PyMC for a user's function and wherever importance weights are too uneven."""
        if not regression.spec.needs_pymc and (posterior := self.by_engine(regression, quick=quick)):
            return posterior
        from bayesfuse.sampling.posteriors import sample_posterior  # It loads PyMC.

        return sample_posterior(regression, quick=quick)

    def by_engine(self, regression: Regression, *, quick: bool) -> Posterior | None:
        return fit_posterior(regression, quick=quick)
