"""Values against a known likelihood ratio, and changes to the rows that must not strengthen them."""

import numpy as np
import pytest

import bayesfuse as bf

pytestmark = pytest.mark.filterwarnings("ignore::bayesfuse.FusionWarning")
ASSUMED = "rests on an assumed shape"


def fit(scores, is_h1):
    return bf.Fusion(keep_outliers=True).fit(scores, is_h1)


def test_large_training_sets_seldom_overstate(truths):
    shares = []
    for family in truths.CONTINUOUS.values():
        rng = np.random.default_rng(0)
        model, (cases, _) = fit(*family.draw(3000, 6000, rng)), family.draw(2000, 2000, rng)
        shares.append(truths.overstated(model.log10_bf(cases), family.log10_lr(cases)).mean())
    assert np.mean(shares) <= 0.001
    assert max(shares) <= 0.01


def test_a_failure_value_that_both_classes_share_is_weak_evidence(read):
    table = read("failure_value")
    at_failure, beside_it = bf.Fusion().fit(table.score, table.label).log10_bf([1, 0.9])
    assert abs(at_failure) < 1 < beside_it


def test_the_commonest_levels_of_a_count_are_no_failure_values():
    rng, is_h1 = np.random.default_rng(0), np.arange(5000) < 500
    scores = np.where(is_h1, rng.integers(1, 200, 5000), 1 + rng.poisson(6, 5000))
    scores[::20] = 0
    (spline,) = fit(scores, is_h1).model_.submodels()[0].form.splines
    assert 6 in spline.atoms
    assert 0 in spline.failure_values
    assert not set(spline.atoms) & set(spline.failure_values)


def test_the_spreads_show_a_turn_before_the_tail_does(truths):
    """The true log10 ratio at 3 is 0.06. A curve that may only rise gives about 1.45."""
    family, rng = truths.CONTINUOUS["narrow H1"], np.random.default_rng(0)
    assert np.mean([fit(*family.draw(500, 500, rng)).log10_bf([3.0]) for _ in range(20)]) < 1


def test_a_value_beyond_its_class_says_that_it_rests_on_the_shape(truths, tmp_path):
    narrow = fit(*truths.CONTINUOUS["narrow H1"].draw(2000, 2000, np.random.default_rng(0)))
    narrow.save(tmp_path / "model.nc", trials=False)
    for model in (narrow, bf.load(tmp_path / "model.nc")):
        found = model.evidence([-3.0, 0.0, 2.0, 2.9])
        assert found.log10_bf.iloc[-1] > 0
        assert found.note.str.contains(ASSUMED).tolist() == [False, False, False, True]
    equal = fit(*truths.CONTINUOUS["equal spreads"].draw(2000, 2000, np.random.default_rng(0)))
    assert not equal.evidence(np.linspace(-4, 7, 111)).note.str.contains(ASSUMED).any()


def rounded(scores, is_h1, rng):
    """To a hundredth of the spread of the narrower class, or finer."""
    spread = min(np.ptp(np.quantile(scores[side], [0.25, 0.75])) for side in (is_h1, ~is_h1))
    return scores.round(2 - int(np.floor(np.log10(spread)))), is_h1


def with_a_tie(scores, is_h1, rng):
    """A tenth of one class takes the score in their midst. In a tail that would change the evidence itself."""
    own = np.flatnonzero(is_h1 == rng.integers(2))
    own = own[np.argsort(scores[own, 0])]
    first = rng.integers(len(own) // 4, 2 * len(own) // 3)
    tied, scores = own[first : first + len(own) // 10], scores.copy()
    scores[tied, 0] = np.median(scores[tied, 0])
    return scores, is_h1


def taking(rows_of):
    def change(scores, is_h1, rng):
        rows = rows_of(np.arange(len(is_h1)), is_h1, rng)
        return scores[rows], is_h1[rows]

    return change


CHANGES = {
    "repeated": taking(lambda rows, is_h1, rng: np.tile(rows, rng.integers(2, 20))),
    "H1 oversampled": taking(lambda rows, is_h1, rng: np.append(rows, rng.choice(rows[is_h1], 20 * is_h1.sum()))),
    "reordered": taking(lambda rows, is_h1, rng: rng.permutation(rows)),
    "rounded": rounded,
    "with a tie": with_a_tie,
}


@pytest.mark.parametrize("seed", range(24))
def test_no_change_of_form_makes_a_value_much_stronger_or_flips_a_clear_one(truths, seed):
    rng, families = np.random.default_rng(seed), [*truths.CONTINUOUS.values(), *truths.SEVERAL_SYSTEMS.values()]
    family = families[seed]
    scores, is_h1 = family.draw(rng.choice([30, 100, 400]), rng.choice([50, 400]), rng)
    cases, _ = family.draw(20, 20, rng)
    before = fit(scores, is_h1).log10_bf(cases)
    for name, change in CHANGES.items():
        after = fit(*change(scores, is_h1, rng)).log10_bf(cases)
        assert (np.abs(after) - np.abs(before)).max() < 0.5, name
        assert (np.sign(after) == np.sign(before))[np.abs(before) > 1].all(), name
