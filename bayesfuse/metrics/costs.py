"""What errors cost: hard decisions at a stated prior, and LLRs under the logarithmic score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError, option
from bayesfuse.text import only_if

LN2 = float(np.log(2))


@dataclass(frozen=True)
class Costs:
    """The priors and costs by which decisions are judged.

    Parameters
    ----------
    p_target : float or sequence of float
        The prior probability of H1. With several, a DCF is the mean over these operating points.
    c_miss, c_fa : float
        The costs of a miss and of a false alarm.
    a_dcf_priors, a_dcf_costs : three floats each
        For the a-DCF alone: the priors of a target, a non-target and a spoof, and the cost of an error on each.
        The defaults are those of ASVspoof 5.
    far, frr : float or sequence of float
        False acceptance and false rejection rates at which to give a threshold. They have no part in a cost.

    Examples
    --------
    >>> round(Costs(p_target=0.01, c_miss=10).llr_threshold, 3)
    2.293
    """

    p_target: float | Sequence[float] = 0.05
    c_miss: float = 1.0
    c_fa: float = 1.0
    a_dcf_priors: Sequence[float] = (0.9405, 0.0095, 0.05)
    a_dcf_costs: Sequence[float] = (1.0, 10.0, 10.0)
    far: float | Sequence[float] = ()
    frr: float | Sequence[float] = ()

    def __post_init__(self) -> None:
        priors = self._priors
        if not priors or not all(0 < prior < 1 for prior in priors):
            raise InputError(f"The prior probability of H1 must lie between 0 and 1, not {self.p_target}.")
        if len(set(priors)) < len(priors):
            raise InputError(f"Each operating point must be given once, but the priors are {list(priors)}.")
        if not (0 < self.c_miss < np.inf and 0 < self.c_fa < np.inf):
            raise InputError(f"Costs must be finite and above 0, not {self.c_miss} and {self.c_fa}.")
        object.__setattr__(self, "p_target", priors if len(priors) > 1 else priors[0])
        for name in ("a_dcf_priors", "a_dcf_costs"):
            numbers = _numbers(getattr(self, name))
            if len(numbers) != 3 or not all(0 < number < np.inf for number in numbers):
                raise InputError(f"{option(name)} must be three numbers above 0: for targets, non-targets and spoofs.")
            object.__setattr__(self, name, numbers)
        for name in ("far", "frr"):
            object.__setattr__(self, name, rates := _numbers(getattr(self, name)))
            if not all(0 <= rate < 1 for rate in rates):
                raise InputError(
                    f"{option(name)} is a fraction below 1, such as 0.01 for 1%. It is {max(rates, key=abs):g}."
                )
        if not np.isclose(sum(self.a_dcf_priors), 1):
            raise InputError(f"{option('a_dcf_priors')} must sum to 1, not {sum(self.a_dcf_priors):g}.")

    @property
    def _priors(self) -> tuple[float, ...]:
        return _numbers(self.p_target)

    @property
    def points(self) -> list[Self]:
        """Each operating point by itself."""
        return [replace(self, p_target=prior) for prior in self._priors] if len(self._priors) > 1 else [self]

    @property
    def llr_threshold(self) -> float:
        """The Bayes decision accepts H1 when the natural-log LR is above this."""
        miss, false_alarm = self._stakes()
        return float(np.log(false_alarm / miss))

    def dcf[Rate: (float, Floats)](self, p_miss: Rate, p_fa: Rate) -> Rate:
        """The expected cost, over that of the best decision without the scores."""
        miss, false_alarm = self._stakes()
        return (miss * p_miss + false_alarm * p_fa) / min(miss, false_alarm)

    def _stakes(self) -> tuple[float, float]:
        prior, *others = self._priors
        if others:
            raise InputError(f"A decision is made at one operating point: give {option('p_target')} one value.")
        return self.c_miss * prior, self.c_fa * (1 - prior)

    def with_spoofs(self) -> tuple["Costs", float]:
        """The a-DCF as a plain DCF: its operating point, and the share of H2's weight that spoofs carry."""
        miss, nontarget, spoof = np.multiply(self.a_dcf_priors, self.a_dcf_costs).tolist()
        return Costs(0.5, miss, nontarget + spoof), spoof / (nontarget + spoof)

    def describe(self, spoofs: bool = False) -> str:
        """The operating points in words, with those of the a-DCF if there are `spoofs`."""
        priors, costs = (", ".join(f"{x:g}" for x in numbers) for numbers in (self.a_dcf_priors, self.a_dcf_costs))
        return f"{self}" + only_if(
            spoofs, f"; the a-DCF at priors {priors} and costs {costs} (target, non-target, spoof)"
        )

    def __str__(self) -> str:
        priors = " and ".join(f"{prior:g}" for prior in self._priors)
        return f"P(H1) = {priors}, miss cost {self.c_miss:g}, false alarm cost {self.c_fa:g}"


def _numbers(given: float | Sequence[float]) -> tuple[float, ...]:
    return tuple(np.asarray(given, dtype=float).ravel().tolist())


def mean_bits(log_odds_against: Floats, weights: Floats | None = None) -> float:
    """The mean of log2(1 + odds against the truth)."""
    # np.logaddexp(0, x), from functions that numpy vectorises: it is several times quicker.
    nats = np.copysign(log_odds_against, -1.0)
    np.log1p(np.exp(nats, out=nats), out=nats)
    nats += np.maximum(log_odds_against, 0.0)
    return float(nats.mean() if weights is None else (nats * weights).sum() / weights.sum()) / LN2


def given_costs(costs: Costs | None, fields: Mapping[str, Any]) -> Costs:
    """From a function's `costs`, or from the `fields` of those that it was given by name in their place."""
    if costs is None:
        return Costs(**fields)
    if fields or not isinstance(costs, Costs):
        raise InputError("Give a Costs, or its fields by name as in p_target=0.01, but not both.")
    return costs
