"""Changes that must leave a Bayes factor as it is, on random problems."""

from functools import partial

import numpy as np
import pytest

import bayesfuse as bf

pytestmark = pytest.mark.filterwarnings("ignore::bayesfuse.FusionWarning")


@pytest.fixture(
    scope="module", params=[*(("linear", seed) for seed in range(10)), ("curved", 3), ("curved", 12)], ids=str
)
def problem(request, simulate):
    """A way to fit; scores, labels and cases; and the cases' evidence."""
    shape, seed = request.param
    rng = np.random.default_rng(seed)
    systems, n1, n2 = rng.choice([1, 1, 2, 5, 10]), rng.choice([3, 15, 200]), rng.choice([3, 40, 1500])
    systems = systems if shape == "linear" else 1 + seed % 2
    scores, is_h1, cases = simulate(seed, systems, n1, n2, rng.choice([0.5, 2, 5]), rng.choice([0, 0.999]))
    fusion = partial(bf.Fusion, shape=shape, keep_outliers=True)
    return fusion, scores, is_h1, cases, fusion().fit(scores, is_h1).evidence(cases)


def assert_same(found, problem):
    fusion, scores, *_, evidence = problem
    expected = evidence.log10_bf
    allowed = 0.005 if scores.shape[1] == 1 else np.maximum(0.02, 0.01 * abs(expected))
    if fusion().shape == "curved":  # Each of the two is a separate set of draws.
        allowed = np.sqrt(2) * np.maximum(0.05, 0.03 * abs(expected))
    assert (np.abs(found - expected) <= allowed).all()


@pytest.mark.parametrize(("factor", "shift"), [(-1e-6, 1), (1e-200, 0), (1e200, 0)])
def test_units_origin_and_sign(problem, factor, shift):
    fusion, scores, is_h1, cases, _ = problem
    scores, cases = scores.copy(), cases.copy()
    for matrix in (scores, cases):
        matrix[:, 0] = matrix[:, 0] * factor + shift
    assert_same(fusion().fit(scores, is_h1).log10_bf(cases), problem)


def test_order_of_rows_and_columns(problem):
    fusion, scores, is_h1, cases, _ = problem
    rng = np.random.default_rng(0)
    rows, columns = rng.permutation(len(scores)), rng.permutation(scores.shape[1])
    assert_same(fusion().fit(scores[rows][:, columns], is_h1[rows]).log10_bf(cases[:, columns]), problem)


def test_swapping_the_hypotheses_inverts(problem):
    fusion, scores, is_h1, cases, _ = problem
    assert_same(-fusion().fit(scores, ~is_h1).log10_bf(cases), problem)


def test_other_cases_and_earlier_calls_change_nothing(problem):
    fusion, scores, is_h1, cases, evidence = problem
    model, expected = fusion().fit(scores, is_h1), evidence.log10_bf.to_numpy()
    alone = [model.log10_bf(case[None])[0] for case in cases[::-1]][::-1]
    crowded = model.log10_bf(np.vstack([scores[:37], cases]))[-len(cases) :]
    assert alone == pytest.approx(expected, rel=1e-11, abs=1e-11)
    assert crowded == pytest.approx(expected, rel=1e-11, abs=1e-11)


@pytest.mark.parametrize("shape", ["linear", "curved"])
def test_the_number_of_threads_changes_nothing(simulate, monkeypatch, shape):
    scores, is_h1, cases = simulate(0, 3, 100, 30_000, 3)
    cases = np.vstack([cases, scores[::20]])
    values = []
    for threads in ("1", "3"):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        values.append(bf.Fusion(shape=shape).fit(scores, is_h1).log10_bf(cases))
    assert np.array_equal(*values)
