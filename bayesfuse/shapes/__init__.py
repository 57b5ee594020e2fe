"""The shapes that a log ratio can have. Each is one file, with a `spec.settings.Shape` that overrides what differs."""

from collections.abc import Sequence
from typing import get_args

from bayesfuse.errors import InputError, option
from bayesfuse.shapes.curved import Curved
from bayesfuse.shapes.function import UsersFunction
from bayesfuse.shapes.identity import Identity
from bayesfuse.shapes.linear import BoundedLine, Line
from bayesfuse.spec.priors import Prior
from bayesfuse.spec.settings import Shape, ShapeOption
from bayesfuse.trials.transforms import LogBase


def shape_for(given: ShapeOption, log_base: LogBase | None, prior: Prior, context: Sequence[str]) -> Shape:
    """The shape that these options of `Fusion` ask for. `context` names the conditions and quality measures."""
    if given == "identity":
        if log_base is None or log_base not in get_args(LogBase.__value__):
            raise InputError(
                f"The identity shape needs {option('log_base')}: e, 10 or 2 if the likelihood ratios are logs to that "
                f"base, or ratio if they are not logs.{'' if log_base is None else f' It is {log_base!r}.'}"
            )
        return Identity(log_base)
    if not callable(given) and given not in ("curved", "linear"):
        raise InputError(f"The shape must be 'curved', 'linear', 'identity' or a function, not {given!r}.")
    if log_base is not None:
        raise InputError(f"{option('log_base')} goes with {option('shape', 'identity')}.")
    if callable(given):
        return UsersFunction(given)
    if given == "curved" and not prior.raw:  # A curve has no weight in the scores' own units.
        return Curved()
    return BoundedLine() if context else Line()
