"""A shape that the user states as a PyMC function of the standardised scores."""

from dataclasses import dataclass

from bayesfuse.errors import InputError
from bayesfuse.shapes.regression import RegressionShape
from bayesfuse.spec.priors import Normal
from bayesfuse.spec.settings import ShapeFunction, Spec


@dataclass(frozen=True)
class UsersFunction(RegressionShape):
    function: ShapeFunction

    why_no_weights = "A shape given as a function has no weights. Its own variables are in sample()."
    trusts_h2_tail = False  # The function may go anywhere out there.

    @property
    def name(self) -> str:
        return f"function {getattr(self.function, '__name__', 'shape')}"

    @property
    def option(self) -> ShapeFunction:
        return self.function

    def check_settings(self, spec: Spec) -> None:
        if spec.prior != Normal():
            raise InputError("A shape given as a function states its own priors, so it takes no prior besides.")
        if spec.context:
            raise InputError(
                "A shape given as a function sees the scores alone, so it takes no conditions or quality. "
                "Fit a model for each condition, or use the curved shape."
            )
