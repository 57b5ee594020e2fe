"""Which systems to keep: forward selection, with held-out figures that allow for the selection."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayesfuse.arrays import Floats, Ints
from bayesfuse.errors import InputError
from bayesfuse.metrics import Costs, cllr
from bayesfuse.model import Model
from bayesfuse.numerics.likelihood import Rows
from bayesfuse.numerics.newton import FLAT, logistic_regression
from bayesfuse.numerics.threads import map_threads, one_blas_thread
from bayesfuse.progress import progress
from bayesfuse.spec.dependence import WIDEST_LLR
from bayesfuse.trials.record import Trials, some_of_each_class
from bayesfuse.trials.scores import class_shares
from bayesfuse.validation.folds import Scheme, make_folds, model_folds
from bayesfuse.validation.heldout import held_out, of_systems, rows_by_fold, spec_in_folds
from bayesfuse.validation.intervals import Bootstrap, Resampled
from bayesfuse.validation.plan import MIN_RESAMPLES, Plan

_MOST_SEARCHED = 10_000  # trials of each class, by which the order is found


def select(model: Model, folds: int | None = None, resamples: int | None = None) -> pd.DataFrame:
    """The table that `select_systems` describes, for a model of all the systems."""
    trials = model.trials
    count = len(model.systems)
    seed = model.spec.random_state
    Plan(resamples=resamples)  # It checks the number.
    if count < 2:
        raise InputError(f"There is just one system, {model.systems[0]!r}, so there is nothing to choose from.")
    split = model_folds(model, _grouped(trials), folds)
    spec = spec_in_folds(model)
    llr = np.empty((count, len(trials.is_h1)))

    def select_without(rows: Ints) -> list[int]:
        """A fold makes its own choice, so that the trials which judge a choice have had no part in it."""
        own = model.refit(trials.take(split.training_rows(rows[0])), spec, quick=True)
        order = forward_order(own)
        cases = trials.cases.take(rows)
        for size in range(1, count + 1):
            chosen = sorted(order[:size])
            llr[size - 1, rows] = of_systems(own, chosen).value(replace(cases, scores=cases.scores[:, chosen])).llr
        advance(1)
        return order

    with progress("Selecting systems", len(split) + 1) as advance, one_blas_thread():
        try:
            order = forward_order(model.refit(spec=spec, quick=True))
            advance(1)
            orders = map_threads(select_without, rows_by_fold(split), work=0 if spec.needs_pymc else np.inf)
        except InputError as error:
            raise InputError(f"Selection holds trials out twice over, and too little was left. {error}") from None
        bootstrap = Bootstrap(trials, resamples or 1000, Costs(), seed)
        table = _steps(bootstrap, llr)
        fair = np.empty(len(trials.is_h1))
        # Stopping at the first set that looks as good as all is a choice too. So each fold stops where the others say.
        for rows in rows_by_fold(split):
            others = split.training_rows(rows[0])
            theirs = _steps(Bootstrap(trials.take(others), MIN_RESAMPLES, Costs(), seed), llr[:, others])
            fair[rows] = llr[_enough(theirs) - 1, rows]

    sizes = table.index
    enough = _enough(table)
    table.insert(0, "system", [model.systems[k] for k in order])
    table["agreement"] = [np.mean([set(own[:size]) == set(order[:size]) for own in orders]) for size in sizes]
    table["keep"] = sizes <= enough
    table["expected_cllr"] = np.where(sizes == enough, max(cllr(trials.is_h1, fair), table["cllr"][enough]), np.nan)
    table.attrs["notes"] = model.notes()
    return table


def _grouped(trials: Trials) -> Scheme:
    return "stratified" if trials.sources is None else "grouped"


def _steps(bootstrap: Bootstrap, llr: Floats) -> pd.DataFrame:
    """Each step's Cllr, gain and excess, with their intervals, from the (steps, trials) held-out values."""
    costs = bootstrap.cllr_of_each([np.zeros(llr.shape[1]), *llr])
    draws = np.vstack([costs.values, costs.draws])
    columns: dict[str, pd.Series] = {}
    for name, values in {"cllr": draws[:, 1:], "gain": -np.diff(draws), "excess": draws[:, 1:] - draws[:, -1:]}.items():
        ends = Resampled(pd.Series(values[0]), pd.DataFrame(values[1:])).table()
        columns |= {name: ends["value"], f"{name}_lower": ends["lower"], f"{name}_upper": ends["upper"]}
    return pd.DataFrame(columns).set_axis(pd.RangeIndex(1, len(llr) + 1, name="systems"))


def _enough(steps: pd.DataFrame) -> int:
    """The fewest systems that are not shown to be worse than all. Without intervals, all are kept."""
    return int(min(steps.index[steps["excess_lower"] <= 0], default=len(steps)))


def forward_order(model: Model) -> list[int]:
    """The systems' places, each the one that most lowers the held-out Cllr of those before it.

    Fitting the whole model for every candidate in every fold would take too long. So each system's held-out values are
    found once, and a candidate is judged by a logistic regression on those, as in stacking (Wolpert 1992). A system
    may also help by correcting another, which its own values would not show, so its ranks stand beside them.
    """
    trials = model.trials.take(np.sort(np.concatenate(some_of_each_class(model.trials.is_h1, _MOST_SEARCHED))))
    # Each half of the sources is valued by the other. Pairs across the halves would leave nothing to learn from.
    halves = make_folds(trials, _grouped(trials), 2, model.spec.random_state)
    model = model.refit(trials)
    rows = np.flatnonzero(np.equal(*halves.blocks))
    alone = np.column_stack(
        [held_out(of_systems(model, [k]), halves, rows=rows).llr for k in range(len(model.systems))]
    )
    valued = trials.take(rows)
    scores = pd.DataFrame(valued.scores)
    is_h1 = valued.is_h1
    ranks = np.nan_to_num(ndtri((scores.rank() / (scores.count() + 1)).to_numpy()))
    weights = class_shares(is_h1) * 2 * min(valued.counts)

    def stacked_cllr(systems: list[int]) -> float:
        columns = np.vstack([np.ones(len(is_h1)), alone.T[systems].clip(-WIDEST_LLR, WIDEST_LLR), ranks.T[systems]])
        prior_sds = np.append(FLAT, np.ones(len(columns) - 1))
        stack = logistic_regression(Rows.labelled(columns.copy(), is_h1, weights), prior_sds)
        return cllr(is_h1, stack @ columns)

    order = [int(np.argmin([cllr(is_h1, values) for values in alone.T]))]
    while rest := [k for k in range(len(model.systems)) if k not in order]:
        order.append(min(rest, key=lambda k: stacked_cllr([*order, k])))
    return order


def advice(table: pd.DataFrame) -> str:
    """The table's finding, in words."""
    kept = table[table["keep"]]
    last = kept.iloc[-1]
    names = ", ".join(kept["system"])
    figure = f"held-out Cllr, allowing for the selection, is {last['expected_cllr']:.4f}"
    if np.isnan(last["excess_upper"]):
        return f"There are too few sources or trials for intervals, so keep all the systems. Their {figure}."
    if len(kept) == len(table):
        return f"Keep all {len(table)} systems: every smaller set in the table is shown to be worse. Their {figure}."
    return (
        f"Keep {names}: the smallest set that is not shown to be worse than all {len(table)} systems. Its {figure}, "
        f"against {table['cllr'].iloc[-1]:.4f} for all. It may be worse by up to {last['excess_upper']:.4f}."
    )
