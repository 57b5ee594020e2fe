"""Heavy tails, failure codes and infinities, in training and in cases."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayesfuse as bf
from bayesfuse.trials.outliers import credible_range, refuse_failure_codes
from bayesfuse.trials.record import Trials, rows_from_zero

HONEST = {
    "normal": lambda noise, is_h1: noise + 1.5 * is_h1,
    "worthless": lambda noise, is_h1: noise,
    "far apart": lambda noise, is_h1: noise + 1e6 * is_h1,
    "lognormal": lambda noise, is_h1: np.exp(noise + 2 * is_h1),
    "ratios": lambda noise, is_h1: np.exp(3 * (noise + 2 * is_h1)),
    "small probabilities": lambda noise, is_h1: expit(3 * noise + 5 * is_h1 - 20),
    "piled probabilities": lambda noise, is_h1: expit(8 * noise + 30 * is_h1 - 15).round(4),
    "one class saturated": lambda noise, is_h1: np.where(is_h1, 100, noise),
    "few levels": lambda noise, is_h1: np.round(noise / 2 + is_h1),
}


def simulate(rows, seed=0):
    return np.random.default_rng(seed).normal(size=rows), np.arange(rows) % 2 == 0


def stops(scores, is_h1, lone=False):
    try:
        refuse_failure_codes(Trials(scores[:, None], is_h1, ("a",)), scores[:, None], rows_from_zero, lone=lone)
    except bf.InputError:
        return True
    return False


@pytest.mark.parametrize("kind", HONEST)
def test_honest_scores_never_stop_a_fit(kind):
    for rows in (4, 6, 30, 400):
        assert not any(stops(HONEST[kind](*simulate(rows, seed)), simulate(rows)[1]) for seed in range(50))


@pytest.mark.parametrize("kind", HONEST)
def test_under_one_honest_case_in_a_thousand_is_far_from_thirty_trials_a_class(kind):
    cases, shares = HONEST[kind](*simulate(50_000, 1000)), []
    for seed in range(300):
        noise, is_h1 = simulate(60, seed)
        low, high = credible_range(Trials(HONEST[kind](noise, is_h1)[:, None], is_h1, ("a",)))
        shares.append(np.mean((cases < low) | (cases > high)))
    assert np.mean(shares) < 0.001


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 0), (-1e6, 0), (1, 1e6)])
@pytest.mark.parametrize(
    ("rows", "codes", "is_repeated"),
    [
        (40, [-9999], False),
        (400, [-9999, 9999], False),
        (400, [-9999, -9998], False),
        (60_000, [0, -999], False),
        (40, [-9999] * 2, True),
        (400, [-9999] * 300, True),
        (400, [-20] * 15, True),
    ],
)
def test_a_repeated_code_stops_any_fit_and_a_lone_one_a_linear_fit(rows, codes, is_repeated, scale, shift):
    scores, is_h1 = simulate(rows)
    scores += 1.5 * is_h1
    scores[: len(codes)], scores[-1] = codes, np.nan
    assert stops(scores * scale + shift, is_h1, lone=True)
    assert stops(scores * scale + shift, is_h1) == is_repeated


def test_a_code_among_a_few_whole_numbers():
    _, is_h1 = simulate(300)
    assert stops(np.r_[-999.0, -999, np.random.default_rng(0).poisson(0.3 + 3 * is_h1[2:])], is_h1)


@pytest.mark.parametrize("digits", [0, 4])
def test_minus_one_is_far_from_probabilities_and_from_yes_and_no(digits):
    noise, is_h1 = simulate(200)
    low, high = credible_range(Trials(expit(8 * noise + 30 * is_h1 - 15).round(digits)[:, None], is_h1, ("a",)))
    assert -1 < low < 0 < 1 < high


def test_repeating_every_trial_makes_no_code():
    noise, is_h1 = simulate(100)
    assert not stops(np.tile(np.r_[-9999, noise[1:]], 10), np.tile(is_h1, 10))


def test_the_message_has_the_value_its_rows_and_both_options():
    scores, is_h1 = simulate(100)
    scores[[3, 8]] = -9999
    with pytest.raises(bf.InputError, match=r"'score1'.* -9999 .*rows 3, 8.*missing=-9999.*keep_outliers=True"):
        bf.Fusion().fit(scores, is_h1)


@pytest.mark.parametrize("spoil", ["exp(3x)", "one wild score"])
def test_a_curve_does_nearly_as_well_on_spoilt_scores(spoil):
    (train, is_h1), (test, labels) = simulate(400), simulate(10_000, 1)
    train, test = train + 2 * is_h1, test + 2 * labels
    clean = bf.metrics.cllr(labels, bf.Fusion().fit(train, is_h1).llr(test))
    train, test = (np.exp(3 * train), np.exp(3 * test)) if spoil == "exp(3x)" else (np.r_[-9999, train[1:]], test)
    assert bf.metrics.cllr(labels, bf.Fusion(keep_outliers=True).fit(train, is_h1).llr(test)) < 1.1 * clean


def test_raw_likelihood_ratios_need_no_transform(read):
    table = read("raw_lr")
    values = bf.Fusion().fit(table.drop(columns="label"), table.label).log10_bf(read("raw_lr_cases"))
    assert (np.diff(values) > 0).all()
    assert values[[0, -1]] == pytest.approx([-1.3, 2], abs=0.3)


def test_four_different_codes_leave_the_system_its_worth(read):
    table = read("four_codes")
    high, low = bf.Fusion().fit(table.drop(columns="label"), table.label).log10_bf(read("two_cases"))
    assert high > 1
    assert low < -1.5


def test_ratios_of_zero_and_infinity_lie_at_the_ends_of_the_curve(read):
    table = read("lr_zero_inf")
    values = bf.Fusion().fit(table.LR, table.label).log10_bf([0, 0.1, 10, 1e30, np.inf])
    assert values[0] < values[1] < 0 < values[2] < values[3] == values[4] < 3
    with pytest.raises(bf.InputError, match="infinite"):
        bf.Fusion(shape="linear").fit(table.LR, table.label)


@pytest.fixture(scope="module")
def plain(read):
    table = read("plain")
    return bf.Fusion().fit(table[["face", "voice"]], table.label)


def test_keep_outliers_values_it_at_the_end_of_the_curve(plain, read):
    kept = bf.Fusion.from_model(plain.model_).set_params(keep_outliers=True)
    assert kept.llr([-9999, 3.0]) == pytest.approx(plain.llr([read("plain").face.min(), 3.0]))


def test_a_value_near_the_bound_says_so(plain):
    found = plain.evidence([[0.8, 4], [0.5, 1]])
    assert np.log10(2010) - 0.5 < found.log10_bf[0] < np.log10(2010)
    assert found.note.str.contains("near the bound").tolist() == [True, False]


def test_the_command_line_gives_the_same_values_and_warning(plain, read, command):
    assert command("fit @plain.csv -o model.nc")[0] == 0
    status, _, said = command("apply model.nc @one_code.csv -o out.csv")
    assert status == 0
    assert "Warning: 2 cases have a score far outside" in said
    with pytest.warns(bf.FusionWarning):
        assert pd.read_csv("out.csv").llr.to_numpy() == pytest.approx(plain.llr(read("one_code")), rel=1e-12)
    status, _, said = command("case model.nc @one_code.csv --row 1 --h1 a --h2 b -o case.html")
    assert status == 2
    assert "--keep-outliers" in said


def test_the_line_extrapolates_with_a_warning_but_refuses_a_repeated_code(read):
    table = read("plain")
    model = bf.Fusion(shape="linear").fit(table[["face", "voice"]], table.label)
    with pytest.warns(bf.FusionWarning, match="extrapolated"):
        assert model.log10_bf([-9999, 3.0])[0] < -20
    with pytest.raises(bf.InputError, match="failure code"):
        model.log10_bf([[-9999, 3.0], [-9999, 1.0]])


def test_real_scores(shared_data):
    train, test = (pd.read_csv(shared_data / "bssr1" / f"{name}.csv") for name in ("train", "test_with_failures"))
    valuation = bf.Fusion().fit(train.iloc[:, 3:], train.label).model_.value(test)
    assert valuation.screened.far.any(axis=1).tolist() == (test.face_c == -1).tolist()
    assert bf.metrics.cllr(test.label, valuation.llr) <= 0.014
    assert valuation.rough.mean() < 0.01
