"""Draws of a case's natural-log ratio from any source, with whatever else that source records."""

from collections.abc import Mapping
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from bayesfuse.arrays import Floats
from bayesfuse.errors import InputError
from bayesfuse.sampling import names
from bayesfuse.sampling.diagnostics import ess, r_hat, stride
from bayesfuse.sampling.records import MIN_CHAIN_LENGTH

type Source = xr.DataTree | xr.Dataset | xr.DataArray | ArrayLike | CaseDraws
type Label = Literal["H1", "H2"] | None

_MUST_MATCH = {
    "data_fingerprint": "training data",
    "prior_fingerprint": "priors or shapes",
    "case_odds": "case odds",
    "case_strata": "cases' conditions",
}
_SWAPPED = "the traces look swapped. Call bf1(h1, h2) and bf2(h2)."
_BEYOND_CHANCE = 6.0  # standard errors


class CaseDraws:
    """Draws that should have the case under this `label`, or with None be of the training trials alone.

    `llr` is (chain, draw). `divergences` and `stride` are None if the source has no sampler's statistics.
    """

    def __init__(
        self, source: Source, label: Label, case_odds: float | None = None, var_name: str = names.CASE_LLR
    ) -> None:
        trace = source if isinstance(source, xr.DataTree) and source.children else xr.DataTree()
        if kinds := list(by_kind(trace)):
            raise InputError(f"This trace holds one for each kind of H2. Choose one, such as trace[{kinds[0]!r}].")
        self.llr = _chains(_variable(source, var_name))
        self.attrs = trace.attrs
        self._constants = _group(trace, "constant_data")
        self._recorded_odds = self.attrs.get("log_case_odds", self._constants.get(names.CASE_OFFSET))
        self._check_label(label, _group(trace, "observed_data"))
        self.log_odds, self.case_odds = self._odds(case_odds, fixed=label is not None)
        self.pattern_llr = float(self._constants.get(names.PATTERN_LLR, 0.0))
        self.limits = np.asarray(self._constants.get(names.LLR_LIMITS, [-np.inf, np.inf]))
        statistics = _group(trace, "sample_stats")
        self.divergences = int(statistics["diverging"].values.sum()) if "diverging" in statistics else None
        steps = statistics.get("step_size")
        self.stride = None if steps is None else stride(steps.transpose(*names.DRAWS).values, self.llr)
        self._betas: Any = _group(trace, "posterior").get(names.STANDARDISED)

    @cached_property
    def r_hat_and_ess(self) -> tuple[float, float]:
        """The worst over the coefficients of the paper's model, and in any other of the case's ratio.

        A network's units, for one, can swap with no change in the ratio.
        """
        is_paper = self._betas is not None and np.isinf(self.limits).all()
        watched = self._betas.transpose(..., *names.DRAWS).values if is_paper else self.llr
        return r_hat(watched), ess(watched)

    def with_pattern(self, llr: Floats | float) -> Floats:
        """A natural-log Bayes factor of the scores, with that of the pattern of missing ones."""
        return np.asarray(np.clip(llr + self.pattern_llr, *self.limits))

    def require_partner(self, h2: "CaseDraws") -> None:
        """Refuse draws with the case as H2 that do not belong with these, which have it as H1."""
        advice = "Take both from one model and one case."
        for key, what in _MUST_MATCH.items():
            if key in self.attrs and self.attrs[key] != h2.attrs.get(key, self.attrs[key]):
                raise InputError(f"The two traces come from different {what}. {advice}")
        cases = [each._constants[names.CASE].values.tolist() for each in (self, h2) if names.CASE in each._constants]
        if cases[1:] and cases[0] != cases[1]:
            raise InputError(f"The two traces are of different cases, {cases[0]} and {cases[1]}. {advice}")
        if not np.isclose(self.log_odds, h2.log_odds):
            raise InputError(f"The two traces come from different case odds. {advice}")
        # Taking the case as H1 can only raise its ratio.
        if "case_label" not in self.attrs and (fall := h2.llr.mean() - self.llr.mean()) > 0:
            variance = sum(each.llr.var() / ess(each.llr, "mean") for each in (self, h2))
            if fall > _BEYOND_CHANCE * np.sqrt(variance):
                raise InputError(f"The case's ratio is lower in the first draws than in the second: {_SWAPPED}")

    def _check_label(self, wanted: Label, observed: Mapping[Any, xr.DataArray]) -> None:
        """Our own traces, and PyMC's of our graph, say which label the case has."""
        if names.CASE_LABEL in observed:
            found = "H1" if observed[names.CASE_LABEL].values.all() else "H2"
        elif (found := self.attrs.get("case_label", "")) == "" and self._recorded_odds is None:
            return
        if not found and wanted:
            raise InputError("The case had no label when this was sampled. Use bf_from_training.")
        if found and not wanted:
            raise InputError(f"This trace has the case added as {found}. Use bf1 or bf2.")
        if found and found != wanted:
            raise InputError(f"A trace with the case as {found} was given where {wanted} is needed: {_SWAPPED}")

    def _odds(self, given: float | None, *, fixed: bool) -> tuple[float, str]:
        """ln r, and its name. It is `fixed` once the case has been sampled with it."""
        recorded = self._recorded_odds
        if given is None:
            log_odds = 0.0 if recorded is None else float(recorded)
        elif isinstance(given, Real) and 0 < given < np.inf:
            log_odds = float(np.log(given))
            if fixed and recorded is not None and not np.isclose(log_odds, float(recorded)):
                raise InputError(f"This trace was sampled at case odds of {np.exp(float(recorded)):g}, not {given:g}.")
        else:
            raise InputError(f"case_odds must be a number above 0, such as 1 or n1 / n2, not {given!r}.")
        return log_odds, str(self.attrs.get("case_odds", f"{np.exp(log_odds):.4g}" if log_odds else "even"))


def read(source: Source, label: Label, case_odds: float | None, var_name: str) -> CaseDraws:
    """Draws that have been read already are taken as they are, so that their diagnostics are worked out once."""
    return source if isinstance(source, CaseDraws) else CaseDraws(source, label, case_odds, var_name)


def by_kind(source: Source) -> dict[str, xr.DataTree]:
    """The traces against each kind of H2, if this is a tree of those."""
    children = source.children if isinstance(source, xr.DataTree) else {}
    return {name: child for name, child in children.items() if name.startswith(names.AGAINST)}


def _group(trace: xr.DataTree, name: str) -> Mapping[Any, xr.DataArray]:
    return trace[name].data_vars if name in trace.children else {}


def _variable(source: Source, name: str) -> Any:
    if not isinstance(source, xr.DataTree | xr.Dataset):
        return source
    variables = getattr(source, "posterior", source).data_vars
    if name not in variables:
        raise InputError(
            f"The posterior has no {name!r}, only {', '.join(map(repr, variables)) or 'nothing'}. Use "
            "model.sample_augmented(case) or model.sample(case=case), or name the case's natural-log ratio with "
            "var_name=."
        )
    return variables[name]


def _chains(draws: Any) -> Floats:
    wanted = (
        f"Give one trace of sample_augmented, or one case's natural-log ratio as (chain, draw) or (draw,), with at "
        f"least {MIN_CHAIN_LENGTH} draws a chain"
    )
    if isinstance(draws, xr.DataArray):
        is_named = "draw" in draws.dims or "sample" in draws.dims
        draws = draws.squeeze()
        others = [dim for dim in draws.dims if dim not in (*names.DRAWS, "sample")]
        if is_named and others:
            raise InputError(f"{wanted}. Select the case along {others[0]!r}.")
        draws = draws.transpose(*names.DRAWS, ..., missing_dims="ignore")
    try:
        values = np.atleast_2d(np.asarray(draws, dtype=float))
    except (TypeError, ValueError):
        raise InputError(f"{wanted}, not {type(draws).__name__}.") from None
    if values.ndim != 2 or values.shape[1] < max(MIN_CHAIN_LENGTH, len(values)):
        raise InputError(f"{wanted}, not shape {np.shape(draws)}.")
    if not np.isfinite(values).all():
        raise InputError("The draws hold NaN or infinity. Take the log ratio itself, not the logit of a probability.")
    return values
