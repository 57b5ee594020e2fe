"""The fusion paper's experiment, with the Bayes factor beside its fusions."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesfuse.arrays import Bools, Floats
from bayesfuse.errors import InputError
from bayesfuse.metrics import Costs, ErrorRates, Tally, eer
from bayesfuse.metrics.curves import Curve, det_curve
from bayesfuse.model import Model
from bayesfuse.studies.fusion_method import (
    SeparatedError,
    ml_fusion,
    naive_bayes_fusion,
)
from bayesfuse.studies.fusion_selection import best_systems, least_correlated_systems, rank_systems
from bayesfuse.trials.labels import canonical, h1_mask
from bayesfuse.trials.record import Trials
from bayesfuse.trials.scores import blank_codes, case_matrix
from bayesfuse.trials.transforms import transform_scores

if TYPE_CHECKING:
    from bayesfuse.estimator import Fusion

ALONE = "alone"
ML = "maximum likelihood"
NAIVE = "naive Bayes"
BF = "Bayes factor"


@dataclass(frozen=True, eq=False)
class Outcome:
    """How one system or fusion does on the test trials. What needs LLRs is NaN or None if it has none.

    `at_half` is at a posterior of 0.5 with the training odds as prior, and `at_costs` at the study's costs.
    """

    det: Curve
    eer: float
    eer_empirical: float
    cllr: float = np.nan
    at_half: ErrorRates | None = None
    at_costs: ErrorRates | None = None


@dataclass(frozen=True, eq=False)
class Selection:
    """A set of systems, and the outcome of each way to fuse them: None where that fusion does not exist."""

    title: str
    systems: tuple[str, ...]
    fusions: dict[str, Outcome | None]


@dataclass(frozen=True, eq=False)
class FusionStudy:
    """`selections` are the paper's Figures 1 to 3: all systems, the least correlated, and the best."""

    alone: dict[str, Outcome]
    selections: tuple[Selection, ...]
    ranking: "pd.Series[float]"
    costs: Costs
    case_odds: str
    simulated: bool
    notes: tuple[str, ...]

    def table(self) -> pd.DataFrame:
        """One row for each system and each fusion. Rates are fractions."""
        rows = [{"systems": name, "method": ALONE} | self._numbers(each) for name, each in self.alone.items()]
        for selection in self.selections:
            for method, outcome in selection.fusions.items():
                rows.append({"systems": selection.title, "method": method} | self._numbers(outcome))
        table = pd.DataFrame(rows)
        table["case_odds"] = np.where(table["method"] == BF, self.case_odds, "")
        return self._marked(table)

    def ranking_table(self) -> pd.DataFrame:
        """The systems by the size of their standardised weight, and which of the smaller sets hold each."""
        table = self.ranking.rename_axis("system").reset_index(name="standardised_weight")
        member = {each.title: table["system"].isin(each.systems) for each in self.selections[1:]}
        return self._marked(table.assign(estimate=str(self.ranking.name), **member))

    def _marked(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(data="simulated") if self.simulated else table

    def _numbers(self, outcome: Outcome | None) -> dict[str, float | str]:
        if outcome is None:
            return {"note": "does not exist: the training classes are separated"}
        half, stated = (rates or ErrorRates(np.nan, np.nan) for rates in (outcome.at_half, outcome.at_costs))
        return {
            "eer_convex_hull": outcome.eer,
            "eer_empirical": outcome.eer_empirical,
            "cllr": outcome.cllr,
            "far_at_half": half.far,
            "frr_at_half": half.frr,
            "far_at_costs": stated.far,
            "frr_at_costs": stated.frr,
            "act_dcf": self.costs.dcf(stated.frr, stated.far),
            "note": "" if outcome.at_half else "no maximum-likelihood LLRs: the training classes are separated",
        }


def fusion_study(
    fitted: "Fusion",
    scores: ArrayLike,
    labels: ArrayLike,
    *,
    k: int | None = None,
    costs: Costs | None = None,
    positive: object = None,
    simulated: bool = False,
) -> FusionStudy:
    """Choose and fuse systems on the training trials of a fitted model, and judge them on these test trials.

    Parameters
    ----------
    fitted : Fusion
        Without conditions, quality or kinds.
    scores : (n, systems) array-like or DataFrame
    labels : (n,) array-like
    k : int, optional
        How many systems to choose: 3 as in the paper, or 2 if there are only three.
    costs : Costs, optional
        The operating point of the actual DCF.
    positive : optional
        The label that means H1, if the test labels are neither the training ones nor a known pair.
    simulated : bool
        Mark each figure and table as simulated.

    Examples
    --------
    >>> import bayesfuse as bf
    >>> train, test = (table[::200] for table in bf.simulated_fusion_scores())
    >>> systems = ["sim11", "sim12"]
    >>> fusion = bf.Fusion(shape="linear").fit(train[systems], train.label)
    >>> study = fusion_study(fusion, test[systems], test.label)
    >>> study.table().method.unique().tolist()
    ['alone', 'maximum likelihood', 'naive Bayes', 'Bayes factor']
    """
    model = fitted.directed_model()
    if model.spec.context or model.training.kinds:
        raise InputError("The fusion paper's method knows no conditions, quality or kinds. Fit the model without them.")
    systems = model.systems
    costs = costs or Costs()
    settings = model.spec
    k = (3 if len(systems) > 3 else min(2, len(systems))) if k is None else k
    cases = blank_codes(case_matrix(scores, systems, by_name=model.named), settings.missing_codes)
    train, train_note = _complete(model.trials, "Training")
    test, test_note = _complete(Trials(cases, _test_h1(model, labels, positive), systems), "Test")
    x_train, x_test = (
        pd.DataFrame(transform_scores(part, systems, settings.transforms, model.training.logit_limits), columns=systems)
        for part in (train.scores, test.scores)
    )

    cautions: list[str] = []

    def judge(llr: Floats) -> Outcome:
        tally = Tally.of(test.is_h1, llr)
        half = tally.error_rates(np.log(train.counts[1] / train.counts[0]))
        stated = tally.error_rates(costs.llr_threshold)
        return Outcome(det_curve(tally), tally.eer(), tally.eer("empirical"), tally.cllr(), half, stated)

    def alone(system: str) -> Outcome:
        with suppress(SeparatedError):
            return judge(ml_fusion(x_train[[system]], train.is_h1).llr(x_test))
        sign = 1 if eer(train.is_h1, x_train[system]) < eer(train.is_h1, -x_train[system]) else -1
        tally = Tally.of(test.is_h1, sign * x_test[system])
        return Outcome(det_curve(tally), tally.eer(), tally.eer("empirical"))

    def fuse(title: str, chosen: list[str]) -> Selection:
        fusions: dict[str, Outcome | None] = {ML: None, NAIVE: None}
        for method, fit in ((ML, ml_fusion), (NAIVE, naive_bayes_fusion)):
            with suppress(SeparatedError):
                fusions[method] = judge(fit(x_train[chosen], train.is_h1).llr(x_test))
        valued = model.value(np.where(np.isin(systems, chosen), test.scores, np.nan))
        cautions.extend(valued.warnings())
        fusions[BF] = judge(valued.llr)
        return Selection(title, tuple(chosen), fusions)

    choices = {
        f"all {len(systems)}": list(systems),
        f"{k} least correlated": least_correlated_systems(x_train, train.is_h1, k),
        f"{k} best": best_systems(x_train, train.is_h1, k),
    }
    return FusionStudy(
        alone={system: alone(system) for system in systems},
        selections=tuple(fuse(title, chosen) for title, chosen in choices.items()),
        ranking=rank_systems(x_train, train.is_h1),
        costs=costs,
        case_odds=settings.case_odds,
        simulated=simulated,
        notes=(
            train_note,
            test_note,
            f"Bayes factors: {settings.shape.name} shape; {settings.case_odds} case odds; prior {settings.prior}.",
            *dict.fromkeys(cautions),
        ),
    )


def _test_h1(model: Model, labels: ArrayLike, positive: object) -> Bools:
    """The test labels are read as the training labels were, if they are the same two."""
    if positive is None and set(map(canonical, pd.unique(np.ravel(labels)))) == set(map(canonical, model.labels)):
        positive = model.labels[0]
    return h1_mask(labels, positive)


def _complete(trials: Trials, role: str) -> tuple[Trials, str]:
    """The trials that have every score, as the paper's fusions need, and a sentence that counts them."""
    keep = ~np.isnan(trials.scores).any(axis=1)
    n1 = np.count_nonzero(keep & trials.is_h1)
    n2 = np.count_nonzero(keep & ~trials.is_h1)
    if not (n1 and n2):
        raise InputError(f"No {'H2' if n1 else 'H1'} {role.lower()} trial has a score from every system.")
    note = f"{role}: {n1:,} H1 and {n2:,} H2 trials."
    if not keep.all():
        note += f" Left out for a missing score: {trials.counts[0] - n1:,} H1 and {trials.counts[1] - n2:,} H2."
    return trials.take(keep), note
