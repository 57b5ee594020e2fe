"""What no held-out trial can speak for, and checks that must not pass by mistake."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import bayesfuse as bf
from bayesfuse.reports.case_words import cautions
from bayesfuse.shapes.function import UsersFunction
from bayesfuse.validation import assess_case, read_validation

QUICK = {"folds": 4, "resamples": 100}


@pytest.mark.parametrize("shape", ["curved", "linear"])
def test_a_value_between_separated_classes_is_reported_as_1(shape, tmp_path, command):
    labels = np.arange(200) % 2
    table = pd.DataFrame({"score": np.random.default_rng(0).normal(14 * labels - 7), "label": labels})
    table.to_csv(train := tmp_path / "train.csv", index=False)
    (cases := tmp_path / "cases.csv").write_text("score\n-7\n-1.5\n1.5\n7\n")
    command("fit", train, "--shape", shape, "-o", model := tmp_path / "model.nc")
    command("validate", train, "--shape", shape, "--folds", 4, "--resamples", 100, "-o", folder := tmp_path / "out")
    command("apply", model, cases, "--validation", folder, "-o", tmp_path / "out.csv")
    found, heldout = pd.read_csv(tmp_path / "out.csv"), pd.read_csv(folder / "heldout.csv")
    assert 0.3 < found.log10_bf[2] < heldout.log10_bf[heldout.label == 1].min()
    assert np.sign(found.log10_bf_limited).tolist() == [-1, 0, 0, 1]
    assert found.note.str.contains("limited to 1").tolist() == [False, True, True, False]

    page, words = tmp_path / "case.html", ("--h1", "One.", "--h2", "Two.", "--validation", folder)
    assert "Not evaluated" in command("case", model, "--score", "score=1.5", *words, "-o", page).stdout
    assert "every held-out H1 trial gave a stronger value" in page.read_text("utf-8")
    record = read_validation(folder, fitted := bf.load(model).model_)
    reported = [assess_case(fitted, [score], record).log10_bf_reported for score in found.score]
    assert reported == pytest.approx(found.log10_bf_limited)
    assert record.limit(found.log10_bf) == pytest.approx(reported)


def test_only_its_own_conditions_trials_count(tmp_path):
    labels, site = np.arange(400) % 2, np.repeat(["apart", "mixed"], 200)
    scores = np.random.default_rng(0).normal(np.where(site == "apart", 14, 2) * (labels - 0.5))
    validation = bf.validate({"score": scores, "site": site}, labels, conditions="site", **QUICK)
    bf.reports.write_validation(validation, tmp_path)
    cases = {"score": [0.5, 0.5], "site": ["apart", "mixed"]}
    assert read_validation(tmp_path, validation.model).limit([0.3, 0.3], cases).tolist() == [0, 0.3]


def test_real_scores_between_the_classes(shared_data, tmp_path):
    table = pd.read_csv(shared_data / "glass" / "forty_windows.csv")
    validation = bf.validate(table[["kde"]], table.label, table[["item1", "item2"]], **QUICK)
    bf.reports.write_validation(validation, tmp_path)
    assert assess_case(validation.model, [-8], read_validation(tmp_path, validation.model)).log10_bf_reported == 0


@pytest.mark.parametrize("spell", [float, "{:03}".format, " {}.00".format, "{:e}".format])
def test_shared_sources_are_seen_however_a_number_is_spelt(spell, tmp_path, command):
    labels, ids = np.arange(80) % 2, np.arange(80) // 4 + 1
    train, test = np.random.default_rng(0).normal(2 * labels, size=(2, 80))
    with pytest.raises(bf.InputError, match="has 20 of the test set's 20 sources"):
        bf.validate(train, labels, ids, test=(test, labels, [spell(each) for each in ids]), shape="linear")
    for name, scores, sources in (("train", train, ids), ("test", test, list(map(spell, ids)))):
        pd.DataFrame({"source": sources, "label": labels, "score": scores}).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    options = "--test", tmp_path / "test.csv", "--sources", "source", "-o", tmp_path / "out"
    with pytest.raises(bf.InputError, match="has 20 of the test set's 20 sources"):
        command("validate", tmp_path / "train.csv", *options)


def test_7_and_7_point_0_are_one_source_within_a_set():
    labels, first, second = np.arange(80) % 2, np.arange(80) // 4, np.arange(80) % 20
    scores = np.random.default_rng(0).normal(2 * labels)
    whole, mixed = (
        bf.Fusion().fit(scores, labels, (first, each)).model_ for each in (second, second.astype(str) + ".0")
    )
    assert whole.fingerprint() == mixed.fingerprint()


@pytest.mark.parametrize("only_h2", [False, True], ids=["never seen", "seen in one class"])
def test_a_test_set_may_have_a_combination_that_training_lacks(only_h2):
    def table(seed):
        rows = pd.DataFrame([(a, b, label) for a in "xy" for b in "pq" for label in (0, 1)] * 30, columns=list("abh"))
        return rows.assign(score=np.random.default_rng(seed).normal(2 * rows.h))

    train, test, columns = table(0), table(1), ["score", "a", "b"]
    train = train[(train.a + train.b != "yq") | (only_h2 & (train.h == 0))]
    validation = bf.validate(
        train[columns], train.h, test=(test[columns], test.h), conditions=["a", "b"], resamples=100
    )
    assert ((validation.llr == 0) == (test.a + test.b == "yq")).all()
    assert any("conditions of 60 test trials" in caution for caution in validation.cautions)


def test_functions_that_differ_only_in_a_value_that_they_read_have_different_fingerprints():
    import pymc as pm

    def line(sd):
        return UsersFunction(lambda x: pm.Normal("slope", 0, sd) * x[:, 0])

    def prior(sd):
        return bf.PyMCPrior(lambda names: pm.Normal("weights", 0, sd, shape=len(names)))

    labels = np.arange(40) % 2
    plain = bf.Fusion(shape="linear").fit(np.random.default_rng(0).normal(2 * labels), labels).model_
    for role, make in (("shape", line), ("prior", prior)):
        first, again, other = (plain.refit(spec=replace(plain.spec, **{role: make(sd)})) for sd in (5.0, 5.0, 0.1))
        assert first.fingerprint() == again.fingerprint() != other.fingerprint()


@pytest.mark.parametrize(("gap", "outcome"), [(3.9, "agrees"), (4.1, "DIFFERS"), (-4.1, "DIFFERS")])
def test_a_check_allows_four_standard_errors_and_one_that_fails_heads_the_page(gap, outcome):
    labels = np.arange(40) % 2
    case = assess_case(bf.Fusion().fit(np.random.default_rng(0).normal(2 * labels), labels).model_, [1.5])
    # The stated error is three standard errors, so the difference has one of 0.05.
    estimate = SimpleNamespace(log10=case.log10_bf + 0.05 * gap, error=0.03, reliable=True)
    case = replace(case, log10_bf_error=3 * 0.04, checks=(estimate,))
    assert case.check_outcome(estimate).startswith(outcome)
    assert ("The check by sampling failed" in dict(cautions([case]))) == (outcome == "DIFFERS")
