"""The case sheet of measurements: several items, what was measured, and the rates of cases like it."""

import json
import re
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from markupsafe import Markup

import bayesfuse as bf
from bayesfuse.measurements.items import Items
from bayesfuse.measurements.pairs import make_pairs
from bayesfuse.measurements.population import Paired
from bayesfuse.reports import Propositions, write_case, write_validation
from bayesfuse.reports.pages import ratio
from bayesfuse.validation import assess_case, assess_items, read_validation
from bayesfuse.validation.matched import matched_pairs

WORDS = Propositions("One window.", "Two windows.")
KNOWN = np.array([[0.5, 1.0, 0.0], [0.6, 0.8, 0.1]])


@pytest.fixture(scope="module")
def glass(simulate, tmp_path_factory):
    """Four rows of each source, half of them from a second instrument."""
    folder = tmp_path_factory.mktemp("glass")
    table = simulate(sources=40, items=4).drop(columns="item")
    model = bf.Comparison().fit(table, "source")
    validation = bf.validate(model, folds=3, resamples=100, by=pd.DataFrame({"lab": np.tile(list("AABB"), 40)}))
    write_validation(validation, folder)
    model.save(folder / "model.nc")
    return model, validation, read_validation(folder, model.model_), folder


def text_of(path):
    return Markup(path.read_text().partition("</head>")[2].replace("><", "> <")).striptags()


def sheet(glass, tmp_path, questioned, known=KNOWN, **options):
    model, _, record, _ = glass
    assessed = assess_items(model.model_, model.cases(questioned, [known]), record)
    write_case(assessed, WORDS, tmp_path / "case.html", **options)
    return text_of(tmp_path / "case.html")


def test_each_item_has_the_value_that_it_has_alone_and_there_is_no_joint_one(glass, run, tmp_path):
    model, validation, record, folder = glass
    table = pd.DataFrame(
        {"piece": ["coat", "coat", "<b>shoe", "hat"], "x0": [0.4, 0.6, -1.2, 0.9], "x1": 1.0, "x2": 0.1}
    )
    table.to_csv("q.csv", index=False)
    pd.DataFrame(KNOWN).add_prefix("x").to_csv("k.csv", index=False)
    run(
        f"case {folder}/model.nc --questioned q.csv --known k.csv --item piece "
        f"--validation {folder} --h1 A --h2 B -o c.html"
    )
    text = text_of(tmp_path / "c.html")
    for name, rows in table.groupby("piece"):
        alone = assess_case(model.model_, model.cases([rows], [KNOWN]), record)
        assert f"{name} {len(rows)} {ratio(alone.log10_bf_reported)}" in text
    assert "must not be multiplied or averaged" in text
    assert len(re.findall("M", re.search('id="case-mark" d="(.*?)"', (tmp_path / "c.html").read_text())[1])) == 3
    [wrong] = (each.tails[1].misleading for each in validation.matched if each.measurements == (1, 2))
    assert f"favour H1 in about {1 - (1 - wrong.as_strong / wrong.total) ** 3:.1%}" in text


def test_a_report_has_one_known_item_and_not_too_many_questioned(model):
    with pytest.raises(bf.InputError, match="one known item"):
        assess_items(model.model_, model.cases(KNOWN, KNOWN))
    with pytest.raises(bf.InputError, match="up to 24 items, and there are 25"):
        assess_items(model.model_, model.cases(np.zeros((25, 3)), [0, 0, 0]))


def test_the_sheet_shows_the_measurements_and_the_annex_the_scores(glass, tmp_path):
    text = sheet(glass, tmp_path, [0.42, 1.1, -0.2])
    assert "x0 x1 x2 Known 0.55 0.90 0.05 Questioned 0.42 1.10 −0.20" in text
    table = pd.DataFrame(glass[0].population_.measurements)
    within = np.sqrt(table.groupby(table.index // 4).var().mean())
    assert f"Sd within a source {' '.join(f'{each:.2f}' for each in within)}" in text
    assert "two_level" not in text
    assert "two_level" in sheet(glass, tmp_path, [0.42, 1.1, -0.2], annex=True)


def test_of_many_features_those_that_differ_most_are_shown(simulate, tmp_path):
    model = bf.Comparison("cosine").fit(simulate(sources=20, features=40), "source", "item")
    case = assess_case(model.model_, model.cases(np.where(np.arange(40) >= 30, 0.5, 0.01), np.zeros(40)))
    write_case(case, WORDS, tmp_path / "case.html")
    text = text_of(tmp_path / "case.html")
    assert " ".join(f"x{k}" for k in range(30, 40)) + " Known" in text
    assert "All 40 features were compared. These are the 10 that differ most" in text


def test_the_rates_are_those_of_like_numbers_or_say_what_they_are_of(glass, tmp_path):
    [alike] = (each for each in glass[1].matched if each.measurements == (2, 2))
    text = sheet(glass, tmp_path, [KNOWN + 0.1])
    assert f"of {alike.counts[0]} H1 trials" in text
    assert "items of 2 measurements each, as this case does" in text
    assert alike.cllr < glass[1].metrics.value["cllr"]
    text = sheet(glass, tmp_path, [np.vstack([KNOWN, KNOWN[:1]])])
    assert "of 240 H1 trials" in text
    assert "items of 1 measurement each. This case compares items of 2 and 3" in text


@pytest.mark.parametrize(("count", "expected"), [(1, {(1, 2), (1, 3), (2, 2)}), (2, {(1, 1), (1, 2)})])
def test_matched_pairs_keep_their_sources_and_never_share_a_row(count, expected):
    """Each row has a feature of its own, so a mean shows which rows it has."""
    sources = np.arange(12).repeat(4 // count)
    items = Items(np.eye(48), np.full(len(sources), count), sources, np.arange(48))
    paired = Paired(items, make_pairs(sources))

    def value(trials, means, counts, pairs):
        assert np.array_equal((means > 0).sum(axis=1), counts)
        assert not (means[pairs[0]] * means[pairs[1]]).any()
        of_sources = means.reshape(-1, 12, 4).sum(axis=2)
        assert of_sources[pairs] == pytest.approx(np.eye(12)[sources[paired.pairs[:, trials]]])
        return np.ones(len(trials))

    assert {each.measurements for each in matched_pairs(paired, value)} == expected


@pytest.mark.filterwarnings("ignore::bayesfuse.FusionWarning")
def test_a_value_that_a_guard_has_set_is_not_evaluated(glass, tmp_path):
    text = sheet(glass, tmp_path, [6.4, 1, 0], [[6.5, 1, 0]], annex=True)
    assert "Not evaluated No Bayes factor is given, since both items lie outside the population" in text
    assert "about as probable" not in text
    assert "Unlimited" not in text


def test_each_instrument_is_tested_and_no_score_gets_a_verdict(glass):
    _, validation, _, folder = glass
    counts = {each.condition.value: each.counts[0] for each in validation.conditions}
    assert counts == {"A": 40, "B": 40, "A against B": 160}
    assert "Cllr of each score alone: two_level" in str(validation)
    report = text_of(folder / "report.html")
    assert "help" not in report + json.loads((folder / "metrics.json").read_text())["verdict"]["fusion"]


def test_a_fitted_model_needs_the_values_to_test_by(model):
    with pytest.raises(bf.InputError, match="Give by= its values"):
        bf.validate(model, by="lab")


def test_the_command_takes_a_column_to_test_by(run, training, tmp_path):
    training.assign(lab=training.index // 60 + 1).to_csv("train.csv", index=False)
    run("validate train.csv --measurements --source source --by lab --scorers cohort --folds 3 --resamples 100 -o v")
    groups = json.loads((tmp_path / "v/metrics.json").read_text())["conditions"]
    assert [each["value"] for each in groups] == ["1", "1 against 2", "2"]


def test_the_ticks_of_a_long_tailed_score_do_not_overlap(simulate):
    figure = bf.plots.system_curves(bf.Comparison().fit(simulate(item_sd=0.02), "source", "item").fusion_)
    figure.draw_without_rendering()
    assert figure.axes[0].get_xscale() == "asinh"
    boxes = [label.get_window_extent() for label in figure.axes[0].get_xticklabels()]
    assert len(boxes) > 2
    assert not any(one.overlaps(other) for one, other in pairwise(boxes))
