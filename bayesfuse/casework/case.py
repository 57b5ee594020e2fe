"""Everything that a report says about one case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bayesfuse.arrays import Floats
from bayesfuse.casework.limits import LEVEL, Range
from bayesfuse.casework.positions import Position, positions
from bayesfuse.casework.priors import prior_variants
from bayesfuse.casework.record import ValidationRecord
from bayesfuse.casework.tails import HeldOut, Rate, Tail
from bayesfuse.engines.posterior import STATED
from bayesfuse.errors import InputError, option
from bayesfuse.logs import LN10
from bayesfuse.model import Model
from bayesfuse.model.case_notes import outside_training
from bayesfuse.model.parts import Part
from bayesfuse.model.screening import Screened
from bayesfuse.progress import progress
from bayesfuse.text import first_true, only_if
from bayesfuse.trials.context import combinations
from bayesfuse.trials.item_facts import ItemFacts, far_advice
from bayesfuse.trials.record import Cases

if TYPE_CHECKING:
    from bayesfuse.sampling.estimates import Estimate

CHECK_DRAWS = 20_000  # The plain graph is slow, and the check states its own error.
AGREEMENT = 4  # standard errors
MAX_ITEMS = 24  # questioned ones in a report
_AT_BOUND = 0.05  # in log10: the model's own bound is approached, and never reached


@dataclass(frozen=True)
class Kind:
    """The case against one kind of H2. Its value is limited, if there is a validation."""

    name: str
    share: float
    log10_bf_reported: float
    interval: Range | None


@dataclass(frozen=True, eq=False)
class Case:
    """One case, as `assess_case` valued it. Every value and range is in log10.

    Attributes
    ----------
    scores, context : mappings
        The scores that were used, and the case's conditions and quality.
    log10_bf, log10_bf_error, log10_lr_plugin, note
        As in `Fusion.evidence`. A report's headline is `log10_bf_reported`.
    interval : (float, float) or None
        The posterior's, of the likelihood ratio. With `kinds`, each has its own instead.
    log10_bf_narrower, log10_bf_wider, positions
        The value under other priors, and each score's place in training. NaN and empty without the training trials.
    effective : (float, float)
        The independent H1 and H2 trials behind the value: the held-out ones behind its bounds, if it is validated.
    outside : tuple of str
        The systems whose score is beyond their training scores.
    bounds, heldout
        With a `validation`: the range to which it limits the value, and the held-out trials that are most like the
        case. Those are of its condition, or of items with its numbers of measurements.
    own_bounds : (float, float)
        Those that the size of the training set puts on the model's value.
    between_classes : bool
        Whether every held-out trial of the class that the value favours had a stronger one. It is then reported as 1.
    is_unsupported : bool
        Whether the training trials lack a class under the case's conditions.
    has_all_features : bool
        If not, the `model` is one of the features that the case has, and the `validation` that of the whole model.
    checks : tuple of Estimate
        BF1 and BF2, if they were asked for.
    """

    model: Model
    screened: Screened
    scores: Mapping[str, float]
    context: Mapping[str, str]
    log10_bf: float
    log10_bf_error: float
    log10_lr_plugin: float
    note: str
    interval: Range | None
    kinds: tuple[Kind, ...]
    effective: tuple[float, float]
    outside: tuple[str, ...]
    validation: ValidationRecord | None = None
    bounds: Range | None = None
    own_bounds: Range = (-np.inf, np.inf)
    between_classes: bool = False
    heldout: HeldOut | None = None
    is_unsupported: bool = False
    has_all_features: bool = True
    checks: tuple["Estimate", ...] = ()

    # Only the annex shows these three. Each takes a fit, or a pass over the training trials, so it waits to be asked.
    @property
    def log10_bf_narrower(self) -> float:
        return self._under_other_priors.get("narrower", np.nan)

    @property
    def log10_bf_wider(self) -> float:
        return self._under_other_priors.get("wider", np.nan)

    @cached_property
    def positions(self) -> tuple[Position, ...]:
        return positions(self.model, self.screened) if self.model.has_trials else ()

    @cached_property
    def _under_other_priors(self) -> dict[str, float]:
        variants = prior_variants(self.model).items()
        return {name: float(variant.value(self.screened.cases).llr[0] / LN10) for name, variant in variants}

    @property
    def log10_bf_reported(self) -> float:
        """The headline: the Bayes factor, limited to what the validation supports if there is one."""
        if self.between_classes:
            return 0.0
        return self.log10_bf if self.bounds is None else float(np.clip(self.log10_bf, *self.bounds))

    @property
    def at_validation_limit(self) -> bool:
        """Whether the validation's bound sets the reported value, and leaves it some strength."""
        return self.log10_bf_reported not in (0, self.log10_bf)

    @property
    def at_limit(self) -> bool:
        """Whether that bound or the model's own, and not the scores, sets the reported value."""
        reported = self.log10_bf_reported
        lower, upper = self.own_bounds
        return self.at_validation_limit or (reported != 0 and not lower + _AT_BOUND < reported < upper - _AT_BOUND)

    @property
    def tails(self) -> Sequence[Tail]:
        """The `heldout` values. They hold only at the shares of the kinds that were validated."""
        return self.heldout.tails if self.heldout and not self.other_shares else ()

    @property
    def why_not_evaluated(self) -> str:
        """If a guard, and not the evidence, sets the reported value to 1: the reason. Otherwise it is empty."""
        if self.log10_bf_reported:
            return ""
        items = self.items
        favoured = "H1" if self.log10_bf > 0 else "H2"
        reasons = {
            f"every held-out {favoured} trial gave a stronger value than the model’s, so none was like this case": (
                self.between_classes
            ),
            f"the validation supports no value that favours {favoured} in a case like this": self.log10_bf,
            "the items differ in a feature by more than items of one source can, which the scores overlook": (
                items and items.unlike.any()
            ),
            "both items lie outside the population, and nothing shows how often such items agree by chance": (
                items and items.held_back.any()
            ),
            "the training trials lack a class under the conditions of this case": self.is_unsupported,
            "there is nothing to compare" if items else "the case has no score": not self.scores,
        }
        return first_true(reasons)

    @property
    def item_counts(self) -> tuple[int, int] | None:
        """Where the case compares measurements: how many its questioned and its known item have."""
        if self.items is None or self.items.values is None:
            return None
        questioned, known = self.items.values.counts[self.items.places[0]].tolist()
        return questioned, known

    @property
    def rates(self) -> tuple[Rate, ...]:
        """How often held-out values were at least as strong as the reported one."""
        return tuple(tail.rate(self.log10_bf_reported) for tail in self.tails if self.log10_bf_reported)

    @property
    def items(self) -> ItemFacts | None:
        """Where the case compares measurements: what the guards found in its items."""
        return self.screened.cases.items

    @property
    def missing(self) -> tuple[str, ...]:
        return tuple(system for system in self.model.systems if system not in self.scores)

    @property
    def other_shares(self) -> bool:
        """Whether the kinds' shares differ from those that were validated."""
        validated = self.model.kind_shares if self.validation is None else self.validation.kind_shares
        return any(not np.isclose(share, validated[kind]) for kind, share in self.model.kind_shares.items())

    def check_outcome(self, estimate: "Estimate") -> str:
        """What an estimate from draws says of the unlimited value."""
        if not estimate.reliable:
            return f"no check, as the draws are not reliable ({'; '.join(estimate.problems)})"
        if self.differs_from(estimate):
            return f"DIFFERS by more than {AGREEMENT} standard errors"
        return f"agrees within {AGREEMENT} standard errors"

    def differs_from(self, estimate: "Estimate") -> bool:
        """Whether a reliable estimate contradicts the unlimited value."""
        # Our stated error is several standard errors, and the estimate's is one.
        error = np.hypot(estimate.error, self.log10_bf_error / STATED)
        return estimate.reliable and abs(estimate.log10 - self.log10_bf) > AGREEMENT * error


def assess_case(
    model: Model, scores: Cases | ArrayLike, validation: ValidationRecord | None = None, check: bool = False
) -> Case:
    """Value one case for a report. A far score that may be a failure code, or in other units, is refused.

    Parameters
    ----------
    model : Model
        `fusion.model_` or `validation.model`. `model.valuing_with(kind_shares=...)` changes the kinds' shares.
    scores : mapping or (systems,) array-like
        The case's scores, with its conditions and quality if the model has any.
    validation : ValidationRecord, optional
        From `read_validation`. It limits the value.
    check : bool
        Add BF1 and BF2 from draws of the plain PyMC model, which shares no density with the fast route.

    Examples
    --------
    >>> from bayesfuse import Fusion
    >>> model = Fusion(shape="linear").fit([1.0, 2.0, 4.0, -1.0, 0.0, 1.5], [1, 1, 1, 0, 0, 0]).model_
    >>> round(assess_case(model, [3.0]).log10_bf, 1)
    1.1
    """
    case = model.screen(scores)
    if len(case.scores) != 1:
        several = only_if(case.cases.items, " For several questioned items, use assess_items.")
        raise InputError(f"A case report is of one case, not {len(case.scores)}.{several}")
    case.refuse_doubtful()
    validation = validation and validation.for_model(model)
    if (items := case.cases.items) is not None:
        if items.far.any() and items.notes is not None:
            raise InputError(f"The training items cannot speak for this case: {items.notes[0]}. {far_advice()}")
        if check and items.held_back.any():
            raise InputError(f"A guard limits this value, so draws cannot check it. Omit {option('check')}.")
    whole = model
    for model, _, own in case.cases.by_stand_in():
        case = model.screen(own)
    assessed = _unlimited(model, case, _checks(model, case.cases) if check else ())
    assessed = replace(assessed, has_all_features=model is whole)
    if validation:
        return _limited(assessed, validation)
    if np.isinf(assessed.log10_bf):
        raise InputError(
            "The case's likelihood ratio is 0 or infinite, which no trials could bear out. Give the system's "
            f"{option('validation')}, which limits it."
        )
    return assessed


def assess_items(
    model: Model, cases: Cases, validation: ValidationRecord | None = None, check: bool = False
) -> list[Case]:
    """Value each of up to 24 questioned items against one known item, for one report.

    Parameters
    ----------
    model : Model
        `comparison.model_`.
    cases : Cases
        From `comparison.cases(questioned, known)`.
    validation, check
        As in `assess_case`. Only a single item can be checked.

    Returns
    -------
    list of Case
        One for each questioned item. Their values are not independent, so never multiply them.

    Examples
    --------
    >>> from bayesfuse import Comparison
    >>> rng = np.random.default_rng(0)
    >>> sources = np.arange(60).repeat(2)
    >>> comparison = Comparison().fit(rng.normal(size=(60, 2))[sources] + rng.normal(0, 0.2, (120, 2)), sources)
    >>> cases = comparison.cases([[0.5, 1.0], [-1.0, 0.0]], [0.6, 0.9])
    >>> [case.log10_bf > 0 for case in assess_items(comparison.model_, cases)]
    [True, False]
    """
    if (items := cases.items) is None or items.values is None or np.ptp(items.places[:, 1]):
        raise InputError("A report compares questioned items with one known item. Give their `Comparison.cases`.")
    if len(cases) > (1 if check else MAX_ITEMS):
        most = f"{option('check')} takes one questioned item" if check else f"A report takes up to {MAX_ITEMS} items"
        raise InputError(f"{most}, and there are {len(cases):,}.")
    assessed = []
    for row, place in enumerate(items.places[:, 0]):
        try:
            assessed.append(assess_case(model, cases.take(slice(row, row + 1)), validation, check))
        except InputError as error:
            raise InputError(only_if(len(cases) > 1, f"Item {items.values.names[place]}: ") + str(error)) from None
    return assessed


def _unlimited(model: Model, case: Screened, checks: tuple["Estimate", ...]) -> Case:
    """As the model alone values it."""
    with progress("Valuing the case"):
        value = model.value(case.cases, explain=True)
        group = model.one_case(case.cases)
    row = value.table().iloc[0]
    kinds = tuple(
        Kind(part.kind, part.share, row[f"log10_bf_against_{part.kind}"], _interval(part))
        for part in group.parts
        if model.kind_shares
    )
    given = zip(model.systems, case.cases.scores[0].tolist(), case.scores[0], strict=True)
    h1_counts, h2_counts = np.concatenate([part.counts() for part in group.parts]).T
    is_held_back = case.cases.items is not None and case.cases.items.held_back.any() and not value.llr.any()
    [outside] = outside_training(group.parts, model.systems, value.outside)
    return Case(
        model=model,
        screened=case,
        scores={system: score for system, score, used in given if not np.isnan(used)},
        context={} if case.context is None else {str(name): _text(cell) for name, cell in case.context.iloc[0].items()},
        log10_bf=float(row["log10_bf"]),
        log10_bf_error=float(row["log10_bf_error"]),
        log10_lr_plugin=float(row["log10_lr_plugin"]),
        note=row["note"],
        interval=None if kinds or is_held_back else _interval(group.parts[0]),
        kinds=kinds,
        effective=(h1_counts.min(), h2_counts.sum()),
        outside=tuple(compress(model.systems, outside)),
        own_bounds=_in_log10(group.mixed(Part.limits)),
        is_unsupported=value.unsupported.item(),
        checks=checks,
    )


def _limited(case: Case, validation: ValidationRecord) -> Case:
    """With what the validation's held-out trials say of it."""
    limits = validation.limits
    context = case.screened.context

    def bounds(shares: Mapping[str, float]) -> Range:
        lower, upper = replace(limits, shares=shares).bounds(Cases(case.screened.scores, context))
        return lower.item(), upper.item()

    def within_bounds(kind: Kind) -> Kind:
        return replace(kind, log10_bf_reported=float(np.clip(kind.log10_bf_reported, *bounds({kind.name: 1.0}))))

    [condition] = combinations(context, 1)
    return replace(
        case,
        validation=validation,
        heldout=validation.heldout_like(condition, case.item_counts),
        bounds=bounds(limits.shares),
        kinds=tuple(map(within_bounds, case.kinds)),
        between_classes=limits.between_classes(np.array([case.log10_bf]), context).item(),
        effective=validation.effective.get(condition, (0.0, 0.0)) if validation.effective else case.effective,
    )


def _checks(model: Model, case: Cases) -> tuple["Estimate", ...]:
    from bayesfuse.model.traces import check_case  # It loads PyMC.

    return check_case(model, case, draws=CHECK_DRAWS)


def _interval(part: Part) -> Range | None:
    """None if nothing was learnt of the case's ratio, as when it has no scores or is a system's own."""
    lower, upper = _in_log10(part.ratio_quantiles([(1 - LEVEL) / 2, (1 + LEVEL) / 2]))
    return (lower, upper) if lower < upper else None


def _in_log10(ends: Floats) -> Range:
    """Of one case's (1, 2) natural logs."""
    [(lower, upper)] = (ends / LN10).tolist()
    return lower, upper


def _text(cell: object) -> str:
    return f"{cell:.10g}" if isinstance(cell, float) else str(cell)
