"""The work that is timed, by bayesfuse and by its peers. Each job runs in a process of its own."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

import bayesfuse as bf
from bayesfuse.arrays import Bools, Floats, Ints
from bayesfuse.logs import LN10
from benchmarks import plain, reference
from benchmarks.data import PAPER_CASES, correlated_scores, paper_scores
from benchmarks.measure import Measured, timed

type Method = Callable[[Floats, Bools, Floats], Floats]

type Shape = Literal["curved", "linear"]

SHAPES: tuple[Shape, ...] = ("curved", "linear")
SOLVERS = ("lbfgs", "newton-cholesky")
FORTY = "40 systems"
_WARM_UP_TRIALS = 20_000  # enough to load the code that a large set needs


def bayes_factors(shape: Shape, scores: Floats, is_h1: Bools, cases: Floats) -> Floats:
    return bf.Fusion(shape=shape).fit(scores, is_h1).log10_bf(cases)


def plug_in(solver: str, scores: Floats, is_h1: Bools, cases: Floats) -> Floats:
    """scikit-learn without a penalty. Its default tolerance of 1e-4 stops short of the maximum."""
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression(alpha=0, solver=solver, tol=1e-6, max_iter=1000).fit(scores, is_h1)
    return np.asarray(fitted.decision_function(cases) - np.log(is_h1.sum() / (~is_h1).sum())) / LN10


def _checked(cases: Floats) -> Ints:
    """The rows that are compared with the reference: fifty ordinary ones, and the twenty most extreme."""
    order = np.argsort(cases.sum(axis=1))
    return np.concatenate([np.arange(50), order[:10], order[-10:]])


def fusion(method: Method, trials: int, cases: int, systems: int, repeats: int = 3) -> Measured[Floats]:
    (scores, is_h1), unknown = correlated_scores(trials, systems), correlated_scores(cases, systems, seed=1)[0]
    method(scores[:_WARM_UP_TRIALS, :4], is_h1[:_WARM_UP_TRIALS], unknown[:_WARM_UP_TRIALS, :4])
    measured = timed(lambda: method(scores, is_h1, unknown), repeats, warm_up=False)
    return replace(measured, result=measured.result[_checked(unknown)])


def fusion_reference(trials: int, cases: int, systems: int) -> Floats:
    unknown = correlated_scores(cases, systems, seed=1)[0]
    return reference.linear(*correlated_scores(trials, systems), unknown[_checked(unknown)])


def small_set(method: Method, name: str, data: Path) -> Measured[Floats]:
    """100 + 100 trials of a real set, or of 40 simulated systems, and up to 2,000 cases."""
    from benchmarks.quality.sets import Labelled, ScoreSet, real_sets

    if name == FORTY:
        scores = ScoreSet(name, Labelled(*correlated_scores(15_000, 40)))
    else:
        scores = next(each for each in real_sets(data) if each.name.startswith(name))
    train, test = scores.subset((100, 100), 0)
    return timed(lambda: method(*train, test.scores))


def many_conditions() -> Measured[Floats]:
    """One system, with 25 + 75 trials in each of 200 conditions that differ in level and strength; 2,000 cases."""
    import pandas as pd

    rng, rows = np.random.default_rng(0), np.arange(20_000)
    is_h1, condition = rows % 4 == 0, rows // 4 % 200
    scores = rng.normal(is_h1 * (1.5 + condition / 200) + rng.normal(0, 0.5, 200)[condition])
    table = pd.DataFrame({"score": scores, "condition": condition})
    bayes_factors("curved", *paper_scores(), PAPER_CASES)
    return timed(lambda: bf.Fusion(conditions="condition").fit(table, is_h1).log10_bf(table[:2000]), 1, warm_up=False)


def many_patterns() -> Measured[Floats]:
    """15,928 trials of 12 systems, and 1,000 cases that each lack a random tenth of their scores."""
    (scores, is_h1), cases = correlated_scores(15_928, 12), correlated_scores(1000, 12, seed=1)[0]
    cases[np.random.default_rng(2).random(cases.shape) < 0.1] = np.nan
    bayes_factors("curved", scores[:, :3], is_h1, scores[:10, :3])
    return timed(lambda: bayes_factors("curved", scores, is_h1, cases), 1, warm_up=False)


def paper_values(shape: Shape) -> Measured[Floats]:
    scores, is_h1 = paper_scores()
    return timed(lambda: bayes_factors(shape, scores, is_h1, PAPER_CASES[:, None]), repeats=11)


def paper_reference() -> Floats:
    return reference.linear(*paper_scores(), PAPER_CASES[:, None])


def paper_sampled(shape: Shape) -> Measured[tuple[float, float]]:
    """BF1 of the last case, and the mean effective draws of its two traces."""
    sample = partial(bf.Fusion(shape=shape).fit(*paper_scores()).sample_augmented, PAPER_CASES[-1], progress=False)
    sample(draws=1000)
    measured = timed(lambda: sample(draws=plain.DRAWS), repeats=1, warm_up=False)
    effective = np.mean([plain.effective_draws(trace) for trace in measured.result])
    return Measured(measured.seconds, measured.megabytes, (bf.bf1(*measured.result).log10, float(effective)))


def small_fit() -> Measured[None]:
    from sklearn.linear_model import LogisticRegression

    scores, is_h1 = correlated_scores(1000, 3)
    measured = timed(lambda: LogisticRegression().fit(scores, is_h1), repeats=101)
    return Measured(measured.seconds, measured.megabytes, None)


def one_case(path: Path, extreme: bool) -> Measured[Floats]:
    """From a saved model of the small table: a case between the classes, or each system at its highest."""
    model, scores = bf.load(path), correlated_scores(1000, 3)[0]
    assert isinstance(model, bf.Fusion)
    case = scores.max(axis=0, keepdims=True) if extreme else np.ones((1, 3))
    return timed(lambda: model.log10_bf(case), repeats=101)


def structured(
    shape: Shape, trials: int, systems: int, conditions: int = 1, kinds: int = 1, patterns: int = 1, repeats: int = 3
) -> Measured[None]:
    """A fit and 1,000 cases. Conditions and kinds change the scores' worth; the cases lack systems in `patterns`."""
    import pandas as pd

    scores, is_h1 = correlated_scores(trials, systems)
    condition, kind = np.random.default_rng(1).integers([conditions, kinds], size=(trials, 2)).T
    scores += (is_h1 * (condition / conditions - 0.5) + ~is_h1 * kind / kinds)[:, None]
    table = pd.DataFrame(scores).add_prefix("system")
    cases = table[:1000].mask((np.arange(1000)[:, None] % patterns >> np.arange(systems)) % 2 == 1)
    if conditions > 1:
        table["condition"], cases["condition"] = condition, condition[:1000]
    model = bf.Fusion(shape=shape, conditions="condition" if conditions > 1 else None)

    def work(rows: int, valued: int) -> None:
        model.fit(table[:rows], is_h1[:rows], kinds=kind[:rows] if kinds > 1 else None).log10_bf(cases[:valued])

    work(_WARM_UP_TRIALS, 1)
    return timed(lambda: work(trials, len(cases)), repeats, warm_up=False)


def metrics(ours: bool) -> Measured[Floats]:
    scores, is_h1 = correlated_scores(10_000_000, 1)
    llr, labels = 2.56 * (scores[:, 0] - 1.28), is_h1.astype(int)
    del scores
    if ours:
        functions = bf.metrics.eer, bf.metrics.cllr, bf.metrics.min_cllr
        return timed(lambda: np.array([function(labels, llr) for function in functions]), repeats=1)
    from llreval.quick_eval import scoreslabels_2_eer_cllr_mincllr

    return timed(lambda: np.array(scoreslabels_2_eer_cllr_mincllr(llr, labels)), repeats=1)


def leave_two_out(method: Method | None) -> Measured[Floats]:
    """By the linear shape, or by a loop over the method."""
    from benchmarks.reference import from_tests

    scores, is_h1, pairs = from_tests("shared_sources").simulate_pairs(np.random.default_rng(0), sources=100)
    column, (first, second) = scores[:, None], pairs.T.copy()

    def refit(row: int, method: Method) -> float:
        kept = (first != first[row]) & (first != second[row]) & (second != first[row]) & (second != second[row])
        return float(method(column[kept], is_h1[kept], column[row : row + 1])[0])

    if method is None:
        held_out = partial(bf.heldout_llr, scores, is_h1, pairs, shape="linear")
        held_out(folds=3, scheme="grouped")
        return timed(lambda: held_out(scheme="leave-out") / LN10, 1, warm_up=False)
    refit(0, method)
    return timed(lambda: np.array([refit(row, method) for row in range(len(scores))]), 1, warm_up=False)


def write_small_table(folder: Path) -> None:
    import pandas as pd

    scores, is_h1 = correlated_scores(1000, 3)
    pd.DataFrame(scores, columns=["a", "b", "c"]).assign(label=is_h1).to_csv(folder / "table.csv", index=False)
