"""`bayesfuse evaluate` on files as users have them."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from bayesfuse.cli import app
from bayesfuse.errors import InputError


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def results(*arguments):
    output = run("evaluate", *arguments, "--json").stdout
    return json.loads(output, parse_constant=pytest.fail)["results"]


def write(**columns):
    pd.DataFrame({"label": ["target"] * 3 + ["nontarget"] * 3} | columns).to_csv("in.csv", index=False)
    return "in.csv"


def cllr(ratios, is_h1):
    return (np.log2(1 + 1 / ratios[is_h1]).mean() + np.log2(1 + ratios[~is_h1]).mean()) / 2


RATIOS = np.array([30.5, 4.5, 0.6, 1.5, 0.2, 0.01])
CLLR = cllr(RATIOS, np.arange(6) < 3)


@pytest.mark.parametrize("name", ["score", "llr", "LLR", "log10_distance"])
def test_a_log_base_is_never_guessed(name):
    [found] = results(write(**{name: np.log10(RATIOS)}))
    assert (found["log_base"], found["cllr"], found["act_dcf"]) == (None, None, None)
    assert found["eer_empirical"] == pytest.approx(1 / 3)
    assert "--log-base" in run("evaluate", "in.csv").stderr


@pytest.mark.parametrize(("base", "log"), [("e", np.log), ("10", np.log10), ("2", np.log2), ("ratio", np.array)])
def test_each_base_gives_the_same_cllr(base, log):
    assert results(write(score=log(RATIOS)), "--log-base", base)[0]["cllr"] == pytest.approx(CLLR)


def test_a_name_may_state_its_base_and_is_not_overruled():
    file = write(log10_lr=np.log10(RATIOS), ln_lr=np.log(RATIOS))
    assert [found["cllr"] for found in results(file)] == pytest.approx([CLLR, CLLR])
    with pytest.raises(InputError, match="base 10, not e"):
        results(file, "--log-base", "e")
    with pytest.raises(InputError, match="cannot be negative, but 'score' has"):
        results(write(score=np.log(RATIOS)), "--log-base", "ratio")


def test_applys_output_needs_no_options(simulated_data):
    run("fit", simulated_data / "small_20_20.csv", "-o", "model.nc")
    run("apply", "model.nc", simulated_data / "small_20_20.csv", "-o", "out.csv")
    table = pd.read_csv("out.csv")
    expected = cllr(10**table.log10_bf, table.label == 1)
    [found] = results("out.csv")
    assert (found["system"], found["cllr"]) == ("log10_bf", pytest.approx(expected))
    natural, error = results("out.csv", "--scores", "llr,log10_bf_error")
    assert (natural["cllr"], error["cllr"]) == (pytest.approx(expected), None)
    assert f"{expected:.4f}" in run("evaluate", "out.csv").stdout


def test_a_key_is_joined_on_ids_and_costs_are_the_users(tmp_path):
    (tmp_path / "scores").write_text("a x 2.5\nb y 0.5\na y 1.5\nb x -1.5\n")
    (tmp_path / "key").write_text("b x nontarget\na y nontarget\nb y target\na x target\n")
    [found] = results("scores", "--key", "key", "--log-base", "e", "--p-target", 0.5, "--c-fa", 3)
    assert found["act_dcf"] == pytest.approx(0.5 + 3 * 0.5)


def test_infinite_cllr_is_valid_json_with_its_reason():
    [found] = results(write(score=[1.5, 2.5, -np.inf, 0.5, -1.5, -2.5]), "--log-base", "e")
    assert found["cllr"] is None
    assert "Cllr is infinite" in found["notes"][0]


def test_missing_values_are_refused_unless_skipped():
    file = write(score=[1.5, np.nan, 2.5, 0.5, -1.5, -2.5])
    with pytest.raises(InputError, match=r"line 3.*--skip-missing"):
        results(file)
    [found] = results(file, "--skip-missing")
    assert (found["n_h1"], found["n_missing"]) == (2, 1)


@pytest.mark.parametrize("noise", [["a", "a", "b", "b", "a", "c"], [0.5, 0.5, 2.5, 2.5, 0.5, 7.5]])
def test_conditions(noise):
    found = results(write(noise=noise, log10_bf=np.log10(RATIOS)), "--by", "noise")
    assert found == results(write(noise=noise, log10_bf=np.log10(RATIOS)), "--by", "noise", "--scores", "log10_bf")
    assert [each["condition"] for each in found] == [
        None,
        *(f"noise = {each}" for each in sorted(set(noise))),
    ]
    assert [(each["n_h1"], each["n_h2"]) for each in found] == [(3, 3), (2, 1), (1, 1), (3, 1)]
    assert found[2]["cllr"] == pytest.approx(cllr(RATIOS[2:4], np.array([True, False])))
    assert "uses all H1 trials" in found[3]["notes"][0]
    assert {each["system"] for each in results(write(noise=noise, value=RATIOS), "--by", "noise")} == {"value"}


def test_a_repeated_prior_gives_each_dcf_and_their_mean():
    file = write(ln_lr=[2.5, 1.0, 0.5, 1.5, -1.5, -2.5])
    [found] = results(file, "--p-target", 0.5, "--p-target", 0.2)
    assert (found["act_dcf@0.5"], found["act_dcf@0.2"], found["act_dcf"]) == pytest.approx((1 / 3, 2, 7 / 6))
    with pytest.raises(InputError, match="once"):
        results(file, "--c-fa", 1, "--c-fa", 10)


def test_spoofs_add_the_a_dcf():
    file = write(label=["target"] * 3 + ["nontarget", "spoof", "spoof"], ln_lr=[2.5, 1.5, 0.5, -3.5, 2.0, -2.5])
    [found] = results(file, "--positive", "target", "--negative", "nontarget,spoof")
    assert found["act_a_dcf"] == pytest.approx(10 * 0.05 * 0.5 / 0.595)
    [found] = results(file, "--positive", "target", "--negative", "nontarget,spoof", "--a-dcf-costs", 1, 10, 20)
    assert found["act_a_dcf"] == pytest.approx(20 * 0.05 * 0.5 / 0.9405)


def test_the_bounds_count_sources():
    first, second = np.triu_indices(8)
    table = pd.DataFrame({"enrol": first, "probe": second}).map("P{}".format).assign(label=first == second)
    table.assign(log10_lr=6.0 * table.label - 3).loc[table.index.repeat(50)].assign(
        log10_lr=lambda rows: rows.log10_lr + np.linspace(0, 0.01, len(rows))
    ).to_csv("in.csv", index=False)
    assert results("in.csv")[0]["log10_elub_upper"] < np.log10(29)
    assert results("in.csv", "--independent")[0]["log10_elub_upper"] > 2.9


@pytest.mark.parametrize(
    ("sign", "options"), [(1, []), (1, ["--log-base", "ratio"]), (-1, ["--distances", "score"])], ids=str
)
def test_a_threshold_meets_its_rate_as_it_is_printed(sign, options):
    is_h1 = np.arange(400) < 200
    scores = sign * (1 - 1e-9 * np.random.default_rng(0).lognormal(-2 * is_h1))
    pd.DataFrame({"score": scores, "label": is_h1}).to_csv("close.csv", index=False)
    printed = run("evaluate", "close.csv", "--far", 0.05, *options).stdout
    (line,) = (line for line in printed.splitlines() if line.startswith("FAR at most 5%: threshold"))
    assert np.mean(sign * scores[~is_h1] > sign * float(line.split()[-1])) == 0.05
