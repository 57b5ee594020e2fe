"""What a validation found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayesfuse.arrays import Floats
from bayesfuse.casework.limits import METHOD_NAMES, Limits, Method, Range, Support
from bayesfuse.casework.tails import HeldOut
from bayesfuse.errors import option
from bayesfuse.logs import LN10
from bayesfuse.metrics.catalogue import Metric, metrics_for
from bayesfuse.metrics.tally import Tally
from bayesfuse.metrics.thresholds import as_printed, operating_points, point_title, threshold_notes
from bayesfuse.model import Model
from bayesfuse.text import all_true, only_if
from bayesfuse.trials.record import Trials
from bayesfuse.validation.calibration import Calibration
from bayesfuse.validation.cautions import cautions_on
from bayesfuse.validation.comparison import AgainstSystems
from bayesfuse.validation.conditions import Condition
from bayesfuse.validation.criteria import Criterion, Outcome, overall
from bayesfuse.validation.folds import Folds
from bayesfuse.validation.gain import Gain
from bayesfuse.validation.heldout import Holdout, Values
from bayesfuse.validation.other_columns import OtherColumns
from bayesfuse.validation.plan import Plan
from bayesfuse.validation.worst import WorstErrors


@dataclass(frozen=True, eq=False)
class Measured:
    """One set of held-out trials: their `counts`, the `effective` ones, and each metric's value, lower and upper."""

    counts: tuple[int, int]
    effective: tuple[float, float]
    metrics: pd.DataFrame
    criteria: tuple[Criterion, ...]

    @property
    def outcome(self) -> Outcome:
        return overall(self.criteria)


@dataclass(frozen=True, eq=False)
class ConditionResult(Measured):
    condition: Condition
    bounds: Range


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Measured):
    """What `validate` found. `verdict` and `passed` sum it up.

    Attributes
    ----------
    trials : Trials
        Those that were valued: the model's own, by `folds`, or else a separate test set.
    metrics : DataFrame
        Each metric's value, with the lower and upper ends of its interval.
    llr, system_llr : (n,) array, and a mapping of them
        The held-out natural-log Bayes factors: fused, and from each system alone.
    log10_limited : (n,) array
        The values as a case report would give them. Their metrics are `limited_metrics`.
    supports, limits
        The bounds of all trials by each method; and bounds and tail rates by the model's conditions.
    calibration, worst, conditions
        The test of calibration, the most misleading trials, and the results in each group.
    matched
        For measurements: further held-out pairs, with each two numbers of measurements that the data can give.
    other_columns
        The unused columns by which calibration was `tested`, and why any were `left_out`.
    comparison
        Of the fusion with its systems. None with one system.
    gain
        Under the identity shape: the `own_cllr` of the ratios, beside the `default_cllr` after recalibration.
    weights, sensitivity : DataFrame
        The systems' weights, and the effect of other priors. None for the identity shape, or a function.
    """

    model: Model
    holdout: Holdout
    plan: Plan
    resamples: int
    values: Values
    system_llr: Mapping[str, Floats]
    log10_limited: Floats
    limited_metrics: pd.Series
    calibration: Calibration
    other_columns: OtherColumns
    supports: Mapping[Method, Support]
    limits: Limits
    matched: Sequence[HeldOut]
    worst: WorstErrors
    comparison: AgainstSystems | None
    gain: Gain | None
    conditions: tuple[ConditionResult, ...]
    sensitivity: pd.DataFrame | None
    weights: pd.DataFrame | None

    @property
    def trials(self) -> Trials:
        return self.holdout.trials

    @property
    def folds(self) -> Folds | None:
        return self.holdout.folds

    @property
    def llr(self) -> Floats:
        return self.values.llr

    @property
    def support(self) -> Support:
        """The bounds of all trials, by the method that limits cases."""
        return self.supports[self.plan.bounds]

    @cached_property
    def definitions(self) -> dict[str, Metric]:
        return metrics_for(self.plan.costs)

    @cached_property
    def _tally(self) -> Tally:
        tally = Tally.of(self.trials.is_h1, self.llr / LN10)
        return tally if self.trials.clusters is None else replace(tally, effective=self.effective)

    @cached_property
    def thresholds(self) -> pd.DataFrame:
        """Thresholds on the held-out log10 Bayes factors, with their error rates: a row for each operating point."""
        return pd.DataFrame.from_dict(operating_points(self._tally, self.plan.costs), orient="index")

    def printed_threshold(self, threshold: float) -> str:
        """With enough digits to give its error rates."""
        return as_printed(threshold, self._tally.values, 4)

    @property
    def threshold_notes(self) -> list[str]:
        return threshold_notes(self._tally, self.plan.costs)

    @property
    def outcome(self) -> Outcome:
        return "not met" if self.calibration.failures else overall(self.criteria)

    @property
    def passed(self) -> bool:
        return self.outcome == "met"

    @property
    def fusion_helped(self) -> bool | None:
        return None if self.comparison is None else self.comparison.helped

    @property
    def verdict(self) -> str:
        verb = {"met": "meets", "not met": "does not meet", "not shown": "is not shown to meet"}
        return f"The system {verb[self.outcome]} the validation criteria."

    @property
    def advice(self) -> list[str]:
        """What might mend a miscalibration."""
        groups = [test.group for test in self.calibration.failures]
        columns = list(dict.fromkeys(group.column for group in groups if group and group.role in ("by", "other")))
        of_h2 = {each.condition.column for each in self.conditions if each.condition.borrowed == "H1"}
        known = [column for column in columns if column not in of_h2]
        unasked = [column for column in known if column in self.other_columns.tested]
        kinds = next((column for column in columns if column in of_h2), None)
        shape = only_if(not self.model.spec.shape.learns, "the curved shape ")
        remedy = "a model for each" if self.model.scoring.features else f"{shape}with {option('conditions', known)}"
        by_column = {
            f"What a score is worth depends on {' and '.join(known)}. If that is known for a case, "
            f"fit and validate {remedy}.": known,
            f"If a case would not know it, leave it out with {option('not_by', unasked)}.": unasked,
            f"Some values of {kinds} have H2 trials only. If it names kinds of H2, see {option('kinds')}.": kinds,
        }
        advice = all_true(by_column)
        if None in groups:
            advice += self.model.spec.shape.advice
        return advice

    @property
    def cautions(self) -> tuple[str, ...]:
        """What a reader must know, whatever the verdict."""
        failed = [str(each.condition) for each in self.conditions if each.outcome == "not met"]
        separated = self.metrics["value"]["eer_convex_hull"] == 0
        untested = self.calibration.outcome == "not tested"
        return (
            *self.holdout.cautions,
            *self.model.refit_cautions(),
            *cautions_on(self.trials, failed, separated=separated, untested=untested),
        )

    @property
    def design(self) -> str:
        """How the values were held out."""
        test_set = "A separate test set, valued by the model of all training trials."
        return self.model.spec.shape.held_out_proviso or str(self.folds or test_set)

    @property
    def resampled(self) -> str:
        """What the bootstrap drew."""
        return "trials" if self.trials.sources is None else "sources"

    @property
    def heldout(self) -> pd.DataFrame:
        """One row a trial, in the input's order: its fold and log10 Bayes factors."""
        columns: dict[str, np.ndarray] = {} if self.folds is None else {"fold": self.folds.of_trial + 1}
        columns |= {"log10_bf": self.llr / LN10, "llr": self.llr, "log10_bf_limited": self.log10_limited}
        columns |= {f"log10_bf_against_{kind}": self.values.against[kind] / LN10 for kind in self.model.kind_shares}
        return pd.DataFrame(columns | {f"log10_bf_{name}_alone": llr / LN10 for name, llr in self.system_llr.items()})

    @property
    def by_condition(self) -> pd.DataFrame:
        """The metrics in each group, indexed by column, value and metric."""
        tables = {(each.condition.column, each.condition.value): each.metrics for each in self.conditions}
        return pd.concat(tables, names=["column", "condition"]) if tables else self.metrics.iloc[:0]

    def __repr__(self) -> str:
        def span(bounds: Range) -> str:
            return f"from {bounds[0]:z.2f} to {bounds[1]:z.2f}"

        own = [each for each in self.conditions if each.condition.role == "condition" and not each.condition.borrowed]
        limited = "the held-out values support" if self.passed else "a case would be limited to"
        lines = [
            self.verdict,
            *(f"  {line}" for line in (*self.criteria, self.calibration, *self.advice, *self.other_columns.lines())),
            *(str(each) for each in (self.comparison, self.gain) if each),
            f"By the {METHOD_NAMES[self.plan.bounds]}, {limited} log10 Bayes factors {span(self.support.overall)}.",
            *(f"  Where {each.condition}: {span(each.bounds)}." for each in own),
            "Thresholds on the log10 Bayes factor:",
            *(
                f"  {point_title(str(name))}: {self.printed_threshold(point.threshold)}, "
                f"with FAR {point.far:.3%} and FRR {point.frr:.3%}."
                for name, point in self.thresholds.iterrows()
            ),
            *(f"  {note}" for note in self.threshold_notes),
            *self.worst.lines(),
            self.design,
            *(f"Caution: {caution}" for caution in self.cautions),
        ]
        return "\n".join(lines)
